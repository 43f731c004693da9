#include "loader/image/pixels/in_floats.hpp"

#include <algorithm>
#include <cmath>

namespace loaderd::in_floats {
namespace {

// torch's `add` with an `alpha`, which rounds once.
float add_scaled(float first, float second, float alpha) {
  return static_cast<float>(first + double{second} * alpha);
}

// For values that are not negative. Halves go to the even neighbour.
float rounded(float value) { return value + 0x1p23F - 0x1p23F; }

float grey_at(const Rows& source, int x, int y) {
  const float red = source.row(0, y)[x] * 0.2989F;
  const float sum = add_scaled(red, source.row(1, y)[x], 0.587F);
  return static_cast<float>(static_cast<int>(add_scaled(sum, source.row(2, y)[x], 0.114F)));
}

void fill_with(Size size, Image& result, auto value_at) {
  result.reset(size);
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < size.height; ++y) {
      uint8_t* row = result.row(channel, y);
      for (int x = 0; x < size.width; ++x) {
        row[x] = static_cast<uint8_t>(std::clamp<float>(value_at(channel, x, y), 0, UINT8_MAX));
      }
    }
  }
}

// One coordinate of torchvision's grid, which goes from -1 to 1 about the image's middle. Its
// rounding decides the many places that lie just between two pixels.
class GridAxis {
 public:
  GridAxis(const AffineRow& row, Size image, int length)
      : half_(length / 2.0F),
        per_x_(static_cast<float>(row.per_x) / half_),
        per_y_(static_cast<float>(row.per_y) / half_),
        offset_(static_cast<float>(row.at(image.width / 2.0, image.height / 2.0) - half_) / half_) {
  }

  // From the middle, to the number of a pixel.
  float at(float x, float y) const {
    const float place = x * per_x_ + y * per_y_ + offset_;
    return std::clamp(add_scaled(-0.5F, place + 1, half_), -2.0F, 2 * half_ + 1);
  }

 private:
  float half_;
  float per_x_;
  float per_y_;
  float offset_;
};

}  // namespace

void enhance(const Rows& source, Quality quality, double factor, bool is_grey, Image& result) {
  const auto [width, height] = source.size;
  const auto own = static_cast<float>(factor);
  const auto rest = static_cast<float>(1 - factor);
  const auto blend_with = [&](auto other_at) {
    fill_with(source.size, result, [&](int channel, int x, int y) {
      return add_scaled(source.row(channel, y)[x] * own, other_at(x, y), rest);
    });
  };
  if (quality == Quality::brightness) return blend_with([](int, int) { return 0.0F; });
  if (quality == Quality::saturation && !is_grey) {
    return blend_with([&](int x, int y) { return grey_at(source, x, y); });
  }
  if (quality == Quality::contrast) {
    int64_t sum = 0;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        sum += is_grey ? source.row(0, y)[x] : static_cast<int>(grey_at(source, x, y));
      }
    }
    const float mean = static_cast<float>(sum) / static_cast<float>(source.size.pixels());
    return blend_with([mean](int, int) { return mean; });
  }
  fill_with(source.size, result, [&](int channel, int x, int y) -> float {
    const uint8_t* middle = source.row(channel, y) + x;
    const bool is_inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    if (quality != Quality::sharpness || !is_inner) return *middle;
    const auto three = [](const uint8_t* at) { return at[-1] + at[0] + at[1]; };
    const int sum = three(middle - source.stride) + three(middle) + three(middle + source.stride);
    const int smooth = (sum + 4 * *middle + 13 / 2) / 13;
    return add_scaled(*middle, static_cast<float>(smooth - *middle), rest);
  });
}

void transform(const Rows& source, const Affine& affine, Filter filter, std::optional<Rgb> fill,
               Image& result) {
  const auto [width, height] = source.size;
  const Rgb outside = fill.value_or(Rgb{});
  const GridAxis columns(affine.x, source.size, width);
  const GridAxis rows(affine.y, source.size, height);
  result.reset(source.size);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const auto place = [&](const GridAxis& axis) -> double {
        const float at = axis.at(x - (width - 1) / 2.0F, y - (height - 1) / 2.0F);
        return filter == Filter::nearest ? std::nearbyint(at) : at;
      };
      const double across = place(columns);
      const double down = place(rows);
      const int left = static_cast<int>(across + 2) - 2;
      const int top = static_cast<int>(down + 2) - 2;
      std::array<double, kChannels> sums{};
      double covered = 0;
      for (int row = std::max(top, 0); row < std::min(top + 2, height); ++row) {
        for (int column = std::max(left, 0); column < std::min(left + 2, width); ++column) {
          const double weight = (1 - std::abs(across - column)) * (1 - std::abs(down - row));
          covered += weight;
          for (int at = 0; at < kChannels; ++at) sums[at] += weight * source.row(at, row)[column];
        }
      }
      // torchvision fades an edge twice if there is a fill.
      for (int at = 0; at < kChannels; ++at) {
        const double value = fill ? (sums[at] - outside[at]) * covered + outside[at] : sums[at];
        result.row(at, y)[x] = static_cast<uint8_t>(rounded(static_cast<float>(value)));
      }
    }
  }
}

}  // namespace loaderd::in_floats
