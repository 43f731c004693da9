#include <algorithm>
#include <cfloat>
#include <numbers>

#include "loader/base/hash.hpp"
#include "loader/points/point_op.hpp"
#include "rng/distributions.hpp"
#include "rng/portable_math.hpp"

// The ops that move points. Features stay as they are.
namespace loaderd::points {
namespace {

constexpr double kFullTurn = 360;

class RandomRotate final : public PointOp {
 public:
  explicit RandomRotate(const Value& arguments)
      : axis_(arguments["axis"].choice({"x", "y", "z"})),
        degrees_(arguments["degrees"].range_about_zero(kFullTurn)) {}

  void apply(Draw& draw, Cloud& cloud) const override {
    const double degrees = draw.random.uniform(degrees_.first, degrees_.second);
    draw.note("degrees", degrees);
    const double radians = degrees * (2 * std::numbers::pi / kFullTurn);
    const double sine = portable::sin(radians);
    const double cosine = portable::cos(radians);
    const size_t first = (axis_ + 1) % kAxes;
    const size_t second = (axis_ + 2) % kAxes;
    for (Point& point : cloud.points) {
      const double along = point[first];
      point[first] = cosine * along - sine * point[second];
      point[second] = sine * along + cosine * point[second];
    }
  }

 private:
  size_t axis_;
  std::pair<double, double> degrees_;
};

class RandomScale final : public PointOp {
 public:
  explicit RandomScale(const Value& arguments)
      : scale_(arguments["scale"].range(FLT_MIN, FLT_MAX)) {}

  void apply(Draw& draw, Cloud& cloud) const override {
    const double scale = draw.random.uniform(scale_.first, scale_.second);
    draw.note("scale", scale);
    for (Point& point : cloud.points) {
      for (double& coordinate : point) coordinate *= scale;
    }
  }

 private:
  std::pair<double, double> scale_;
};

class RandomJitter final : public PointOp {
 public:
  explicit RandomJitter(const Value& arguments)
      : sigma_(arguments["sigma"].number(0, FLT_MAX)),
        clip_(arguments["clip"].is_null() ? DBL_MAX : arguments["clip"].number(0)) {}

  // A point's noise is keyed by where it is, so the order of the points changes nothing.
  void apply(Draw& draw, Cloud& cloud) const override {
    const uint64_t noise_key = draw.random.bits();
    draw.note("noise", to_hex(noise_key));
    for (Point& point : cloud.points) {
      const uint64_t place = Hash().add(bytes_of(std::span<double>(point))).value();
      rng::Stream noise({.index = place}, noise_key);
      const auto [x, y] = rng::normal_pair(noise);
      const Point normal{x, y, rng::normal_pair(noise)[0]};
      for (size_t axis = 0; axis < kAxes; ++axis) {
        point[axis] += std::clamp(sigma_ * normal[axis], -clip_, clip_);
      }
    }
  }

 private:
  double sigma_;
  double clip_;
};

const OpRegistration rotate(
    {"RandomRotate",
     "Turns a point cloud about an axis, by up to `degrees` either "
     "way or by an angle in that range.",
     {{"degrees", Takes::numbers, "180"}, {"axis", Takes::text, R"("z")"}, kSeedParameter},
     kMakeOp<RandomRotate>});
const OpRegistration scale({"RandomScale",
                            "Multiplies a point cloud's coordinates by one factor in `scale`.",
                            {{"scale", Takes::numbers, "[0.95, 1.05]"}, kSeedParameter},
                            kMakeOp<RandomScale>});
const OpRegistration jitter(
    {"RandomJitter",
     "Adds normal noise of deviation `sigma`, and at most `clip`, to each point's coordinates.",
     {{"sigma", Takes::number, "0.01"}, {"clip", Takes::number, "null"}, kSeedParameter},
     kMakeOp<RandomJitter>});

}  // namespace
}  // namespace loaderd::points
