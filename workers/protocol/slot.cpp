#include "workers/protocol/slot.hpp"

#include <algorithm>

namespace loaderd {
namespace {

constexpr uint64_t kGrowthBytes = uint64_t{64} << 10;

}  // namespace

TensorRecord TensorRecord::describe(const Field& field, const Shape& shape) {
  TensorRecord record{{}, field.kind, field.channels_last, field.in_list, field.dtype, shape};
  const std::string& name = field.name;
  if (name.size() >= record.name.size()) {
    fail(ErrorKind::argument, "the field name '{}' is longer than {} bytes", name,
         record.name.size() - 1);
  }
  std::copy(name.begin(), name.end(), record.name.begin());
  return record;
}

void Slot::fill(const Request& request, std::span<const Field> fields) {
  if (mappings_.empty()) segment_.reserve(0, kGrowthBytes);
  const uint64_t reserved = std::max(header().reserved.load(), kGrowthBytes);
  new (&header())
      SlotHeader{.used = round_up(sizeof(SlotHeader), kCacheLineBytes), .reserved = reserved};

  header().samples = allocate(request.keys.size() * sizeof(SampleRecord));
  SampleRecord* record = samples().data();
  for (const Key& key : request.keys) new (record++) SampleRecord{.key = key, .index = key.index};
  header().payload = store(bytes_of(request.payload));

  std::vector<TensorRecord> tensors;
  for (const Field& field : fields) {
    const Shape shape = field.shape.value_or(Shape{0}).stacked(std::ssize(request.keys));
    tensors.push_back(TensorRecord::describe(field, shape));
    tensors.back().data = allocate(shape.bytes(field.dtype));
  }
  header().fixed_tensors = store(bytes_of(std::span(tensors)));
  unmap_outgrown();
}

uint8_t* Slot::address(Extent extent) {
  const uint64_t end = extent.offset + extent.bytes;
  if (mappings_.empty() || end > mapping()->size()) {
    // Room to grow, so that a slot is mapped again only a few times.
    const uint64_t size = round_up(std::max(end + end / 4, segment_.size()), kGrowthBytes);
    mappings_.push_back(std::make_shared<shm::Mapping>(segment_, size));
  }
  return mapping()->data() + extent.offset;
}

uint8_t* Slot::writable(Extent extent) {
  uint8_t* data = address(extent);
  mapping()->prepare_write(extent.offset, extent.bytes);
  return data;
}

std::span<const TensorRecord> Slot::result() {
  const Outcome& outcome = header().outcome;
  return view<const TensorRecord>(outcome.is(Outcome::Status::done) ? outcome.tensors
                                                                    : header().fixed_tensors);
}

Extent Slot::allocate(uint64_t bytes) {
  SlotHeader& shared = header();
  const uint64_t padded = round_up(bytes, kCacheLineBytes);
  // Pages are reserved before the space is taken, so a refusal leaves room for its own message.
  uint64_t offset = shared.used.load();
  do {
    if (bytes > kMaxBatchBytes || offset + padded > kMaxBatchBytes) {
      loaderd::fail(ErrorKind::resource, "the batch is past the limit of {} GiB",
                    kMaxBatchBytes >> 30);
    }
    if (uint64_t reserved = shared.reserved.load(); offset + padded > reserved) {
      const uint64_t end = round_up(offset + padded, kGrowthBytes);
      segment_.reserve(reserved, end);
      while (reserved < end && !shared.reserved.compare_exchange_weak(reserved, end)) {
      }
    }
  } while (!shared.used.compare_exchange_weak(offset, offset + padded));
  return {offset, bytes};
}

std::optional<Extent> Slot::share(size_t number, uint64_t bytes) {
  using enum SharedRows::State;
  if (number >= header().shared_rows.size()) return std::nullopt;
  SharedRows& rows = header().shared_rows[number];
  if (auto expected = absent; rows.state.compare_exchange_strong(expected, claimed)) {
    rows.extent = allocate(bytes);
    rows.state = ready;
  }
  if (rows.state != ready || rows.extent.bytes != bytes) return std::nullopt;
  return rows.extent;
}

Extent Slot::store(Bytes bytes) {
  const Extent extent = allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), writable(extent));
  return extent;
}

void Slot::fail(Outcome& outcome, const Error& error) noexcept {
  try {
    outcome.message = store(bytes_of(error.what()));
    outcome.error_kind = error.kind();
  } catch (...) {
    outcome.message = {};
    outcome.error_kind = ErrorKind::resource;
  }
  outcome.status.store(Outcome::Status::failed, std::memory_order_release);
}

void Slot::add_times(const StageTimes& times) {
  for (size_t stage = 0; stage < times.size(); ++stage) header().stage_times[stage] += times[stage];
}

const std::shared_ptr<shm::Mapping>& Slot::backed_mapping() {
  address({0, header().used});
  if (const uint64_t reserved = header().reserved; reserved < mapping()->size()) {
    segment_.reserve(reserved, mapping()->size());
    header().reserved = mapping()->size();
  }
  return mapping();
}

void Slot::unmap_outgrown() {
  if (mappings_.size() > 1) mappings_.erase(mappings_.begin(), mappings_.end() - 1);
}

}  // namespace loaderd
