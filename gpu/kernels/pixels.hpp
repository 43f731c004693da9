#pragma once

#include "gpu/kernels/staged_image.hpp"
#include "loader/image/codecs/jpeg/arithmetic.hpp"
#include "loader/image/pixels/filter_weights.hpp"

// From coefficients to the batch's tensor. In each kernel, every one of an image's kImageThreads
// threads takes every so many items, and reads only what earlier kernels wrote.
namespace loaderd::gpu {

inline constexpr int kImageThreads = 4096;

LOADERD_HOST_DEVICE inline void transform_blocks(const ImageView& image, int thread) {
  const JpegPlan& plan = image.plan();
  const jpeg::Frame frame = plan.frame;
  const int blocks = plan.kept_blocks();
  for (int block = thread; block < blocks; block += kImageThreads) {
    const uint16_t* quantizers = plan.quantizers[frame.component_of(block % frame.mcu_blocks())];
    Coefficients coefficients = image.scratch<Coefficients>()[block];
    for (int index = 0; index < jpeg::kBlockSize; ++index) {
      coefficients.values[index] = jpeg::dequantize(coefficients.values[index], quantizers[index]);
    }
    Samples samples;
    if (jpeg::inverse_dct(coefficients.values, samples.values)) {
      image.scratch<Samples>(plan.samples_at)[block] = samples;
    } else {
      image.note().odd_block = 1;
    }
  }
}

LOADERD_HOST_DEVICE inline Pixel pixel_at(const JpegPlan& plan, const Samples* blocks, int x,
                                          int y) {
  constexpr int kSide = jpeg::kBlockSide;
  const jpeg::Frame& frame = plan.frame;
  const auto sample = [&](int block, int column, int row) -> int {
    return blocks[block].values[(row & (kSide - 1)) * kSide + (column & (kSide - 1))];
  };
  // An MCU is one or two blocks wide and high, so these are both shifts and masks.
  const int wide = frame.luma_columns - 1;
  const int high = frame.luma_rows - 1;
  const int first = plan.first_block_of(x / kSide >> wide, y / kSide >> high);
  const auto luma =
      static_cast<uint8_t>(sample(first + ((y / kSide & high) << wide) + (x / kSide & wide), x, y));
  if (frame.components == 1) return {{luma, luma, luma}};

  const auto chroma = [&](int block) {
    return jpeg::upsample(frame, x, y, [&](int column, int row) {
      return sample(plan.first_block_of(column / kSide, row / kSide) + block, column, row);
    });
  };
  const jpeg::Rgb rgb =
      jpeg::to_rgb(luma, chroma(frame.luma_blocks()), chroma(frame.luma_blocks() + 1));
  return {{rgb.red, rgb.green, rgb.blue}};
}

// One side's taps and weights, in an image's scratch.
class SideFilter {
 public:
  LOADERD_HOST_DEVICE SideFilter(const ImageView& image, const SidePlan& side)
      : count_(side.count),
        taps_(image.scratch<Taps>(side.taps_at)),
        weights_(reinterpret_cast<int32_t*>(taps_ + count_)) {}

  LOADERD_HOST_DEVICE void build(const SidePlan& side, int thread) {
    if (side.filter == Filter::nearest) {
      if (thread == 0) build_nearest(side);
      return;
    }
    const SmoothFilter smooth(side.source, side.resized, side.filter);
    for (int kept = thread; kept < count_; kept += kImageThreads) {
      const int resized = side.start + kept;
      const int output = side.reversed ? count_ - 1 - kept : kept;
      const int first = smooth.first_tap(resized);
      const int count = smooth.end_tap(resized) - first;
      const double total = smooth.total_response(resized);
      taps_[output] = {first - side.first_needed, count};
      for (int tap = 0; tap < count; ++tap) {
        weights_[tap * count_ + output] =
            SmoothFilter::weight(smooth.response(resized, first + tap), total);
      }
    }
  }

  // `line` is the first needed pixel of a row or column, whose pixels lie `stride` apart.
  LOADERD_HOST_DEVICE Pixel apply(int output, const Pixel* line, int stride) const {
    const Taps taps = taps_[output];
    int32_t sums[kPlanes] = {kRoundingBias, kRoundingBias, kRoundingBias};
    for (int tap = 0; tap < taps.count; ++tap) {
      const Pixel pixel = line[(taps.first + tap) * stride];
      const int32_t weight = weights_[tap * count_ + output];
      for (int plane = 0; plane < kPlanes; ++plane) sums[plane] += weight * pixel.channels[plane];
    }
    return {{pixel_from_sum(sums[0]), pixel_from_sum(sums[1]), pixel_from_sum(sums[2])}};
  }

