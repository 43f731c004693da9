#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "loader/base/decimal.hpp"
#include "loader/points/point_op.hpp"

namespace loaderd::points {
namespace {

// How a point's voxel and number are packed into an integer that sorts by x, then y, then z.
struct Packing {
  Voxel least{INT32_MAX, INT32_MAX, INT32_MAX};
  std::array<int, kAxes> bits{};
  int number_bits = 0;

  int total_bits() const { return bits[0] + bits[1] + bits[2] + number_bits; }
};

// Divides in the file's own precision, and so agrees with numpy.floor(points / size).
template <class Real>
Packing find_voxels(std::span<const Point> points, const Point& size, Voxel* voxels) {
  Packing packing{.number_bits = static_cast<int>(std::bit_width(points.size()))};
  Voxel most{INT32_MIN, INT32_MIN, INT32_MIN};
  for (size_t number = 0; number < points.size(); ++number) {
#pragma GCC unroll 3
    for (size_t axis = 0; axis < kAxes; ++axis) {
      const Real scaled = static_cast<Real>(points[number][axis]) / static_cast<Real>(size[axis]);
      if (!(std::abs(scaled) < Real{0x1p31})) [[unlikely]] {
        fail(ErrorKind::data, "point {} is too far out for int32 voxels of size {}", number,
             decimal(Real(size[axis])));
      }
      const auto truncated = static_cast<int32_t>(scaled);
      const int32_t voxel = truncated - (static_cast<Real>(truncated) > scaled ? 1 : 0);
      voxels[number][axis] = voxel;
      packing.least[axis] = std::min(packing.least[axis], voxel);
      most[axis] = std::max(most[axis], voxel);
    }
  }
  for (size_t axis = 0; axis < kAxes; ++axis) {
    packing.bits[axis] = std::bit_width(static_cast<uint32_t>(most[axis]) - packing.least[axis]);
  }
  return packing;
}

void sort_keys(std::span<uint64_t> keys) {
  hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
}
void sort_keys(std::span<__uint128_t> keys) { std::sort(keys.begin(), keys.end()); }

// The mean of `value_of` each key, with the same bits for any order of the keys. Adding and taking
// away a large number rounds each value to a grid, far finer than a float, on which sums are exact.
template <class SortKey, class ValueOf>
float mean(std::span<SortKey> keys, const ValueOf& value_of) {
  float largest = 0;
  for (const SortKey key : keys) largest = std::max(largest, std::abs(value_of(key)));
  const auto count = static_cast<double>(std::ssize(keys));
  const double large = 4 * count * largest;
  double sum = 0;
  for (const SortKey key : keys) sum += (value_of(key) + large) - large;
  return static_cast<float>(sum / count);
}

template <class SortKey>
void merge_points(const Voxel* voxels, const Packing& packing, Cloud& cloud) {
  const size_t count = cloud.points.size();
  const std::span keys(reinterpret_cast<SortKey*>(cloud.sort_keys.reserve(count * sizeof(SortKey))),
                       count);
  for (size_t number = 0; number < count; ++number) {
    SortKey key = 0;
#pragma GCC unroll 3
    for (size_t axis = 0; axis < kAxes; ++axis) {
      key = key << packing.bits[axis] |
            (static_cast<uint32_t>(voxels[number][axis]) - packing.least[axis]);
    }
    keys[number] = key << packing.number_bits | number;
  }
  sort_keys(keys);

  const size_t columns = cloud.feature_count;
  const SortKey number_mask = (SortKey{1} << packing.number_bits) - 1;
  cloud.spare_features.resize(cloud.features.size());
  const float* features = cloud.features.data();
  float* merged = cloud.spare_features.data();
  Point* point = cloud.points.data();
  for (size_t first = 0, end = 0; first < count; first = end) {
    end = first + 1;
    while (end < count && (keys[end] ^ keys[first]) <= number_mask) ++end;
    std::ranges::copy(voxels[keys[first] & number_mask], (point++)->begin());
    for (size_t column = 0; column < columns; ++column) {
      const auto value_of = [&](SortKey key) {
        return features[static_cast<size_t>(key & number_mask) * columns + column];
      };
      *merged++ = end - first == 1 ? value_of(keys[first])
                                   : mean(keys.subspan(first, end - first), value_of);
    }
  }
  cloud.points.resize(point - cloud.points.data());
  cloud.features.swap(cloud.spare_features);
  cloud.features.resize(cloud.points.size() * columns);
}

class Voxelize final : public PointOp {
 public:
  explicit Voxelize(const Value& arguments) {
    const std::vector<Value> sides = arguments["size"].one_or_many();
    if (sides.size() != 1 && sides.size() != kAxes)
      arguments["size"].reject("one number, or three");
    for (size_t axis = 0; axis < kAxes; ++axis) {
      const Value& side = sides[axis % sides.size()];
      size_[axis] = side.number();
      if (size_[axis] < FLT_MIN || size_[axis] > FLT_MAX) side.reject("a float32 above 0");
    }
  }

  void apply(Draw& draw, Cloud& cloud) const override {
    draw.note("points", uint64_t{cloud.points.size()});
    if (!cloud.points.empty()) {
      Voxel* voxels = cloud.voxels.reserve(cloud.points.size());
      const Packing packing = cloud.from_float32 ? find_voxels<float>(cloud.points, size_, voxels)
                                                 : find_voxels<double>(cloud.points, size_, voxels);
      const bool is_narrow = packing.total_bits() <= 64;
      (is_narrow ? merge_points<uint64_t> : merge_points<__uint128_t>)(voxels, packing, cloud);
    }
    draw.note("voxels", uint64_t{cloud.points.size()});
  }

  bool makes_voxels() const override { return true; }

 private:
  Point size_;
};

const OpRegistration registration(
    {"Voxelize",
     "Turns points into the voxels of side `size` that hold any, sorted, with their mean features.",
     {{"size", Takes::numbers}},
     kMakeOp<Voxelize>});

}  // namespace
}  // namespace loaderd::points
