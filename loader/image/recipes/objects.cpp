#include "loader/image/recipes/objects.hpp"

#include <algorithm>

namespace loaderd {
namespace {

// Where a step takes each place.
struct Motion {
  Size before;

  static Affine shift(double right, double down) { return {{1, 0, right}, {0, 1, down}}; }

  Affine operator()(const CropStep& crop) const { return shift(-crop.box.left, -crop.box.top); }
  Affine operator()(const PadStep& pad) const { return shift(pad.margins.left, pad.margins.top); }
  Affine operator()(const ResizeStep& resize) const {
    return {{static_cast<double>(resize.size.width) / before.width, 0, 0},
            {0, static_cast<double>(resize.size.height) / before.height, 0}};
  }
  Affine operator()(const FlipStep& flip) const {
    Affine motion;
    if (flip.horizontal) motion.x = {-1, 0, static_cast<double>(before.width)};
    if (flip.vertical) motion.y = {0, -1, static_cast<double>(before.height)};
    return motion;
  }
  Affine operator()(const AffineStep& step) const {
    Affine motion = step.affine.inverse();
    if (!step.expands) return motion;
    for (AffineRow* row : {&motion.x, &motion.y}) {
      row->offset =
          -std::min(0.0, row->per_x * before.width) - std::min(0.0, row->per_y * before.height);
    }
    return motion;
  }
  Affine operator()(const EditStep&) const { return {}; }
};

void move_box(ImageObject& object, const Affine& motion, Size image) {
  const std::array corners{motion.at(object.low), motion.at({object.high.x, object.low.y}),
                           motion.at(object.high), motion.at({object.low.x, object.high.y})};
  const auto [left, right] = std::ranges::minmax(corners, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
  const auto inside = [&](double x, double y) {
    return Point{std::clamp<double>(x, 0, image.width), std::clamp<double>(y, 0, image.height)};
  };
  object.low = inside(left.x, top.y);
  object.high = inside(right.x, bottom.y);
}

}  // namespace

void Objects::follow(const PixelStep& step, Size before, Size after) {
  if (all.empty()) return;
  const Affine motion = std::visit(Motion{before}, step);
  const auto* flip = std::get_if<FlipStep>(&step);
  const bool may_hide =
      std::holds_alternative<CropStep>(step) || std::holds_alternative<AffineStep>(step);
  for (ImageObject& object : all) {
    move_box(object, motion, after);
    for (auto& [place, visibility, is_labelled] : object.keypoints) {
      place = motion.at(place);
      if (flip != nullptr) {
        // A flip takes a keypoint for the number of a pixel, and not for its corner.
        place = {place.x - (flip->horizontal ? 1 : 0), place.y - (flip->vertical ? 1 : 0)};
      } else if (may_hide && !(place.x > -1 && place.y > -1 && place.x < after.width &&
                               place.y < after.height)) {
        visibility = 0;
      }
    }
    if (flip == nullptr || flip->horizontal == flip->vertical) continue;
    for (size_t point = 0; point < mirrored.size(); ++point) {
      if (mirrored[point] > point)
        std::swap(object.keypoints[point], object.keypoints[mirrored[point]]);
    }
  }
}

}  // namespace loaderd