 private:
  // The walk is a running sum, so one thread does all of it.
  LOADERD_HOST_DEVICE void build_nearest(const SidePlan& side) {
    NearestWalk walk(side.source, side.resized);
    for (int skipped = 0; skipped < side.start; ++skipped) walk.next();
    for (int kept = 0; kept < count_; ++kept) {
      taps_[side.reversed ? count_ - 1 - kept : kept] = {walk.next() - side.first_needed, 1};
      weights_[kept] = kUnitWeight;
    }
  }

  int count_;
  Taps* taps_;
  int32_t* weights_;
};

// Also builds the filters, which the next two kernels need.
LOADERD_HOST_DEVICE inline void convert_colors(const ImageView& image, int thread) {
  const JpegPlan& plan = image.plan();
  SideFilter(image, plan.columns).build(plan.columns, thread);
  SideFilter(image, plan.rows).build(plan.rows, kImageThreads - 1 - thread);
  const Box box = plan.needed;
  for (int pixel = thread; pixel < box.width * box.height; pixel += kImageThreads) {
    image.scratch<Pixel>()[pixel] =
        pixel_at(plan, image.scratch<Samples>(plan.samples_at), box.left + pixel % box.width,
                 box.top + pixel / box.width);
  }
}

// Resizes one side of `source`, and calls `store(number, pixel)` for this thread's results.
template <class Store>
LOADERD_HOST_DEVICE void resize_side(const ImageView& image, bool vertically, const Pixel* source,
                                     int source_width, Size result, int thread,
                                     const Store& store) {
  const SideFilter filter(image, vertically ? image.plan().rows : image.plan().columns);
  for (int pixel = thread; pixel < result.width * result.height; pixel += kImageThreads) {
    const int x = pixel % result.width;
    const int y = pixel / result.width;
    store(pixel, vertically ? filter.apply(y, source + x, source_width)
                            : filter.apply(x, source + y * source_width, 1));
  }
}

LOADERD_HOST_DEVICE inline void resize_first(const ImageView& image, int thread) {
  const JpegPlan& plan = image.plan();
  auto* const halfway = image.scratch<Pixel>(plan.samples_at);
  resize_side(image, plan.vertical_first, image.scratch<Pixel>(), plan.needed.width,
              plan.halfway_size(), thread,
              [&](int number, Pixel pixel) { halfway[number] = pixel; });
}

LOADERD_HOST_DEVICE inline void resize_second(const ImageView& image, int thread) {
  const JpegPlan& plan = image.plan();
  const Size size{plan.columns.count, plan.rows.count};
  resize_side(image, !plan.vertical_first, image.scratch<Pixel>(plan.samples_at),
              plan.halfway_size().width, size, thread, [&](int number, Pixel pixel) {
                for (int plane = 0; plane < kPlanes; ++plane) {
                  image.result()[plane * size.width * size.height + number] = pixel.channels[plane];
                }
              });
}

template <class Element>
LOADERD_HOST_DEVICE void encode(const Launch& launch, uint32_t number, int thread) {
  const ImageView image(launch, number);
  const uint32_t pixels = launch.pixel_count;
  Element* const tensor =
      reinterpret_cast<Element*>(launch.tensor) + uint64_t{number} * pixels * kPlanes;
  if (image.staged().form == Form::tensor) {
    for (uint32_t element = thread; element < pixels * kPlanes; element += kImageThreads) {
      tensor[element] = reinterpret_cast<const Element*>(image.result())[element];
    }
    return;
  }
  const bool channels_last = image.staged().channels_last;
  for (uint32_t pixel = thread; pixel < pixels; pixel += kImageThreads) {
    for (uint32_t plane = 0; plane < kPlanes; ++plane) {
      const uint32_t planar = plane * pixels + pixel;
      tensor[channels_last ? pixel * kPlanes + plane : planar] =
          static_cast<Element>(image.staged().tables[plane][image.result()[planar]]);
    }
  }
}

// One thread of any kernel but the first.
LOADERD_HOST_DEVICE inline void run_thread(Kernel kernel, const Launch& launch, uint32_t number,
                                           int thread) {
  if (kernel == Kernel::encode) {
    if (launch.element_bytes == 1) return encode<uint8_t>(launch, number, thread);
    if (launch.element_bytes == 2) return encode<uint16_t>(launch, number, thread);
    return encode<uint32_t>(launch, number, thread);
  }
  const ImageView image(launch, number);
  if (!image.is_jpeg() || image.note().odd_scan != 0) return;
  if (kernel == Kernel::transform) return transform_blocks(image, thread);
  if (image.note().odd_block != 0) return;
  if (kernel == Kernel::color) return convert_colors(image, thread);
  if (kernel == Kernel::resize_first) return resize_first(image, thread);
  resize_second(image, thread);
}

}  // namespace loaderd::gpu
