#include "workers/tasks/ragged.hpp"

#include <algorithm>

namespace loaderd {
namespace {

int64_t length_of(const TensorRecord& tensor) { return tensor.shape.dimensions()[0]; }
int64_t columns_of(const TensorRecord& tensor) { return tensor.shape.dimensions()[1]; }

TensorRecord allocate_like(TensorRecord tensor, const Shape& shape, Slot& slot) {
  tensor.shape = shape;
  tensor.data = slot.allocate(shape.bytes(tensor.dtype));
  return tensor;
}

TensorRecord pad(std::span<const TensorRecord> parts, Slot& slot) {
  const TensorRecord longest = std::ranges::max(parts, {}, length_of);
  const TensorRecord batch = allocate_like(longest, longest.shape.stacked(std::ssize(parts)), slot);
  uint8_t* row = slot.writable(batch.data);
  for (const TensorRecord& part : parts) {
    const Bytes bytes = slot.view<const uint8_t>(part.data);
    row = std::fill_n(std::copy(bytes.begin(), bytes.end(), row), longest.data.bytes - bytes.size(),
                      0);
  }
  return batch;
}

template <class T>
void number_rows(std::span<const TensorRecord> parts, uint8_t* batch, Slot& slot) {
  auto* target = reinterpret_cast<T*>(batch);
  for (size_t number = 0; number < parts.size(); ++number) {
    const T* source = slot.view<const T>(parts[number].data).data();
    const int64_t columns = columns_of(parts[number]);
    for (int64_t row = length_of(parts[number]); row > 0; --row) {
      *target++ = static_cast<T>(number);
      for (int64_t column = 0; column < columns; ++column) *target++ = *source++;
    }
  }
}

TensorRecord concatenate(std::span<const TensorRecord> parts, bool numbered, Slot& slot) {
  int64_t rows = 0;
  for (const TensorRecord& part : parts) rows += length_of(part);
  const TensorRecord batch =
      allocate_like(parts.front(), {rows, columns_of(parts.front()) + (numbered ? 1 : 0)}, slot);
  uint8_t* target = slot.writable(batch.data);
  if (numbered) {
    (batch.dtype == kInt32 ? number_rows<int32_t> : number_rows<float>)(parts, target, slot);
    return batch;
  }
  for (const TensorRecord& part : parts) {
    const Bytes bytes = slot.view<const uint8_t>(part.data);
    target = std::copy(bytes.begin(), bytes.end(), target);
  }
  return batch;
}

}  // namespace

TensorRecord join_ragged(size_t field, Join how, Slot& slot,
                         const std::function<std::string(const SampleRecord&)>& name_of) {
  const std::span<const SampleRecord> samples = slot.samples();
  std::vector<TensorRecord> parts;
  parts.reserve(samples.size());
  for (const SampleRecord& sample : samples) {
    parts.push_back(slot.view<TensorRecord>(sample.outcome.tensors)[field]);
    if (how != Join::pad && columns_of(parts.back()) != columns_of(parts.front())) {
      fail(ErrorKind::data, "'{}' has {} columns in {} and {} in {}, so they cannot share a batch",
           parts.front().name.data(), columns_of(parts.front()), name_of(samples.front()),
           columns_of(parts.back()), name_of(sample));
    }
  }
  return how == Join::pad ? pad(parts, slot) : concatenate(parts, how == Join::numbered_rows, slot);
}

}  // namespace loaderd
