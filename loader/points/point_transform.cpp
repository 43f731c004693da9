#include "loader/points/point_transform.hpp"

#include <algorithm>

#include "loader/base/text.hpp"
#include "loader/points/cloud_file.hpp"
#include "loader/points/point_op.hpp"
#include "loader/sample/npy_header.hpp"

namespace loaderd::points {
namespace {

enum FieldNumber : size_t { kCoordsField, kFeaturesField };

constexpr size_t kKittiColumns = 4;
constexpr size_t kNuScenesColumns = 5;

template <class T>
void write_coordinates(std::span<const Point> points, void* place) {
  auto* target = static_cast<T*>(place);
  for (const Point& point : points) {
    for (const double coordinate : point) *target++ = static_cast<T>(coordinate);
  }
}

class PointTransform final : public Transform {
 public:
  explicit PointTransform(const Value& arguments) {
    if (!arguments["columns"].is_null())
      columns_ = arguments["columns"].integer(kAxes, kMaxColumns);
    PointOpBuilder builder;
    if (!arguments["transform"].is_null()) ops_ = {arguments["transform"], builder};
    fingerprint_ = builder.fingerprint().add(columns_.value_or(0)).value();
  }

  std::vector<Field> fields(size_t op_count) const override {
    const DType coordinate = has_voxels(op_count) ? kInt32 : kFloat32;
    return {{"coords", FieldKind::points, coordinate, std::nullopt, Join::numbered_rows},
            {"features", FieldKind::array, kFloat32, std::nullopt, Join::rows}};
  }

  void apply(const Key& key, std::span<const Part> parts, SampleWriter& writer,
             Workspace& workspace, const Trace* given) const override {
    auto& cloud = workspace.get<Cloud>();
    const Trace trace = given == nullptr ? Trace() : *given;
    workspace.clock.enter(Stage::decode);
    read(parts.front(), cloud);
    workspace.clock.enter(Stage::transform);
    ops_.run(key, cloud, trace);
    const int64_t count = std::ssize(cloud.points);
    (has_voxels(trace.op_count)
         ? write_coordinates<int32_t>
         : write_coordinates<float>)(cloud.points, writer.place(kCoordsField, {count, kAxes}));
    void* features =
        writer.place(kFeaturesField, {count, static_cast<int64_t>(cloud.feature_count)});
    std::ranges::copy(cloud.features, static_cast<float*>(features));
  }

  Fingerprints fingerprints(Hash data) const override { return {data.value(), fingerprint_}; }

 private:
  bool has_voxels(size_t op_count) const {
    return std::ranges::any_of(ops_.first(op_count), &PointOp::makes_voxels);
  }

  // Any bytes would pass for raw values, so the name or the user has to say that they are.
  void read(const Part& part, Cloud& cloud) const {
    if (has_extension(part.name, {".npy"}) || NpyFile::begins(part.bytes)) {
      return read_npy(part.bytes, cloud);
    }
    if (!columns_ && !has_extension("." + part.name, {".bin"})) {
      fail(ErrorKind::data,
           "its points under {} are not a .npy file; save them as one, or pass `columns` if they "
           "are nothing but float32 values",
           in_quotes(part.name));
    }
    const size_t usual =
        has_extension("." + part.name, {".pcd.bin"}) ? kNuScenesColumns : kKittiColumns;
    read_bin(part.bytes, columns_.value_or(usual), cloud);
  }

  std::optional<size_t> columns_;
  OpList<PointOp> ops_;
  uint64_t fingerprint_;
};

}  // namespace
}  // namespace loaderd::points

std::unique_ptr<loaderd::Transform> loaderd::make_point_transform(const Value& arguments) {
  return std::make_unique<points::PointTransform>(arguments);
}
