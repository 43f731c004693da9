#include "loader/datasets/containers.hpp"

#include <algorithm>

#include "loader/datasets/transformed.hpp"
#include "loader/image/image_transform.hpp"
#include "loader/points/point_transform.hpp"
#include "loader/sources/shards/shard_index.hpp"
#include "loader/sources/shards/shard_source.hpp"

namespace loaderd {
namespace {

using shards::FormatKind;
using shards::WantedPart;

std::vector<WantedPart> read_wanted(const Value& arguments) {
  if (!arguments.has("image")) return {{"image", FieldKind::image, arguments}};
  const bool has_points = !arguments["points"].is_null();
  const bool has_mask = !arguments["mask"].is_null();
  const auto refuse = [&](std::initializer_list<const char*> names, const char* reason) {
    for (const char* name : names) {
      if (arguments.is_defaulted(name) || arguments[name].is_null()) continue;
      fail(ErrorKind::argument, "{}: `{}` {}", arguments["dataset"].text(), name, reason);
    }
  };
  if (!has_mask) refuse({"ignore_index", "remap"}, "is for masks; name them with `mask`");
  if (has_points) {
    refuse({"image", "mask"}, "cannot be given with `points`; a sample holds one or the other");
    refuse({"exif", "load_truncated", "mode"}, "is for images, not for `points`");
    return {{"points", FieldKind::points, arguments["points"]}};
  }
  refuse({"columns"}, "is for point clouds; name them with `points`");
  std::vector<WantedPart> wanted{{"image", FieldKind::image, arguments["image"]}};
  if (has_mask) wanted.push_back({"mask", FieldKind::mask, arguments["mask"]});
  return wanted;
}

std::unique_ptr<shards::Format> make_format(const Value& arguments,
                                            std::span<const WantedPart> wanted) {
  const auto& formats = Registry<FormatKind>::registered().all();
  return formats.at(arguments["dataset"].text()).make(arguments, wanted);
}

void build_container_index(const Value& arguments, IndexWriter& index) {
  const std::vector<WantedPart> wanted = read_wanted(arguments);
  std::vector<Field> parts;
  parts.reserve(wanted.size());
  for (const WantedPart& part : wanted) parts.push_back({part.argument, part.kind});
  make_transform(arguments, parts);  // a wrong op should not wait for the end of a long scan
  shards::build_shard_index(arguments, *make_format(arguments, wanted), index);
}

std::unique_ptr<Dataset> open_container(const Value& arguments, IndexReader& index) {
  const std::vector<WantedPart> wanted = read_wanted(arguments);
  return transformed(open_shard_source(index, make_format(arguments, wanted), wanted), arguments);
}

Parameters parameters_of(const FormatKind& format) {
  Parameters all{{"paths", Takes::paths}, kTransformParameter};
  // The first is the key that names the kind.
  all.append_range(std::span(format.parameters).subspan(1));
  all.append_range(
      Parameters{kExifParameter, kTruncatedParameter, {"allow_empty", Takes::boolean, "false"}});
  if (std::ranges::contains(all, std::string_view("image"), &Parameter::name)) {
    all.append_range(Parameters{{"mask", Takes::text, "null"},
                                kIgnoreIndexParameter,
                                kRemapParameter,
                                {"points", Takes::text, "null"},
                                kColumnsParameter});
  }
  all.push_back(kModeParameter);
  return all;
}

}  // namespace

Registry<DatasetKind> with_containers(Registry<DatasetKind> kinds) {
  for (const auto& [name, format] : Registry<FormatKind>::registered().all()) {
    kinds.add({name, format.summary, parameters_of(format), build_container_index, open_container});
  }
  return kinds;
}

}  // namespace loaderd
