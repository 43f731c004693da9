#pragma once

#include "bindings/c/handles.hpp"

// For a sample that is made in the caller's own thread.
namespace loaderd {

class PrivateWriter final : public SampleWriter {
 public:
  explicit PrivateWriter(std::vector<Field> fields)
      : fields_(std::move(fields)), tensors_(fields_.size()) {}

  void* place(size_t field, const Shape& shape) override {
    tensors_[field] = Tensor::allocate(fields_[field], shape);
    return tensors_[field].data;
  }
  loaderd_batch* release() { return new loaderd_batch{std::move(tensors_)}; }

 private:
  std::vector<Field> fields_;
  Batch tensors_;
};

}  // namespace loaderd
