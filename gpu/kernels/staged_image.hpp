#pragma once

#include <cstdint>

#include "loader/image/codecs/jpeg/huffman.hpp"

// What a worker leaves in a slot for the kernels. It holds offsets and no pointers, so it means the
// same on both sides of the bus.
namespace loaderd::gpu {

inline constexpr int kPlanes = 3;
// The working memory of all the images that are decoded at once.
inline constexpr uint64_t kMaxScratchBytes = uint64_t{512} << 20;

// How far the worker took an image.
enum class Form : uint32_t {
  jpeg,    // a JpegPlan
  pixels,  // the result's bytes, plane by plane
  tensor,  // the result, encoded
};

// The bytes that `form` names follow it.
struct alignas(64) StagedImage {
  Form form;
  bool channels_last;
  uint32_t tables[kPlanes][256];  // the bits of the element that each byte becomes
};

// What a Warp does along one side.
struct SidePlan {
  int source;
  int resized;
  Filter filter;
  int start;  // the results are `count` of the resized pixels from here on
  int count;
  bool reversed;
  int first_needed;  // of the source pixels
  int most_taps;
  uint32_t taps_at;  // in the scratch: `count` Taps, then a row of `count` weights for each tap
};

struct Taps {
  int first;  // counted from `first_needed`
  int count;
};

struct alignas(16) Coefficients {
  int16_t values[jpeg::kBlockSize];
};
struct alignas(16) Samples {
  uint8_t values[jpeg::kBlockSize];
};
struct alignas(4) Pixel {
  uint8_t channels[kPlanes + 1];
};

// It is followed by the first bit of each of the scan's gaps, and then the scan (see jpeg::Scan).
struct JpegPlan {
  // A decoder reads up to this many words past the one that holds the scan's last bit.
  static constexpr uint32_t kSlackWords = 3;

  jpeg::Frame frame;
  Box needed;  // the pixels that the result depends on
  Box mcus;    // and the MCUs that those depend on
  SidePlan columns;
  SidePlan rows;
  bool vertical_first;
  uint32_t scan_bits;
  uint32_t gap_count;
  // The scratch begins with the Coefficients of `mcus`, and later the Pixels of `needed`.
  uint32_t samples_at;  // their Samples, and later the Pixels between the two passes of the resize
  uint32_t dc_at;       // the DC difference of every block up to the last of `mcus`
  uint64_t scratch_bytes;
  uint16_t quantizers[jpeg::kMaxComponents][jpeg::kBlockSize];  // row by row
  jpeg::ScanCodes codes;

  LOADERD_HOST_DEVICE const uint32_t* gaps() const {
    return reinterpret_cast<const uint32_t*>(this + 1);
  }
  LOADERD_HOST_DEVICE const uint32_t* scan() const { return gaps() + gap_count; }
  // Between the two passes of the resize.
  LOADERD_HOST_DEVICE Size halfway_size() const {
    return vertical_first ? Size{needed.width, rows.count} : Size{columns.count, needed.height};
  }
  LOADERD_HOST_DEVICE int kept_blocks() const {
    return mcus.width * mcus.height * frame.mcu_blocks();
  }
  LOADERD_HOST_DEVICE int mcus_to_decode() const {
    return (mcus.bottom() - 1) * frame.mcu_columns() + mcus.right();
  }
  // Where the first block of an MCU inside `mcus` is kept.
  LOADERD_HOST_DEVICE int first_block_of(int column, int row) const {
    return ((row - mcus.top) * mcus.width + column - mcus.left) * frame.mcu_blocks();
  }
};

// What the trainer and the kernels tell each other about one image of a batch.
struct ImageNote {
  uint64_t image_at;    // its StagedImage, in the buffer
  uint64_t result_at;   // its pixels or tensor, in the buffer
  uint64_t scratch_at;  // for a JPEG
  // Either one means that the image is for the CPU to judge.
  uint32_t odd_scan;
  uint32_t odd_block;

  LOADERD_HOST_DEVICE bool is_declined() const { return odd_scan != 0 || odd_block != 0; }
};

// In the order in which they run.
enum class Kernel { entropy, transform, color, resize_first, resize_second, encode };

// The arguments of every kernel. The pointers are the device's.
struct Launch {
  uint8_t* buffer;
  ImageNote* notes;
  uint32_t image_count;
  uint8_t* scratch;
  // For encoding.
  uint8_t* tensor;
  uint32_t pixel_count;
  uint32_t element_bytes;
};

// One image of a launch.
class ImageView {
 public:
  LOADERD_HOST_DEVICE ImageView(const Launch& launch, uint32_t image)
      : note_(launch.notes + image),
        staged_(reinterpret_cast<const StagedImage*>(launch.buffer + note_->image_at)),
        result_(launch.buffer + note_->result_at),
        scratch_(launch.scratch == nullptr ? nullptr : launch.scratch + note_->scratch_at) {}

  LOADERD_HOST_DEVICE ImageNote& note() const { return *note_; }
  LOADERD_HOST_DEVICE const StagedImage& staged() const { return *staged_; }
  LOADERD_HOST_DEVICE bool is_jpeg() const { return staged_->form == Form::jpeg; }
  LOADERD_HOST_DEVICE const JpegPlan& plan() const {
    return *reinterpret_cast<const JpegPlan*>(staged_ + 1);
  }
  LOADERD_HOST_DEVICE uint8_t* result() const { return result_; }
  template <class T>
  LOADERD_HOST_DEVICE T* scratch(uint32_t offset = 0) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

 private:
  ImageNote* note_;
  const StagedImage* staged_;
  uint8_t* result_;
  uint8_t* scratch_;
};

}  // namespace loaderd::gpu
