#include "workers/trainer/batch.hpp"

#include <algorithm>
#include <utility>

namespace loaderd {
namespace {

constexpr uint64_t kSmallBytes = uint64_t{64} << 10;
// Keeping a tensor never holds more than this many times its own size.
constexpr uint64_t kMaxSlotToTensor = 16;

}  // namespace

Tensor Tensor::allocate(Field field, const Shape& shape) {
  constexpr std::align_val_t kAlignment{kCacheLineBytes};
  std::shared_ptr<void> owner(::operator new(shape.bytes(field.dtype), kAlignment),
                              [](void* data) { ::operator delete(data, kAlignment); });
  return {std::move(field), shape, owner.get(), owner};
}

Tensor Tensor::copy(const TensorRecord& record, Slot& slot) {
  Tensor tensor = allocate(record.field(), record.shape);
  std::ranges::copy(slot.view<uint8_t>(record.data), static_cast<uint8_t*>(tensor.data));
  return tensor;
}

void add_bookkeeping(Batch& batch, std::span<const SampleRecord> samples, size_t padding) {
  const Shape shape{std::ssize(samples)};
  auto* indices = static_cast<uint64_t*>(
      batch.emplace_back(Tensor::allocate({"index", FieldKind::bookkeeping, kInt64}, shape)).data);
  for (const SampleRecord& sample : samples) *indices++ = sample.index;
  auto* valid = static_cast<bool*>(
      batch.emplace_back(Tensor::allocate({"valid", FieldKind::bookkeeping, kBool}, shape)).data);
  std::fill_n(std::fill_n(valid, samples.size() - padding, true), padding, false);
}

Batch unpack(SlotStore& store, uint32_t number, size_t padding) {
  Slot& slot = store.slots()[number];
  // One mapping of all that is in use, which a lease can then keep.
  const uint64_t used = slot.view<uint8_t>({0, slot.header().used}).size();

  // A list counts as one tensor, as its items would if they were stacked.
  std::array<uint64_t, kFieldKindNames.size()> list_bytes{};
  for (const TensorRecord& record : slot.result()) {
    if (record.in_list) list_bytes[std::to_underlying(record.kind)] += record.data.bytes;
  }

  Batch batch;
  std::shared_ptr<void> lease;
  for (const TensorRecord& record : slot.result()) {
    const std::span<uint8_t> bytes = slot.view<uint8_t>(record.data);
    const uint64_t share =
        record.in_list ? list_bytes[std::to_underlying(record.kind)] : bytes.size();
    const bool large = bytes.size() >= kSmallBytes && share >= used / kMaxSlotToTensor;
    if (large && !lease) lease = store.lend(number);
    if (large && lease) {
      batch.push_back({record.field(), record.shape, bytes.data(), lease});
    } else {
      batch.push_back(Tensor::copy(record, slot));
    }
  }
  add_bookkeeping(batch, slot.samples(), padding);
  slot.unmap_outgrown();
  if (!lease) store.release(number);
  return batch;
}

}  // namespace loaderd
