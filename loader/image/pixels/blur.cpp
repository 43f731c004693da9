#include "loader/image/pixels/blur.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "loader/image/pixels/padding.hpp"
#include "loader/image/pixels/transpose.hpp"
#include "rng/portable_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/blur.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "loader/image/pixels/level_lanes-inl.hpp"

// Lines are processed in whole vectors, which run over into their slack or padding.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace {

template <size_t kCount>
HWY_INLINE void sum_box(std::span<const uint8_t* const, kCount> lines, uint32_t inner_weight,
                        uint32_t outer_weight, int width, uint8_t* HWY_RESTRICT result) {
  const hn::RebindToUnsigned<decltype(kInts)> words;
  for (int x = 0; x < width; x += hn::Lanes(kInts)) {
    auto inner = load(lines[1] + x);
    for (size_t line = 2; line + 1 < lines.size(); ++line) inner += load(lines[line] + x);
    const auto outer = load(lines.front() + x) + load(lines.back() + x);
    const auto sum = hn::BitCast(words, inner) * hn::Set(words, inner_weight) +
                     hn::BitCast(words, outer) * hn::Set(words, outer_weight) +
                     hn::Set(words, 1U << 23);
    hn::StoreU(hn::U8FromU32(hn::ShiftRight<24>(sum)), kBytes, result + x);
  }
}

}  // namespace

// The first and the last line count in part. Weights are in 2^24ths.
void mean_of_lines(std::span<const uint8_t* const> lines, uint32_t inner, uint32_t outer, int width,
                   uint8_t* result) {
  if (lines.size() == 3) return sum_box(lines.first<3>(), inner, outer, width, result);
  if (lines.size() == 5) return sum_box(lines.first<5>(), inner, outer, width, result);
  sum_box(lines, inner, outer, width, result);
}

void convolve_down(std::span<const uint8_t* const> lines, const float* weights, int width,
                   float* HWY_RESTRICT result) {
  for (int x = 0; x < width; x += hn::Lanes(kFloats)) {
    auto sum = hn::Zero(kFloats);
    for (size_t tap = 0; tap < lines.size(); ++tap) {
      sum += load_floats(lines[tap] + x) * hn::Set(kFloats, weights[tap]);
    }
    hn::StoreU(sum, kFloats, result + x);
  }
}

void convolve_across(const float* line, std::span<const float> weights, int width,
                     uint8_t* HWY_RESTRICT result) {
  for (int x = 0; x < width; x += hn::Lanes(kFloats)) {
    auto sum = hn::Set(kFloats, 0.5F);
    for (size_t tap = 0; tap < weights.size(); ++tap) {
      sum += hn::LoadU(kFloats, line + x + tap) * hn::Set(kFloats, weights[tap]);
    }
    hn::StoreU(hn::DemoteTo(kBytes, hn::ConvertTo(kInts, sum)), kBytes, result + x);
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(mean_of_lines);
HWY_EXPORT(convolve_down);
HWY_EXPORT(convolve_across);

constexpr int kPasses = 3;

// Gwosdek's extended box filter, in the mix of floats and doubles that decides Pillow's bytes.
class BoxFilter {
 public:
  explicit BoxFilter(float sigma) {
    const float variance = sigma * sigma / kPasses;
    const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1));
    const auto whole = static_cast<float>(std::floor((length - 1.0) / 2));
    const float radius = whole + (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                                     (6 * (variance - (whole + 1) * (whole + 1)));
    reach_ = static_cast<int>(radius) + 1;
    inner_ = static_cast<uint32_t>(0x1p24F / (radius * 2 + 1));
    outer_ = ((1U << 24) - (2 * reach_ - 1) * inner_) / 2;
    lines_.resize(2 * reach_ + 1);
  }

  int reach() const { return reach_; }
  // Past this, adding up every tap costs more than keeping a running sum.
  bool is_wide() const { return reach_ > 16; }

  // Along `count` places that are `step` apart, for `lanes` neighbouring bytes at each.
  void slide(const uint8_t* from, ptrdiff_t step, int count, int lanes, uint8_t* __restrict to) {
    const auto at = [&](int place) { return from + std::clamp(place, 0, count - 1) * step; };
    sums_.assign(lanes, 0);
    uint32_t* __restrict const sums = sums_.data();
    for (int place = -reach_; place < reach_ - 1; ++place) {
      for (int lane = 0; lane < lanes; ++lane) sums[lane] += at(place)[lane];
    }
    const uint32_t inner = inner_;
    const uint32_t outer = outer_;
    for (int place = 0; place < count; ++place, to += step) {
      const std::array lines{at(place - reach_), at(place + reach_ - 1), at(place + reach_)};
      for (int lane = 0; lane < lanes; ++lane) {
        sums[lane] += lines[1][lane] - lines[0][lane];
        to[lane] =
            (sums[lane] * inner + (lines[0][lane] + lines[2][lane]) * outer + (1U << 23)) >> 24;
      }
    }
  }

  // `line_at` takes a distance from the middle.
  void apply(auto line_at, int width, uint8_t* result) {
    for (int at = -reach_; at <= reach_; ++at) lines_[at + reach_] = line_at(at);
    HWY_DYNAMIC_DISPATCH(mean_of_lines)(lines_, inner_, outer_, width, result);
  }

 private:
  int reach_;
  uint32_t inner_;
  uint32_t outer_;
  std::vector<const uint8_t*> lines_;
  std::vector<uint32_t> sums_;
};

// Running sums go down the columns, so the picture is turned for the passes across.
void blur_widely(const Rows& source, BoxFilter& filter, Image& result) {
  Image band;
  Image blurred;
  Image turned;
  const auto turn_and_blur = [&](const Rows& rows, Image& last) {
    const Size size{rows.size.height, rows.size.width};
    turned.reset(size);
    write_transposed(rows, band, turned);
    last.reset(size);
    for (int channel = 0; channel < kChannels; ++channel) {
      std::array planes{turned.row(channel, 0), last.row(channel, 0)};
      for (int pass = 0; pass < kPasses; ++pass, std::swap(planes[0], planes[1])) {
        filter.slide(planes[0], last.stride(), size.height, size.width, planes[1]);
      }
    }
  };
  turn_and_blur(source, blurred);
  turn_and_blur(blurred.rows(), result);
}

// Leaves out the taps that all together could not change a thousandth of a level.
std::vector<float> gaussian_weights(int length, double sigma) {
  const int reach = std::min(length / 2, static_cast<int>(std::ceil(5 * sigma)));
  std::vector<float> weights;
  double total = 0;
  for (int x = -reach; x <= reach; ++x) {
    total +=
        weights.emplace_back(static_cast<float>(portable::exp(-0.5 * (x / sigma) * (x / sigma))));
  }
  for (float& weight : weights) weight = static_cast<float>(weight / total);
  return weights;
}

constexpr Border kMirror{Border::Mode::reflect};

}  // namespace

