#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/base/bytes.hpp"
#include "loader/base/error.hpp"
#include "loader/base/key.hpp"
#include "loader/sample/field.hpp"
#include "loader/sample/stage_times.hpp"
#include "shm/segment.hpp"
#include "workers/protocol/job.hpp"

namespace loaderd {

// What the trainer asks for: one batch.
struct Request {
  std::vector<Key> keys;
  size_t padding = 0;   // how many of the last keys are
  std::string payload;  // for the caller's own task code, such as pickled keys
  Job job;              // `slot` is filled in when it is submitted
};

// A range of a slot's bytes.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

struct TensorRecord {
  std::array<char, 64> name{};
  FieldKind kind{};
  bool channels_last = false;
  bool in_list = false;
  DType dtype;
  Shape shape;
  Extent data;

  // With no data yet.
  static TensorRecord describe(const Field& field, const Shape& shape);
  Field field() const {
    return {.name = name.data(),
            .kind = kind,
            .dtype = dtype,
            .channels_last = channels_last,
            .in_list = in_list};
  }
};

// How a sample, or the batch as a whole, turned out. `status` is written last, so a worker that is
// killed leaves it either complete or pending.
struct Outcome {
  enum class Status : uint8_t { pending, done, failed };
  std::atomic<Status> status{Status::pending};
  ErrorKind error_kind{};
  Extent message;  // why it failed, or why a sample was replaced
  Extent tensors;  // TensorRecords for what has no fixed place

  bool is(Status expected) const { return status.load(std::memory_order_acquire) == expected; }
  void succeed() { status.store(Status::done, std::memory_order_release); }
};

struct SampleRecord {
  Key key;
  Outcome outcome;
  uint64_t index = 0;  // the key's, or its replacement's
  uint64_t digest = 0;
  bool replaced = false;
  bool declined = false;  // by the device, so the worker decodes it
  std::optional<DecodePath> decode_path;
};

// The rows of one of a batch's tensors, which several workers fill.
struct SharedRows {
  enum class State : uint8_t { absent, claimed, ready };
  std::atomic<State> state{State::absent};
  Extent extent;
};

struct SlotHeader {
  std::atomic<uint64_t> used{0};
  std::atomic<uint64_t> reserved{0};
  std::atomic<bool> cancelled{false};
  Extent samples;
  Extent payload;
  Extent fixed_tensors;  // one TensorRecord a field; `data` is empty where the shape varies
  Outcome outcome;       // if done, its tensors are the batch, in place of the fixed ones
  std::array<std::atomic<uint64_t>, std::tuple_size_v<StageTimes>> stage_times{};
  // For samples that an interpreter makes.
  std::array<SharedRows, 8> shared_rows{};
  std::atomic<uint64_t> pillow_images{0};
};

// One process's view of the shared memory that holds a batch. Space is taken with one atomic add
// and given back only all at once, so no death can leave it locked. Pointers stay valid while it
// grows, until `unmap_outgrown`.
class Slot {
 public:
  explicit Slot(shm::Segment segment) : segment_(std::move(segment)) {}

  // Trainer only, while no job uses the slot.
  void fill(const Request& request, std::span<const Field> fields);

  SlotHeader& header() { return view<SlotHeader>({0, sizeof(SlotHeader)})[0]; }
  std::span<SampleRecord> samples() { return view<SampleRecord>(header().samples); }
  template <class T>
  std::span<T> view(Extent extent) {
    return {reinterpret_cast<T*>(address(extent)), extent.bytes / sizeof(T)};
  }
  std::string_view text(Extent extent) { return text_of(view<const uint8_t>(extent)); }
  // For an extent that this process is about to fill.
  uint8_t* writable(Extent extent);

  // The tensors of a completed job.
  std::span<const TensorRecord> result();

  Extent allocate(uint64_t bytes);
  // The same extent for every caller with this `number`, which the first one allocates. Nothing if
  // it has another size or is not ready: nobody waits, since its maker may have died.
  std::optional<Extent> share(size_t number, uint64_t bytes);
  Extent store(Bytes bytes);
  // With no room for the message, it leaves a resource error that has none.
  void fail(Outcome& outcome, const Error& error) noexcept;
  void add_times(const StageTimes& times);

  // Trainer only, while no job uses the slot. One mapping of all that is in use, with pages behind
  // the whole of it.
  const std::shared_ptr<shm::Mapping>& backed_mapping();

  int descriptor() const { return segment_.descriptor(); }
  // Covers every extent viewed so far.
  const std::shared_ptr<shm::Mapping>& mapping() const { return mappings_.back(); }
  void unmap_outgrown();

 private:
  uint8_t* address(Extent extent);

  shm::Segment segment_;
  std::vector<std::shared_ptr<shm::Mapping>> mappings_;
};

}  // namespace loaderd
