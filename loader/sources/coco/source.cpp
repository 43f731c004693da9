#include "loader/sources/coco/source.hpp"

#include <algorithm>
#include <ranges>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/coco/file.hpp"
#include "loader/sources/file_source.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd::coco {
namespace {

// Past this id, categories are not listed as classes.
constexpr int64_t kMaxClasses = 1 << 17;

std::string other_side(const std::string& name) {
  for (const auto& [one, other] : {std::pair{"left", "right"}, {"right", "left"}}) {
    if (const size_t at = name.find(one); at != std::string::npos) {
      return std::string(name).replace(at, std::string_view(one).size(), other);
    }
  }
  if (name.starts_with("l_") || name.starts_with("r_"))
    return (name[0] == 'l' ? "r" : "l") + name.substr(1);
  return name;
}

// By the keypoints' names.
std::vector<uint32_t> find_twins(const File& file, size_t count) {
  std::vector<uint32_t> common;
  for (const auto& [id, category] : file.categories) {
    if (category.keypoints.size() != count) continue;
    const auto names =
        category.keypoints | std::views::transform(to_lower) | std::ranges::to<std::vector>();
    std::vector<uint32_t> twins;
    for (const std::string& name : names) {
      const auto twin = std::ranges::find(names, other_side(name));
      twins.push_back(twin == names.end() || *twin == name ? twins.size() : twin - names.begin());
    }
    if (!common.empty() && twins != common) {
      fail(ErrorKind::data,
           "its categories have their left and right keypoints in different places; pass "
           "swap_sides=False");
    }
    common = twins;
  }
  return common;
}

size_t count_keypoints(const File& file) {
  size_t count = 0;
  for (const Annotation& annotation : file.annotations) {
    if (annotation.keypoints.empty() || annotation.keypoints.size() == count) continue;
    if (count > 0) {
      fail(ErrorKind::data, "{} has {} keypoints, and an earlier one has {}", annotation.name,
           annotation.keypoints.size(), count);
    }
    count = annotation.keypoints.size();
  }
  if (count == 0) fail(ErrorKind::data, "no annotation has `keypoints`");
  return count;
}

// In COCO itself they are 1 in 100, but labelling tools call every painted mask a crowd.
void require_few_crowds(const File& file) {
  const auto crowds = std::ranges::count(file.annotations, true, &Annotation::is_crowd);
  if (2 * crowds <= std::ssize(file.annotations)) return;
  fail(ErrorKind::data,
       "{} of its {} annotations are marked `iscrowd`; pass keep_crowds=True if they are single "
       "objects, or keep_crowds=False to leave them out",
       crowds, file.annotations.size());
}

// The objects of one image, on their way into the index.
struct Gathered {
  std::vector<StoredObjects::Object> objects;
  std::vector<std::array<float, 3>> keypoints;
  std::vector<int32_t> words;

