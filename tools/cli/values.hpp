#pragma once

#include <loaderd.hpp>
#include <vector>

namespace loaderd::cli {

// The elements of a tensor on the CPU, whatever their type.
std::vector<double> values_of(const Tensor& tensor);

// Such as "float32[3, 224, 224]".
std::string type_of(const Tensor& tensor);

std::optional<Tensor> find_tensor(const Batch& batch, std::string_view name);
// The first tensor of a kind such as "image".
std::optional<size_t> find_kind(const Batch& batch, std::string_view kind);

}  // namespace loaderd::cli
