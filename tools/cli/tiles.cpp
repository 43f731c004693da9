#include "tiles.hpp"

#include <algorithm>
#include <cmath>
#include <mdspan>
#include <numbers>

#include "terminal.hpp"
#include "values.hpp"

namespace loaderd::cli {
namespace {

constexpr int64_t kDefaultIgnoreIndex = 255;

uint8_t to_level(double fraction) {
  return std::isnan(fraction) ? 0 : std::lround(255 * std::clamp(fraction, 0.0, 1.0));
}

// A full colour, `turns` round the colour wheel from red.
Rgb hue(double turns) {
  Rgb color{};
  for (size_t channel = 0; channel < color.size(); ++channel) {
    color[channel] = to_level(0.5 + std::cos(2 * std::numbers::pi * (turns - channel / 3.0)));
  }
  return color;
}

std::vector<double> row_values(Tensor tensor, int64_t row) {
  tensor.bytes /= tensor.dimensions()[0];
  tensor.data = static_cast<char*>(tensor.data) + row * tensor.bytes;
  return values_of(tensor);
}

Json find_normalize(const Json& part) {
  for (const Json& op : part["transform"].items()) {
    if (op["op"] == "Normalize") return op;
  }
  return Json::object({{"mean", 0.0}, {"std", 1 / 255.0}});
}

Picture draw_image(const Tensor& images, bool channels_last, int64_t row, const Json& normalize) {
  const std::span<const int64_t> sides = images.dimensions().subspan(channels_last ? 1 : 2);
  Picture picture(static_cast<int>(sides[1]), static_cast<int>(sides[0]));
  const std::vector<double> values = row_values(images, row);
  const std::dextents<size_t, 3> shape(3, sides[0], sides[1]);
  const auto strides = channels_last ? std::array<int64_t, 3>{1, 3 * sides[1], 3}
                                     : std::array<int64_t, 3>{sides[0] * sides[1], sides[1], 1};
  const std::mdspan image(values.data(), std::layout_stride::mapping(shape, strides));
  const std::vector<Json> means = normalize["mean"].items();
  const std::vector<Json> deviations = normalize["std"].items();
  for (size_t channel = 0; channel < 3; ++channel) {
    const double mean = means[channel % means.size()].number();
    const double deviation = deviations[channel % deviations.size()].number();
    for (int y = 0; y < picture.height(); ++y) {
      for (int x = 0; x < picture.width(); ++x) {
        picture.at(x, y)[channel] = to_level(image[channel, y, x] * deviation + mean);
      }
    }
  }
  return picture;
}

// Class 0 is dark, what is ignored is white, and the golden ratio keeps other classes' hues apart.
Picture overlay(Picture picture, const std::vector<double>& mask, double ignored) {
  for (size_t pixel = 0; pixel < mask.size(); ++pixel) {
    Rgb& color = picture.at(pixel % picture.width(), pixel / picture.width());
    const Rgb paint = mask[pixel] == ignored ? Rgb{255, 255, 255}
                      : mask[pixel] == 0     ? Rgb{}
                                             : hue((mask[pixel] - 1) * std::numbers::phi);
    const int grey = (color[0] + color[1] + color[2]) / 3;
    for (size_t channel = 0; channel < 3; ++channel) {
      color[channel] = (3 * paint[channel] + 2 * grey) / 5;
    }
  }
  return picture;
}

// `coords` has rows of the sample's number, x, y and z. Both views share one scale, and the colour
// shows z.
std::vector<Picture> draw_cloud(const std::vector<double>& coords, int64_t row) {
  using Point = std::array<double, 3>;
  std::vector<Point> points;
  Point low{INFINITY, INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY, -INFINITY};
  for (size_t at = 0; at < coords.size(); at += 4) {
    const Point point{coords[at + 1], coords[at + 2], coords[at + 3]};
    if (coords[at] != static_cast<double>(row) || !std::isfinite(point[0] + point[1] + point[2])) {
      continue;
    }
    points.push_back(point);
    for (size_t axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  const double extent = std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2], 1e-30});
  std::ranges::sort(points, {}, [](const Point& point) { return point[2]; });
  std::vector<Picture> views(2, Picture(kTileSide, kTileSide));
  for (const Point& point : points) {
    const auto pixel = [&](size_t axis) {
      const double from_centre = (point[axis] - (low[axis] + high[axis]) / 2) / extent;
      return static_cast<int>((0.5 + 0.96 * from_centre) * kTileSide);
    };
    const Rgb color = hue(0.58 * (high[2] - point[2]) / std::max(high[2] - low[2], 1e-30));
    views[0].at(pixel(0), kTileSide - 1 - pixel(1)) = color;
    views[1].at(pixel(0), kTileSide - 1 - pixel(2)) = color;
  }
  return views;
}

}  // namespace

std::vector<Picture> draw_tiles(const Batch& batch, int64_t row, const Json& part) {
  const std::vector<Tensor> tensors = batch.tensors();
  if (const auto coords = find_kind(batch, "points")) {
    return draw_cloud(values_of(tensors[*coords]), row);
  }
  const auto images = find_kind(batch, "image");
  if (!images) fail("a {} has neither images nor points to draw", part["dataset"].text());
  const Picture image = draw_image(tensors[*images], batch.meaning(*images).channels_last != 0, row,
                                   find_normalize(part));
  std::vector<Picture> tiles{image.fitted(kTileSide)};
  if (const auto masks = find_kind(batch, "mask")) {
    const Json ignored = part["ignore_index"];
    tiles.push_back(overlay(image, row_values(tensors[*masks], row),
                            ignored.is_null() ? kDefaultIgnoreIndex : ignored.number())
                        .fitted(kTileSide));
  }
  return tiles;
}

}  // namespace loaderd::cli