  // As torchvision's reference, it clamps a box, and leaves out one of no area.
  void add(const Annotation& annotation, const Image& image, bool with_masks,
           size_t keypoint_count) {
    const auto [left, top, width, height] = annotation.box;
    if (width == 0 || height == 0) return;
    if (left > image.width || top > image.height || left + width < 0 || top + height < 0) {
      fail(ErrorKind::data, "{}: its box {} lies outside {}, which is {}x{}", annotation.name,
           annotation.box, image.file, image.width, image.height);
    }
    const auto inside = [](double place, int length) {
      return static_cast<float>(std::clamp<double>(place, 0, length));
    };
    const std::array box{inside(left, image.width), inside(top, image.height),
                         inside(left + width, image.width), inside(top + height, image.height)};
    if (box[0] == box[2] || box[1] == box[3]) return;
    if (with_masks && !annotation.has_segmentation) {
      fail(ErrorKind::data,
           "{} has no `segmentation` of three corners or more; without masks=True its box can be "
           "used",
           annotation.name);
    }
    if (const auto [rows, columns] = annotation.run_size;
        rows > 0 && (rows != image.height || columns != image.width)) {
      fail(ErrorKind::data, "{}: its mask is {}x{}, but {} is {}x{}", annotation.name, columns,
           rows, image.file, image.width, image.height);
    }
    objects.push_back({annotation.category, box, static_cast<uint32_t>(words.size()),
                       static_cast<uint32_t>(annotation.outlines.size())});
    words.append_range(annotation.outlines);
    keypoints.append_range(annotation.keypoints);
    keypoints.resize(objects.size() * keypoint_count);
  }
};

StringTable::Builder list_classes(const File& file) {
  StringTable::Builder classes;
  if (file.categories.empty() || file.categories.begin()->first < 0 ||
      file.categories.rbegin()->first > kMaxClasses)
    return classes;
  for (const auto& [id, category] : file.categories) {
    while (std::cmp_less(classes.size(), id)) classes.add("N/A");
    classes.add(category.name);
  }
  return classes;
}

void write_file(const File& file, const Value& arguments, IndexWriter& index) {
  const size_t keypoints = arguments["keypoints"].boolean() ? count_keypoints(file) : 0;
  const bool swaps = keypoints > 0 && arguments["swap_sides"].boolean();
  const std::vector<uint32_t> twins = swaps ? find_twins(file, keypoints) : std::vector<uint32_t>();
  const bool with_masks = arguments["masks"].boolean();
  const bool keeps_crowds = arguments["keep_crowds"].boolean();
  if (arguments.is_defaulted("keep_crowds")) require_few_crowds(file);
  std::map<int64_t, Gathered> by_image;
  for (const Annotation& annotation : file.annotations) {
    const auto image = file.images.find(annotation.image);
    if (image == file.images.end()) {
      fail(ErrorKind::data, "{} is for the image id {}, which no image has", annotation.name,
           annotation.image);
    }
    if (!file.categories.empty() && !file.categories.contains(annotation.category)) {
      fail(ErrorKind::data, "{} has the category id {}, which no category has", annotation.name,
           annotation.category);
    }
    if (annotation.is_crowd && !keeps_crowds) continue;
    by_image[annotation.image].add(annotation, image->second, with_masks, keypoints);
  }
  LabelledFiles files{
      PathTable::Builder(expand_home(arguments["images"].text())), {}, list_classes(file)};
  StringTable::Builder all_objects;
  std::vector<int64_t> ids;
  const bool skips_empty = arguments["skip_empty"].boolean();
  for (const auto& [id, image] : file.images) {
    const Gathered& own = by_image[id];
    if (skips_empty && own.objects.empty()) continue;
    IndexWriter part;
    StoredObjects{{image.width, image.height, static_cast<uint32_t>(keypoints)},
                  own.objects,
                  own.keypoints,
                  twins,
                  own.words}
        .write(part);
    all_objects.add(text_of(part.bytes()));
    files.paths.add(image.file);
    ids.push_back(id);
  }
  if (ids.empty()) fail(ErrorKind::data, "no image has an object");
  files.write(index);
  all_objects.write(index);
  index.add(ids);
}

class CocoSource final : public Source {
 public:
  explicit CocoSource(IndexReader& index)
      : files_(open_file_source(index, {{"image", FieldKind::image}})),
        objects_(index),
        ids_(index.next<int64_t>()) {
    schema_ = files_->schema();
    schema_.parts.push_back({"objects", FieldKind::boxes});
    schema_.parts.push_back({"image_id", FieldKind::array, kInt64, Shape{}});
  }

  void read(uint64_t row, std::span<Part> parts, Workspace& workspace) const override {
    files_->read(row, parts.first(1), workspace);
    parts[1].bytes = bytes_of(objects_[row]);
    parts[2].bytes = bytes_of(ids_.subspan(row, 1));
  }
  void read_ahead(uint64_t row, Workspace& workspace) const override {
    files_->read_ahead(row, workspace);
  }
  std::string name(uint64_t row) const override { return files_->name(row); }

  Hash fingerprint() const override {
    Hash hash = files_->fingerprint().add(bytes_of(ids_));
    for (size_t row = 0; row < objects_.size(); ++row) hash.add(objects_[row]);
    return hash;
  }

 private:
  std::unique_ptr<Source> files_;
  StringTable objects_;
  std::span<const int64_t> ids_;
};

}  // namespace

void write_index(const Value& arguments, IndexWriter& index) {
  const std::string path = expand_home(arguments["annotations"].text());
  try {
    Scratch<uint8_t> buffer;
    const std::string_view json = text_of(open_object(path)->read_all(buffer));
    write_file(File::parse(json, arguments["masks"].boolean(), arguments["keypoints"].boolean()),
               arguments, index);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", path, error.what());
  }
}

std::unique_ptr<Source> open_source(IndexReader& index) {
  return std::make_unique<CocoSource>(index);
}

}  // namespace loaderd::coco
