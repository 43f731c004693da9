#pragma once

#include <map>
#include <string>

#include "loader/sample/stored_objects.hpp"

namespace loaderd::coco {

struct Image {
  std::string file;
  int32_t width = 0;
  int32_t height = 0;
};

struct Annotation {
  std::string name;  // for messages
  int64_t image = 0;
  int64_t category = 0;
  bool is_crowd = false;
  std::array<double, 4> box{};  // left, top, width and height
  std::vector<std::array<float, 3>> keypoints;
  std::vector<int32_t> outlines;      // as in StoredObjects
  std::array<int64_t, 2> run_size{};  // height and width, if the outline is runs
  bool has_segmentation = false;
};

struct Category {
  std::string name;
  std::vector<std::string> keypoints;
};

// An annotation file, each of whose entries makes sense by itself.
struct File {
  // Throws a data Error that names the entry. Outlines and keypoints are read only if wanted.
  static File parse(std::string_view json, bool with_outlines, bool with_keypoints);

  std::map<int64_t, Image> images;
  std::vector<Annotation> annotations;
  std::map<int64_t, Category> categories;
};

}  // namespace loaderd::coco
