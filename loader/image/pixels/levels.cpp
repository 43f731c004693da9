#include "loader/image/pixels/levels.hpp"

#include <algorithm>
#include <cmath>

#include "loader/image/pixels/byte_table.hpp"
#include "loader/image/pixels/map_values.hpp"

namespace loaderd {
namespace {

constexpr int kLevels = 256;

// `level_of(channel, level)` is called for the levels of each channel in rising order.
template <class LevelOf>
void map_levels(const Rows& source, Image& result, LevelOf level_of) {
  result.reset(source.size);
  for (int channel = 0; channel < kChannels; ++channel) {
    ByteTable table{};
    for (int level = 0; level < kLevels; ++level) {
      table[level] = std::clamp<int64_t>(level_of(channel, level), 0, kLevels - 1);
    }
    // Whole vectors, which run into the slack of the source and the padding of the result.
    for (int y = 0; y < source.size.height; ++y)
      look_up_bytes(table, source.row(channel, y), result.stride(), result.row(channel, y));
  }
}

// For simple arithmetic, which is faster than a table.
void compute_levels(const Rows& source, Image& result, auto level_of) {
  result.reset(source.size);
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < source.size.height; ++y) {
      map_values(source.row(channel, y), source.size.width, result.row(channel, y), level_of);
    }
  }
}

struct Histogram {
  std::array<int32_t, kLevels> counts{};
  int darkest = 0;
  int brightest = kLevels - 1;
};

// The channels go together, so that a run of equal pixels does not wait on one counter.
std::array<Histogram, kChannels> count_levels(const Rows& source) {
  std::array<Histogram, kChannels> histograms;
  const auto [width, height] = source.size;
  for (int y = 0; y < height; ++y) {
    const std::array rows{source.row(0, y), source.row(1, y), source.row(2, y)};
    for (int x = 0; x < width; ++x) {
      ++histograms[0].counts[rows[0][x]];
      ++histograms[1].counts[rows[1][x]];
      ++histograms[2].counts[rows[2][x]];
    }
  }
  for (auto& [counts, darkest, brightest] : histograms) {
    while (counts[darkest] == 0) ++darkest;
    while (counts[brightest] == 0) --brightest;
  }
  return histograms;
}

}  // namespace

void posterize(const Rows& source, int bits, Image& result) {
  const auto kept = static_cast<uint8_t>(0xFF00 >> bits);
  compute_levels(source, result, [kept](uint8_t level) -> uint8_t { return level & kept; });
}

void solarize(const Rows& source, double threshold, Image& result) {
  const auto first = static_cast<uint8_t>(std::clamp(std::ceil(threshold), 0.0, 255.0));
  const uint8_t flipped = threshold > UINT8_MAX ? 0 : UINT8_MAX;
  compute_levels(source, result,
                 [=](uint8_t level) -> uint8_t { return level ^ (level < first ? 0 : flipped); });
}

void solarize_add(const Rows& source, int amount, Image& result) {
  map_levels(source, result, [&](int, int level) { return level + (level < 128 ? amount : 0); });
}

void invert(const Rows& source, Image& result) { solarize(source, 0, result); }

void autocontrast_in_floats(const Rows& source, Image& result) {
  const auto histograms = count_levels(source);
  map_levels(source, result, [&](int channel, int level) {
    const auto& [counts, darkest, brightest] = histograms[channel];
    const float step = (brightest - darkest) * static_cast<float>(1.0 / 255);
    return darkest == brightest ? level : static_cast<int>((level - darkest) / step);
  });
}

void autocontrast(const Rows& source, Image& result) {
  const auto histograms = count_levels(source);
  map_levels(source, result, [&](int channel, int level) {
    const auto& [counts, darkest, brightest] = histograms[channel];
    return darkest == brightest ? level : (level - darkest) * 255 / (brightest - darkest);
  });
}

void equalize(const Rows& source, Image& result) {
  const auto histograms = count_levels(source);
  int64_t darker = 0;
  map_levels(source, result, [&](int channel, int level) -> int64_t {
    const auto& [counts, darkest, brightest] = histograms[channel];
    const int64_t step = (source.size.pixels() - counts[brightest]) / 255;
    darker = level == 0 ? 0 : darker + counts[level - 1];
    return step == 0 ? level : (darker + step / 2) / step;
  });
}

}  // namespace loaderd
