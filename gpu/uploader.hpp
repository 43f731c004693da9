#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "gpu/output.hpp"

namespace loaderd::gpu {

struct Range {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

// A batch in host memory, which must stay as it is until its upload has arrived or is popped.
struct Parcel {
  uint8_t* memory = nullptr;
  std::vector<Range> tensors;  // that are delivered as they are
  std::vector<Range> images;   // StagedImages
  Range notes;                 // room for an ImageNote an image
  uint32_t pixel_count = 0;    // of each image
  uint32_t element_bytes = 0;
};

// Takes the next few batches to the device, and decodes them there, on streams of its own. Only the
// last step, from its buffers into an Output, is on the consumer's stream.
//
// A batch's `place` counts from the one that is delivered next.
class Uploader {
 public:
  static constexpr size_t kPlaces = 3;

  explicit Uploader(Context context, Allocator allocator = {});
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader();

  bool has_started(size_t place) const { return stage(place).parcel.has_value(); }
  // Returns how many bytes cross the bus.
  uint64_t start(size_t place, Parcel parcel);

  // Of the first batch. The rest need it to have arrived.
  bool has_arrived() const;
  void wait() const;
  // Whether the kernels left the image for the CPU.
  bool is_declined(size_t image) const;
  std::shared_ptr<Output> deliver_tensor(size_t number, Stream consumer);
  std::shared_ptr<Output> deliver_images(Stream consumer);

  // These, and the destructor, wait until the host memory is no longer in use.
  void cancel_first() { settle(stage(0)); }
  void pop();

  uint64_t device_bytes() const;

 private:
  struct Stage {
    Stage(const Context& context, const std::shared_ptr<StreamTag>& stream)
        : buffer(context, stream), arrived(context.make_event()), consumed(context.make_event()) {}

    Buffer buffer;  // the parcel at the offsets that it has on the host, then the decoded images
    std::shared_ptr<EventTag> arrived;
    std::shared_ptr<EventTag> consumed;
    std::optional<Parcel> parcel;
  };

  Stage& stage(size_t place) { return stages_[(first_ + place) % kPlaces]; }
  const Stage& stage(size_t place) const { return stages_[(first_ + place) % kPlaces]; }
  void decode(const Parcel& parcel, std::span<const uint32_t> group_ends, uint8_t* buffer);
  void settle(Stage& stage) const;

  Context context_;
  Allocator allocator_;
  // Apart, so that one batch is copied while the one before it is decoded.
  std::shared_ptr<StreamTag> copy_stream_;
  std::shared_ptr<StreamTag> decode_stream_;
  std::shared_ptr<Returns> returns_;
  Buffer scratch_;
  std::deque<Stage> stages_;
  size_t first_ = 0;
};

}  // namespace loaderd::gpu
