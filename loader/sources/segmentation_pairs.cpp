#include "loader/sources/segmentation_pairs.hpp"

#include <map>

#include "loader/base/error.hpp"
#include "loader/base/log.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/file_source.hpp"
#include "loader/storage/errors.hpp"
#include "loader/storage/folder_walk.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd {
namespace {

bool is_jpeg_name(std::string_view path) { return has_extension(path, {".jpg", ".jpeg"}); }
std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.rfind('.'));
}

// The images, or the masks.
class Folder {
 public:
  Folder(const char* noun, const Value& root, const Value& suffix)
      : noun_(noun), root_(expand_home(root.text())), suffix_(suffix.text()), chosen_(root_) {}

  const std::string& root() const { return root_; }
  const std::multimap<std::string, std::string, std::less<>>& paths_by_stem() const {
    return paths_;
  }
  bool has_suffix() const { return !suffix_.empty(); }
  bool suffix_matches(std::string_view path) const {
    return without_extension(path).ends_with(suffix_);
  }

  template <class Wanted>
  void list(Wanted wanted) {
    for (const std::string& path : walk_files(root_)) {
      if (!suffix_matches(path) || !wanted(path)) continue;
      (is_image_name(path) ? paths_ : other_files_)
          .emplace(path.substr(0, without_extension(path).size() - suffix_.size()), path);
    }
  }

  // `origin` says where the stem comes from.
  void choose(std::string_view stem, std::string_view origin) {
    const auto [first, end] = paths_.equal_range(stem);
    if (first == end) {
      if (const auto other = other_files_.find(stem); other != other_files_.end()) {
        fail(ErrorKind::data,
             "the {} for '{}' cannot be {}/{}, which is not named as an image that can be read; "
             "save it as PNG",
             noun_, stem, root_, other->second);
      }
      fail(ErrorKind::data, "there is no {} {}/{}{}.*, {}", noun_, root_, stem, suffix_, origin);
    }
    if (std::next(first) != end) {
      fail(ErrorKind::data, "both {} and {} in {} could be the {} for '{}'; remove one",
           first->second, std::next(first)->second, root_, noun_, stem);
    }
    chosen_.add(first->second);
  }

  const PathTable::Builder& chosen() const { return chosen_; }

 private:
  const char* noun_;
  std::string root_;
  std::string suffix_;
  std::multimap<std::string, std::string, std::less<>> paths_;
  std::multimap<std::string, std::string, std::less<>> other_files_;
  PathTable::Builder chosen_;
};

// In one folder, suffixes tell images from masks; failing that, only a JPEG is an image.
void list_both(Folder& images, Folder& masks) {
  const auto one = status_of(images.root());
  const auto other = status_of(masks.root());
  const bool shared = one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
  const auto is_mask = [&](const std::string& path) {
    if (masks.has_suffix()) return masks.suffix_matches(path);
    return images.has_suffix() ? !images.suffix_matches(path) : !is_jpeg_name(path);
  };
  images.list([&](const std::string& path) { return !shared || !is_mask(path); });
  masks.list([&](const std::string& path) { return !shared || is_mask(path); });
}

void choose_all(Folder& images, Folder& masks) {
  const auto choose = [](Folder& folder, std::string_view stem, std::string_view partner) {
    folder.choose(stem, formatted("to go with {}; list the stems to use in `split`, or set "
                                  "image_suffix and mask_suffix if the names differ",
                                  partner));
  };
  for (const auto& [stem, path] : images.paths_by_stem()) {
    choose(images, stem, path);
    choose(masks, stem, path);
  }
  for (const auto& [stem, path] : masks.paths_by_stem()) {
    if (!images.paths_by_stem().contains(stem)) choose(images, stem, path);
  }
}

std::string read_text(const std::string& path) {
  try {
    Scratch<uint8_t> buffer;
    std::string converted;
    return std::string(decode_text(open_object(path)->read_all(buffer), converted));
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", path, error.what());
  }
}

void choose_listed(const std::string& split, Folder& images, Folder& masks) {
  const std::string text = read_text(split);
  std::string_view rest = text;
  for (size_t number = 1; !rest.empty(); ++number) {
    std::string_view stem = trim(take_line(rest));
    if (stem.empty()) continue;
    if (is_image_name(stem) && !images.paths_by_stem().contains(stem))
      stem = without_extension(stem);
    const std::string origin = formatted("which line {} of {} asks for", number, split);
    images.choose(stem, origin);
    masks.choose(stem, origin);
  }
}

}  // namespace

void write_segmentation_pairs(const Value& arguments, IndexWriter& index) {
  Folder images("image", arguments["images"], arguments["image_suffix"]);
  Folder masks("mask", arguments["masks"], arguments["mask_suffix"]);
  list_both(images, masks);
  const Value split = arguments["split"];
  if (split.is_null()) {
    choose_all(images, masks);
  } else {
    choose_listed(expand_home(split.text()), images, masks);
  }
  if (images.chosen().size() == 0) {
    fail(ErrorKind::data, "{} has no images", split.is_null() ? images.root() : split.text());
  }
  log::info("{} has {} images with masks", images.root(), images.chosen().size());
  LabelledFiles{images.chosen()}.write(index);
  masks.chosen().write(index);
}

}  // namespace loaderd
