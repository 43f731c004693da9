#include "values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

double from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? size : -size;
}

double from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <class Element>
std::vector<double> widen(const Tensor& tensor) {
  const std::span<Element> elements = tensor.values<Element>();
  return {elements.begin(), elements.end()};
}

std::vector<double> widen(const Tensor& tensor, double (*convert)(uint16_t)) {
  std::vector<double> values(tensor.bytes / 2);
  std::ranges::transform(tensor.values<uint16_t>(), values.begin(), convert);
  return values;
}

std::string element_type(const Tensor& tensor) {
  const char* kind = tensor.type_code == LOADERD_INT      ? "int"
                     : tensor.type_code == LOADERD_FLOAT  ? "float"
                     : tensor.type_code == LOADERD_BFLOAT ? "bfloat"
                                                          : "uint";
  return formatted("{}{}", kind, tensor.type_bits);
}

}  // namespace

std::vector<double> values_of(const Tensor& tensor) {
  const std::string type = element_type(tensor);
  if (type == "uint8") return widen<uint8_t>(tensor);
  if (type == "int32") return widen<int32_t>(tensor);
  if (type == "int64") return widen<int64_t>(tensor);
  if (type == "float16") return widen(tensor, from_float16);
  if (type == "bfloat16") return widen(tensor, from_bfloat16);
  if (type == "float32") return widen<float>(tensor);
  if (type == "float64") return widen<double>(tensor);
  fail("'{}' has elements of type {}, which this command does not read", tensor.name, type);
}

std::string type_of(const Tensor& tensor) {
  std::vector<std::string> sides;
  for (const int64_t side : tensor.dimensions()) sides.push_back(std::to_string(side));
  return formatted("{}[{}]", element_type(tensor), listed(sides));
}

std::optional<Tensor> find_tensor(const Batch& batch, std::string_view name) {
  for (const Tensor& tensor : batch.tensors()) {
    if (tensor.name == name) return tensor;
  }
  return std::nullopt;
}

std::optional<size_t> find_kind(const Batch& batch, std::string_view kind) {
  for (size_t number = 0; number < loaderd_batch_tensor_count(batch.get()); ++number) {
    if (batch.meaning(number).kind == kind) return number;
  }
  return std::nullopt;
}

}  // namespace loaderd::cli
