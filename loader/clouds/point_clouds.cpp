#include <algorithm>

#include "loader/clouds/cloud_file.hpp"
#include "loader/clouds/point_op.hpp"
#include "loader/dataset.hpp"
#include "loader/hash.hpp"
#include "loader/ops/op_stream.hpp"
#include "loader/sources/class_folders.hpp"
#include "loader/sources/text.hpp"
#include "loader/workspace.hpp"

namespace loaderd::clouds {
namespace {

enum FieldNumber : size_t { kCoordsField, kFeaturesField, kLabelField };

constexpr size_t kKittiColumns = 4;
constexpr size_t kNuScenesColumns = 5;

template <class T>
void write_coordinates(std::span<const Point> points, void* place) {
  auto* target = static_cast<T*>(place);
  for (const Point& point : points) {
    for (const double coordinate : point) *target++ = static_cast<T>(coordinate);
  }
}

class PointClouds final : public Dataset {
 public:
  PointClouds(const Value& arguments, IndexReader& index) : files_(index) {
    if (!arguments["columns"].is_null())
      columns_ = arguments["columns"].integer(kAxes, kMaxColumns);
    if (arguments["transform"].is_null()) return;
    for (const Value& description : arguments["transform"].one_or_many()) add_op(description);
  }

  uint64_t length() const override { return files_.paths.size(); }
  std::string name(const Key& key) const override { return files_.paths.absolute(key.index); }
  void read_ahead(const Key& key, Workspace& workspace) const override {
    workspace.files.read_ahead(name(key));
  }
  std::vector<std::string> classes() const override { return files_.classes.to_vector(); }
  std::span<const int64_t> targets() const override { return files_.labels; }
  uint64_t fingerprint() const override { return files_.fingerprint(); }
  uint64_t pipeline_fingerprint() const override {
    return Hash(ops_hash_).add(columns_.value_or(0)).value();
  }

  std::vector<Field> fields() const override { return fields_after(ops_.size()); }
  std::vector<Field> fields_after(size_t op_count) const override {
    return {{"coords", has_voxels(op_count) ? kInt32 : kFloat32, std::nullopt, Join::numbered_rows},
            {"features", kFloat32, std::nullopt, Join::rows},
            {"label", kInt64, Shape{}}};
  }

  void produce(const Key& key, SampleWriter& writer, Workspace& workspace) const override {
    produce_plainly(key, ops_.size(), writer, workspace);
  }

  void produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                       Workspace& workspace) const override {
    const Cloud& cloud = make(key, op_count, workspace, nullptr);
    const int64_t count = std::ssize(cloud.points);
    (has_voxels(op_count)
         ? write_coordinates<int32_t>
         : write_coordinates<float>)(cloud.points, writer.place(kCoordsField, {count, kAxes}));
    void* features =
        writer.place(kFeaturesField, {count, static_cast<int64_t>(cloud.feature_count)});
    std::ranges::copy(cloud.features, static_cast<float*>(features));
    *static_cast<int64_t*>(writer.place(kLabelField, {})) = files_.labels[key.index];
  }

  std::vector<Report> explain(const Key& key, Workspace& workspace) const override {
    std::vector<Report> explanations;
    make(key, ops_.size(), workspace, &explanations);
    return explanations;
  }

 private:
  struct Entry {
    std::string name;
    std::unique_ptr<PointOp> op;
    uint64_t stream;
  };

  void add_op(const Value& description) {
    const auto [kind, arguments] = Registry<PointOpKind>::resolve(description);
    if (has_voxels(ops_.size())) fail(ErrorKind::argument, "{} cannot follow Voxelize", kind.name);
    const uint64_t occurrence = std::ranges::count(ops_, kind.name, &Entry::name);
    ops_.push_back({kind.name, kind.make(arguments), op_stream(kind.name, occurrence, arguments)});
    ops_hash_.add(arguments.canonical(kind.parameters));
  }

  bool has_voxels(size_t op_count) const {
    return !ops_.empty() && op_count >= ops_.size() && ops_.back().op->makes_voxels();
  }

  void read(const std::string& path, Workspace& workspace) const {
    workspace.clock.enter(Stage::read);
    const Bytes file = workspace.files.read_and_close(path, workspace.file);
    workspace.clock.enter(Stage::decode);
    if (has_extension(path, {".npy"})) return read_npy(file, workspace.cloud);
    const size_t usual = has_extension(path, {".pcd.bin"}) ? kNuScenesColumns : kKittiColumns;
    read_bin(file, columns_.value_or(usual), workspace.cloud);
  }

  const Cloud& make(const Key& key, size_t op_count, Workspace& workspace,
                    std::vector<Report>* explanations) const {
    read(name(key), workspace);
    workspace.clock.enter(Stage::transform);
    for (const Entry& entry : std::span(ops_).first(std::min(op_count, ops_.size()))) {
      Report* explanation =
          explanations == nullptr ? nullptr : &explanations->emplace_back().set("op", entry.name);
      rng::Stream random(key, entry.stream);
      entry.op->apply(workspace.cloud, random, explanation);
    }
    return workspace.cloud;
  }

  LabelledFiles files_;
  std::optional<size_t> columns_;
  std::vector<Entry> ops_;
  Hash ops_hash_;
};

constexpr const char* kNameRule = "only .npy and .bin files are taken";
bool is_cloud_name(std::string_view name) { return has_extension(name, {".npy", ".bin"}); }

void build_cloud_index(const Value& arguments, IndexWriter& index) {
  const std::string root = expand_home(arguments["root"].text());
  const Listing listing = list_folder(root);
  LabelledFiles::Builder list = list_class_folders(
      root, listing, choose_classes(arguments["classes"], root, listing), is_cloud_name, kNameRule);
  const auto loose = std::ranges::find_if(listing.files, is_cloud_name);
  if (loose != listing.files.end() && arguments["classes"].is_null()) {
    if (!list.labels.empty()) {
      fail(ErrorKind::data,
           "{} has point clouds both in folders and beside them, such as {}; pass the folders' "
           "names as `classes`, or classes=[\".\"] to load all as one class",
           root, *loose);
    }
    list = list_class_folders(root, listing, {kWholeRoot}, is_cloud_name, kNameRule);
  }
  if (list.labels.empty()) fail(ErrorKind::data, "{} has no .npy or .bin files", root);
  list.write(index);
}

const DatasetRegistration registration(
    {"PointClouds",
     "Point clouds in .npy or KITTI .bin files, in one folder a class or all in `root`.",
     {{"root"}, {"transform", "null"}, {"classes", "null"}, {"columns", "null"}},
     build_cloud_index,
     [](const Value& arguments, IndexReader& index) -> std::unique_ptr<Dataset> {
       return std::make_unique<PointClouds>(arguments, index);
     }});

}  // namespace
}  // namespace loaderd::clouds
