#pragma once

#include "loader/points/cloud.hpp"
#include "loader/transform/op_list.hpp"

namespace loaderd::points {

class PointOpBuilder;

class PointOp : public Op {
 public:
  using State = Cloud;
  using Builder = PointOpBuilder;

  virtual void apply(Draw& draw, Cloud& cloud) const = 0;
  // Whether the points that it leaves are voxels' whole coordinates.
  virtual bool makes_voxels() const { return false; }
};

class PointOpBuilder final : public OpBuilder {
 public:
  static constexpr std::string_view kModality = "point clouds";

  PointOpBuilder() : OpBuilder(kModality) {}

 private:
  void admit(const std::string& name, const Op& op, const Value&) override {
    if (has_voxels_) fail(ErrorKind::argument, "{} cannot follow Voxelize", name);
    has_voxels_ = static_cast<const PointOp&>(op).makes_voxels();
  }

  bool has_voxels_ = false;
};

}  // namespace loaderd::points
