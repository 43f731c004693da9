// Any bytes, as a point cloud, give voxels that are sorted and all different, or a data Error.

#include <algorithm>
#include <cstdlib>

#include "loader/points/cloud_file.hpp"
#include "loader/points/point_op.hpp"
#include "tests/fuzz/support.hpp"

using namespace loaderd;
using namespace loaderd::points;

namespace {

void check_voxels(Cloud& cloud) {
  static const OpList<PointOp> voxelize = [] {
    PointOpBuilder builder;
    return OpList<PointOp>(Value::parse(R"({"op": "Voxelize", "size": 0.5})", ""), builder);
  }();
  voxelize.run(Key(), cloud);
  if (cloud.features.size() != cloud.points.size() * cloud.feature_count) std::abort();
  if (std::ranges::adjacent_find(cloud.points, std::greater_equal()) != cloud.points.end()) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Cloud cloud;
  testing::allow_data_error([&] {
    read_npy({data, size}, cloud);
    check_voxels(cloud);
  });
  testing::allow_data_error([&] {
    read_bin({data, size}, 4, cloud);
    check_voxels(cloud);
  });
  return 0;
}
