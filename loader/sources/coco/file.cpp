#include "loader/sources/coco/file.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "loader/base/error.hpp"
#include "loader/base/interruption.hpp"
#include "loader/base/text.hpp"
#include "loader/base/value.hpp"

namespace loaderd::coco {
namespace {

using nlohmann::json;

constexpr double kMaxCoordinate = 1 << 20;

const json& member(const json& entry, const char* key) {
  if (!entry.contains(key)) fail(ErrorKind::data, "it has no `{}`", key);
  return entry[key];
}

std::string shown(const json& value) {
  return in_quotes(value.is_string() ? value.get<std::string>() : value.dump());
}

int64_t whole_number(const json& entry, const char* key) {
  const json& value = member(entry, key);
  const auto number =
      parse_whole_number(value.is_string() ? value.get<std::string>() : value.dump());
  if (!number) fail(ErrorKind::data, "its `{}` must be a whole number, not {}", key, shown(value));
  return *number;
}

std::vector<double> coordinates(const json& list, const char* key, size_t multiple) {
  if (!list.is_array() || list.size() % multiple != 0) {
    fail(ErrorKind::data, "its `{}` must be a list of numbers, {} at a time, not {}", key, multiple,
         shown(list));
  }
  std::vector<double> values;
  for (const json& value : list) {
    if (!value.is_number() || std::abs(values.emplace_back(value.get<double>())) > kMaxCoordinate) {
      fail(ErrorKind::data, "its `{}` has {}, which is no coordinate", key, shown(value));
    }
  }
  return values;
}

// Five bits a character, the lowest first. From the fourth on, a run is given by how much longer it
// is than the one two before.
std::vector<int64_t> unpack_runs(std::string_view text) {
  constexpr int kContinues = 0x20;
  constexpr int kIsNegative = 0x10;
  std::vector<int64_t> runs;
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int bits = letter - '0';
    if (bits < 0 || bits >= 2 * kContinues || shift > 30)
      fail(ErrorKind::data, "its `counts` are not COCO's packed runs");
    value |= int64_t{bits % kContinues} << shift;
    shift += 5;
    if (bits >= kContinues) continue;
    if (bits >= kIsNegative) value -= int64_t{1} << shift;
    runs.push_back(value + (runs.size() > 2 ? runs[runs.size() - 2] : 0));
    value = shift = 0;
  }
  return runs;
}

void read_runs(const json& given, Annotation& annotation) {
  const json& counts = member(given, "counts");
  const auto runs = counts.is_string() ? unpack_runs(counts.get<std::string>())
                                       : counts.get<std::vector<int64_t>>();
  annotation.run_size = member(given, "size").get<std::array<int64_t, 2>>();
  annotation.outlines = {StoredObjects::kRuns, static_cast<int32_t>(runs.size())};
  int64_t total = 0;
  for (const int64_t run : runs) {
    if (run < 0 || run > INT32_MAX) fail(ErrorKind::data, "its `counts` have a run of {}", run);
    annotation.outlines.push_back(static_cast<int32_t>(run));
    total += run;
  }
  const auto [height, width] = annotation.run_size;
  if (height <= 0 || total % height != 0 || total / height != width) {
    fail(ErrorKind::data, "its `counts` add up to {}, and not to {}x{} pixels", total, width,
         height);
  }
}

void read_outlines(const json& given, Annotation& annotation) {
  annotation.has_segmentation = given.is_object();
  if (given.is_object()) return read_runs(given, annotation);
  for (const json& polygon : given) {
    const std::vector<double> values = coordinates(polygon, "segmentation", 2);
    annotation.has_segmentation |= values.size() >= 6;  // three corners
    annotation.outlines.append_range(
        std::array<int32_t, 2>{StoredObjects::kPolygon, static_cast<int32_t>(values.size())});
    for (const double value : values) {
      const double shifted = StoredObjects::kPolygonSteps * value + 0.5;
      annotation.outlines.push_back(static_cast<int32_t>(shifted));
    }
  }
}

// Takes each entry as the parser finishes it, so that the file's tree is never held whole.
class Reader {
 public:
  Reader(bool with_outlines, bool with_keypoints)
      : with_outlines_(with_outlines), with_keypoints_(with_keypoints) {}

