#include "tiles.hpp"

#include <algorithm>
#include <cmath>
#include <mdspan>
#include <numbers>
#include <ranges>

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

Tensor row_of(Tensor tensor, int64_t row) {
  tensor.bytes /= tensor.dimensions()[0];
  tensor.data = static_cast<char*>(tensor.data) + row * tensor.bytes;
  ++tensor.shape;
  --tensor.rank;
  return tensor;
}

std::vector<Tensor> all_of_kind(const Batch& batch, std::string_view kind) {
  std::vector<Tensor> found;
  for (const auto [number, tensor] : std::views::enumerate(batch.tensors())) {
    if (batch.meaning(number).kind == kind) found.push_back(tensor);
  }
  return found;
}

// Null if there is none.
Json find_normalize(const Json& transform, size_t view) {
  for (const Json& op : transform.items()) {
    const Json found =
        op["op"] == "Views" ? find_normalize(op["views"].items().at(view), view) : op;
    if (found["op"] == "Normalize") return found;
  }
  return {};
}

Picture draw_image(const Tensor& tensor, Json normalize) {
  const bool channels_last = normalize["channels_last"].is_true();
  if (normalize.is_null()) normalize = Json::object({{"mean", 0.0}, {"std", 1 / 255.0}});
  const std::span<const int64_t> sides = tensor.dimensions().subspan(channels_last ? 0 : 1);
  const int64_t channels = tensor.dimensions()[channels_last ? 2 : 0];
  Picture picture(static_cast<int>(sides[1]), static_cast<int>(sides[0]));
  const std::vector<double> values = values_of(tensor);
  const std::dextents<size_t, 3> shape(channels, sides[0], sides[1]);
  const auto strides = channels_last ? std::array<int64_t, 3>{1, channels * sides[1], channels}
                                     : std::array<int64_t, 3>{sides[0] * sides[1], sides[1], 1};
  const std::mdspan image(values.data(), std::layout_stride::mapping(shape, strides));
  const std::vector<Json> means = normalize["mean"].items();
  const std::vector<Json> deviations = normalize["std"].items();
  for (size_t channel = 0; channel < 3; ++channel) {
    const double mean = means[channel % means.size()].number();
    const double deviation = deviations[channel % deviations.size()].number();
    for (int y = 0; y < picture.height(); ++y) {
      for (int x = 0; x < picture.width(); ++x) {
        picture.at(x, y)[channel] = to_level(image[channel % channels, y, x] * deviation + mean);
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

// Each pixel gets the number, from 1, of the last object that covers it.
std::vector<double> flatten_masks(const Tensor& masks, size_t pixels) {
  std::vector<double> numbers(pixels);
  const auto* covered = static_cast<const uint8_t*>(masks.data);
  for (int64_t object = 1; object <= masks.dimensions()[0]; ++object) {
    for (double& number : numbers) number = *covered++ != 0 ? static_cast<double>(object) : number;
  }
  return numbers;
}

// Boxes and keypoints go on the image, and masks beside it. An object has one colour in both.
std::vector<Picture> draw_objects(const Batch& batch, int64_t row, const Picture& image) {
  std::vector<Picture> tiles{image.fitted(kTileSide)};
  Picture& tile = tiles.front();
  const double scale = 1.0 * tile.width() / image.width();
  const auto fill = [&](double left, double top, double right, double bottom, size_t object) {
    const auto pixel = [&](double place, int length) {
      return std::clamp(static_cast<int>(place * scale), 0, length - 1);
    };
    for (int y = pixel(top, tile.height()); y <= pixel(bottom, tile.height()); ++y) {
      for (int x = pixel(left, tile.width()); x <= pixel(right, tile.width()); ++x) {
        tile.at(x, y) = hue(object * std::numbers::phi);
      }
    }
  };
  const std::vector<double> boxes = values_of(all_of_kind(batch, "boxes")[row]);
  for (size_t object = 0; object < boxes.size() / 4; ++object) {
    const double* box = &boxes[4 * object];
    for (const double x : {box[0], box[2]}) fill(x, box[1], x, box[3], object);
    for (const double y : {box[1], box[3]}) fill(box[0], y, box[2], y, object);
  }
  if (const std::vector<Tensor> all = all_of_kind(batch, "keypoints"); !all.empty()) {
    const std::vector<double> points = values_of(all[row]);
    for (size_t at = 0; at < points.size(); at += 3) {
      if (points[at + 2] == 0) continue;
      const double reach = 1 / scale;
      fill(points[at] - reach, points[at + 1] - reach, points[at] + reach, points[at + 1] + reach,
           at / 3 / all[row].dimensions()[1]);
    }
  }
  if (const std::vector<Tensor> all = all_of_kind(batch, "mask"); !all.empty()) {
    const size_t pixels = static_cast<size_t>(image.width()) * image.height();
    tiles.push_back(overlay(image, flatten_masks(all[row], pixels), -1).fitted(kTileSide));
  }
  return tiles;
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
  const std::vector<Tensor> images = all_of_kind(batch, "image");
  if (images.empty()) fail("a {} has neither images nor points to draw", part["dataset"].text());
  const bool by_sample = images.front().rank == 3;
  const auto draw_view = [&](size_t view) {
    return draw_image(by_sample ? images[row] : row_of(images[view], row),
                      find_normalize(part["transform"], view));
  };
  const Picture image = draw_view(0);
  if (find_kind(batch, "boxes")) return draw_objects(batch, row, image);
  std::vector<Picture> tiles{image.fitted(kTileSide)};
  while (tiles.size() < images.size()) tiles.push_back(draw_view(tiles.size()).fitted(kTileSide));
  if (const auto masks = find_kind(batch, "mask")) {
    const Json ignored = part["ignore_index"];
    tiles.push_back(overlay(image, values_of(row_of(tensors[*masks], row)),
                            ignored.is_null() ? kDefaultIgnoreIndex : ignored.number())
                        .fitted(kTileSide));
  }
  return tiles;
}

}  // namespace loaderd::cli
