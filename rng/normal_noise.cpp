#include "rng/normal_noise.hpp"

#include <cmath>

#include "rng/portable_math.hpp"

// Marsaglia and Tsang's ziggurat: the bell curve is covered by stacked layers of equal area, and
// nearly every random point of a layer lies under the layer above, so under the curve.
namespace loaderd::rng {
namespace {

constexpr uint32_t kLayers = 256;
constexpr double kTailStart = 3.6541528853610088;
constexpr double kLayerArea = 0.00492867323399;

double bell(double x) { return portable::exp(-x * x / 2); }

class Ziggurat {
 public:
  Ziggurat() {
    widths_[0] = kLayerArea / bell(kTailStart);
    widths_[1] = kTailStart;
    for (uint32_t layer = 1; layer < kLayers - 1; ++layer) {
      const double top = bell(widths_[layer]) + kLayerArea / widths_[layer];
      widths_[layer + 1] = std::sqrt(-2 * portable::log(top));
    }
    for (uint32_t layer = 0; layer <= kLayers; ++layer) floors_[layer] = bell(widths_[layer]);
  }

  // The low bits choose a layer, and the others a place across it.
  float draw(uint32_t bits, Stream& random) const {
    for (;; bits = static_cast<uint32_t>(random.bits())) {
      const uint32_t layer = bits % kLayers;
      const auto place = static_cast<int32_t>(bits - layer + kLayers / 2);
      const double x = place * 0x1p-31 * widths_[layer];
      if (std::abs(x) < widths_[layer + 1]) [[likely]]
        return static_cast<float>(x);
      if (layer == 0) return static_cast<float>(std::copysign(draw_from_tail(random), x));
      if (random.uniform(floors_[layer], floors_[layer + 1]) < bell(x))
        return static_cast<float>(x);
    }
  }

 private:
  static double draw_from_tail(Stream& random) {
    for (;;) {
      const double beyond = -portable::log(1 - random.uniform()) / kTailStart;
      if (-2 * portable::log(1 - random.uniform()) > beyond * beyond) return kTailStart + beyond;
    }
  }

  std::array<double, kLayers + 1> widths_{};
  std::array<double, kLayers + 1> floors_{};
};

}  // namespace

void fill_with_normal_noise(Stream& random, std::span<float> values) {
  static const Ziggurat ziggurat;
  uint64_t bits = 0;
  for (size_t index = 0; index < values.size(); ++index) {
    bits = index % 2 == 0 ? random.bits() : bits >> 32;
    values[index] = ziggurat.draw(static_cast<uint32_t>(bits), random);
  }
}

}  // namespace loaderd::rng