  bool take(int depth, json::parse_event_t event, const json& parsed) {
    if (depth > kMaxJsonDepth)
      fail(ErrorKind::data, "it is nested more than {} deep", kMaxJsonDepth);
    if (depth == 1 && event == json::parse_event_t::key) {
      section_ = parsed.get<std::string>();
      place_ = 0;
    }
    if (depth != 2 || event != json::parse_event_t::object_end) return true;
    Interruption::check();
    try {
      if (section_ == "images") add_image(parsed);
      if (section_ == "annotations") add_annotation(parsed);
      if (section_ == "categories") add_category(parsed);
    } catch (const std::exception& error) {
      fail(ErrorKind::data, "{}: {}", name_of(parsed), error.what());
    }
    ++place_;
    return false;
  }

  File file;

 private:
  std::string name_of(const json& entry) const {
    return formatted("{}[{}]{}", section_, place_,
                     entry.contains("id") ? formatted(" (id {:.40})", entry["id"].dump()) : "");
  }

  void add_image(const json& entry) {
    const auto side = [&](const char* key) {
      const int64_t length = whole_number(entry, key);
      if (length < 1 || length > kMaxCoordinate)
        fail(ErrorKind::data, "its `{}` is {}", key, length);
      return static_cast<int32_t>(length);
    };
    Image image{member(entry, "file_name").get<std::string>(), side("width"), side("height")};
    std::ranges::replace(image.file, '\\', '/');
    if (!file.images.emplace(whole_number(entry, "id"), image).second)
      fail(ErrorKind::data, "an earlier image has the same id");
  }

  void add_category(const json& entry) {
    file.categories[whole_number(entry, "id")] = {
        entry.value("name", ""), entry.value("keypoints", std::vector<std::string>())};
  }

  void add_annotation(const json& entry) {
    if (entry.contains("segments_info")) {
      fail(ErrorKind::data,
           "it has `segments_info`, so this is a panoptic file; Coco reads the instances and "
           "person_keypoints files");
    }
    Annotation& annotation = file.annotations.emplace_back(name_of(entry));
    const std::vector<double> box = coordinates(member(entry, "bbox"), "bbox", 1);
    if (box.size() != 4 || box[2] < 0 || box[3] < 0) {
      fail(ErrorKind::data,
           "its `bbox` must be left, top, width and height, the last two not negative, but is {}",
           box);
    }
    std::ranges::copy(box, annotation.box.begin());
    annotation.image = whole_number(entry, "image_id");
    annotation.category = whole_number(entry, "category_id");
    const json crowd = entry.value("iscrowd", json());
    annotation.is_crowd = crowd == 1 || crowd == true || crowd == "1";
    if (with_outlines_ && entry.contains("segmentation"))
      read_outlines(entry["segmentation"], annotation);
    if (!with_keypoints_ || !entry.contains("keypoints")) return;
    const std::vector<double> values = coordinates(entry["keypoints"], "keypoints", 3);
    annotation.keypoints.resize(values.size() / 3);
    for (size_t at = 0; at < values.size(); ++at)
      annotation.keypoints[at / 3][at % 3] = static_cast<float>(values[at]);
  }

  bool with_outlines_;
  bool with_keypoints_;
  std::string section_;
  size_t place_ = 0;
};

}  // namespace

File File::parse(std::string_view text, bool with_outlines, bool with_keypoints) try {
  Reader reader(with_outlines, with_keypoints);
  const json rest =
      json::parse(text, [&](int depth, json::parse_event_t event, const json& parsed) {
        return reader.take(depth, event, parsed);
      });
  if (reader.file.images.empty()) {
    fail(ErrorKind::data, "it lists no `images`{}",
         rest.is_array() ? "; a list of results is not an annotation file" : "");
  }
  return std::move(reader.file);
} catch (const json::exception& error) {
  fail(ErrorKind::data, "it is not JSON: {:.300}", error.what());
}

}  // namespace loaderd::coco