void blur_as_pillow(const Rows& source, float radius, Scratch<uint8_t>& working, Image& result) {
  const auto [width, height] = source.size;
  BoxFilter filter(radius);
  if (filter.is_wide()) return blur_widely(source, filter, result);
  result.reset(source.size);
  const int reach = filter.reach();
  // Two planes whose rows have room for their edges' repeats. A pass reads what was written a whole
  // plane ago, and so never waits for a store.
  const ptrdiff_t margin = round_up(reach, kCacheLineBytes);
  const ptrdiff_t stride = result.stride() + 2 * margin;
  uint8_t* from = working.reserve(2 * stride * height) + margin;
  uint8_t* to = from + stride * height;
  const auto repeat_edges = [&](uint8_t* row) {
    std::fill_n(row - reach, reach, row[0]);
    std::fill_n(row + width, reach, row[width - 1]);
  };
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < height; ++y) {
      std::copy_n(source.row(channel, y), width, from + y * stride);
      repeat_edges(from + y * stride);
    }
    for (int pass = 0; pass < kPasses; ++pass, std::swap(from, to)) {
      for (int y = 0; y < height; ++y) {
        filter.apply([&](int at) { return from + y * stride + at; }, width, to + y * stride);
        repeat_edges(to + y * stride);
      }
    }
    for (int pass = 1; pass <= kPasses; ++pass, std::swap(from, to)) {
      for (int y = 0; y < height; ++y) {
        filter.apply([&](int at) { return from + std::clamp(y + at, 0, height - 1) * stride; },
                     width, pass == kPasses ? result.row(channel, y) : to + y * stride);
      }
    }
  }
}

void blur_with_kernel(const Rows& source, Size kernel, double sigma, Image& result) {
  const auto [width, height] = source.size;
  const std::vector<float> across = gaussian_weights(kernel.width, sigma);
  const std::vector<float> down = gaussian_weights(kernel.height, sigma);
  const auto reach = static_cast<int>(across.size() / 2);
  result.reset(source.size);
  std::vector<const uint8_t*> lines(down.size());
  std::vector<float> padded(result.stride() + across.size());
  float* const line = padded.data() + reach;
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < height; ++y) {
      int row = y - static_cast<int>(down.size() / 2);
      for (const uint8_t*& each : lines)
        each = source.row(channel, kMirror.source_of(row++, height));
      HWY_DYNAMIC_DISPATCH(convolve_down)(lines, down.data(), width, line);
      for (int x = 1; x <= reach; ++x) {
        line[-x] = line[kMirror.source_of(-x, width)];
        line[width - 1 + x] = line[kMirror.source_of(width - 1 + x, width)];
      }
      HWY_DYNAMIC_DISPATCH(convolve_across)(padded.data(), across, width, result.row(channel, y));
    }
  }
}

}  // namespace loaderd
#endif
