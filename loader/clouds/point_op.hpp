#pragma once

#include <memory>
#include <string>

#include "loader/clouds/cloud.hpp"
#include "loader/registry.hpp"
#include "loader/report.hpp"
#include "rng/stream.hpp"

namespace loaderd::clouds {

class PointOp {
 public:
  virtual ~PointOp() = default;
  // Notes what it draws in `explanation`, unless that is null.
  virtual void apply(Cloud& cloud, rng::Stream& random, Report* explanation) const = 0;
  // Whether the points that it leaves are voxels' whole coordinates.
  virtual bool makes_voxels() const { return false; }
};

// A registry apart from the images', so that each refuses the other's ops and lists its own.
struct PointOpKind {
  static constexpr const char* kKey = "op";

  std::string name;
  const char* summary;
  Parameters parameters;
  std::unique_ptr<PointOp> (*make)(const Value& arguments);
};
using PointOpRegistration = Registry<PointOpKind>::Registration;

template <class T>
std::unique_ptr<PointOp> make_point_op(const Value& arguments) {
  return std::make_unique<T>(arguments);
}

}  // namespace loaderd::clouds
