#include <algorithm>
#include <cmath>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

using Range = std::pair<double, double>;

constexpr double kMaxDegrees = 1e6;
constexpr double kMaxShearDegrees = 89.9;
constexpr double kMaxScale = 1e4;

// One number stands for that much either way.
std::optional<Point> read_point(const Value& given, double least, double most) {
  if (given.is_null()) return std::nullopt;
  const std::vector<Value> both = given.list();
  if (both.size() != 2) given.reject("two numbers");
  return Point{both[0].number(least, most), both[1].number(least, most)};
}

double draw_from(Range range, rng::Stream& random) {
  return static_cast<float>(random.uniform(range.first, range.second));
}

class WarpOp : public ImageOp {
 protected:
  explicit WarpOp(const Value& arguments)
      : filter_(read_interpolation(arguments)), fill_(read_fill(arguments["fill"])) {}
  void warp(Recipe& recipe, const Affine& affine, Size size, bool expands = false) const {
    recipe.transform({affine, size, filter_, fill_, expands});
  }

 private:
  Filter filter_;
  Rgb fill_;
};

class RandomRotation final : public WarpOp {
 public:
  explicit RandomRotation(const Value& arguments)
      : WarpOp(arguments),
        degrees_(arguments["degrees"].range_about_zero(kMaxDegrees)),
        expands_(arguments["expand"].boolean()),
        center_(read_point(arguments["center"], -kMaxSide, kMaxSide)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const double angle = draw_from(degrees_, draw.random);
    draw.note("angle", angle);
    Affine affine = Affine::rotation(angle, recipe.size(), center_);
    const Size size = expands_ ? affine.expand(recipe.size()) : recipe.size();
    warp(recipe, affine, size, expands_);
  }

  std::optional<Size> result_size(std::optional<Size> input) const override {
    return expands_ ? std::nullopt : input;
  }

 private:
  Range degrees_;
  bool expands_;
  std::optional<Point> center_;
};

class RandomAffine final : public WarpOp {
 public:
  explicit RandomAffine(const Value& arguments)
      : WarpOp(arguments),
        degrees_(arguments["degrees"].range_about_zero(kMaxDegrees)),
        reach_(read_point(arguments["translate"], 0, 1).value_or(Point())),
        center_(read_point(arguments["center"], -kMaxSide, kMaxSide)) {
    if (!arguments["scale"].is_null()) scale_ = arguments["scale"].range(1 / kMaxScale, kMaxScale);
    const Value shear = arguments["shear"];
    if (shear.one_or_many().size() == 4) {
      const auto limit = [&](size_t at) {
        return shear.list()[at].number(-kMaxShearDegrees, kMaxShearDegrees);
      };
      shear_x_ = {limit(0), limit(1)};
      shear_y_ = {limit(2), limit(3)};
    } else if (!shear.is_null()) {
      shear_x_ = shear.range_about_zero(kMaxShearDegrees);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const auto [width, height] = recipe.size();
    const auto shift = [&](double reach) {
      return round_half_even(draw.random.uniform(-reach, reach));
    };
    const int right = shift(reach_.x * width);
    const int down = shift(reach_.y * height);
    const Pose pose{draw_from(degrees_, draw.random),
                    {static_cast<double>(right), static_cast<double>(down)},
                    draw_from(scale_, draw.random),
                    {draw_from(shear_x_, draw.random), draw_from(shear_y_, draw.random)}};
    draw.note("angle", pose.angle);
    draw.note("translate", std::vector{right, down});
    draw.note("scale", pose.scale);
    draw.note("shear", std::vector{pose.shear.x, pose.shear.y});
    warp(recipe, Affine::of(pose, center_.value_or(Point{width / 2.0, height / 2.0})),
         recipe.size());
  }

 private:
  Range degrees_;
  Point reach_;  // in shares of the sides
  std::optional<Point> center_;
  Range scale_{1, 1};
  Range shear_x_;
  Range shear_y_;
};

class RandomPerspective final : public WarpOp {
 public:
  explicit RandomPerspective(const Value& arguments)
      : WarpOp(arguments),
        distortion_(arguments["distortion_scale"].number(0, 1)),
        probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size size = recipe.size();
    const auto inward = [&](int length, bool from_end) -> double {
      const auto distance =
          static_cast<int>(draw.random.below(round_down(distortion_ * (length >> 1)) + 1));
      return from_end ? length - 1 - distance : distance;
    };
    std::array<Point, 4> corners;
    for (size_t at = 0; at < corners.size(); ++at) {
      corners[at] = {inward(size.width, at == 1 || at == 2), inward(size.height, at >= 2)};
    }
    const Affine affine = Affine::perspective(size, corners);
    const std::vector all{affine.x.per_x,       affine.x.per_y,      affine.x.offset,
                          affine.y.per_x,       affine.y.per_y,      affine.y.offset,
                          affine.divisor.per_x, affine.divisor.per_y};
    // Three corners in a line have no perspective.
    const bool applied = draw.random.chance(probability_) &&
                         std::ranges::all_of(all, [](double each) { return std::isfinite(each); });
    draw.note("applied", applied);
    if (!applied) return;
    std::vector<std::vector<double>> places;
    places.reserve(corners.size());
    for (const Point corner : corners) places.push_back({corner.x, corner.y});
    draw.note("endpoints", places);
    draw.note("coefficients", all);
    warp(recipe, affine, size);
  }

 private:
  double distortion_;
  double probability_;
};

constexpr Parameter kNearest{"interpolation", Takes::filter, R"("nearest")"};
constexpr Parameter kCenter{"center", Takes::numbers, "null"};

const OpRegistration rotation({"RandomRotation",
                               "Turns counter-clockwise by a random angle within `degrees`.",
                               {{"degrees", Takes::numbers},
                                kNearest,
                                {"expand", Takes::boolean, "false"},
                                kCenter,
                                kFillParameter,
                                kSeedParameter},
                               kMakeOp<RandomRotation>});
const OpRegistration affine({"RandomAffine",
                             "Turns, shifts, scales and shears by random amounts.",
                             {{"degrees", Takes::numbers},
                              {"translate", Takes::numbers, "null"},
                              {"scale", Takes::numbers, "null"},
                              {"shear", Takes::numbers, "null"},
                              kNearest,
                              kFillParameter,
                              kCenter,
                              kSeedParameter},
                             kMakeOp<RandomAffine>});
const OpRegistration perspective(
    {"RandomPerspective",
     "With probability `p`, moves each corner inward by a random amount.",
     {{"distortion_scale", Takes::number, "0.5"},
      {"p", Takes::number, "0.5"},
      kFilterParameter,
      kFillParameter,
      kSeedParameter},
     kMakeOp<RandomPerspective>});

}  // namespace
}  // namespace loaderd
