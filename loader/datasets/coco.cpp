#include "loader/datasets/files.hpp"
#include "loader/sources/coco/source.hpp"

namespace loaderd {
namespace {

void build_coco_index(const Value& arguments, IndexWriter& index) {
  // A wrong op should not wait for the end of a long file.
  make_transform(arguments,
                 std::vector<Field>{{"image", FieldKind::image}, {"objects", FieldKind::boxes}});
  coco::write_index(arguments, index);
}

const DatasetRegistration registration(
    {"Coco",
     "Images with the boxes, masks and keypoints of a COCO annotation file, under one geometry.",
     {{"images", Takes::path},
      {"annotations", Takes::path},
      kTransformParameter,
      {"masks", Takes::boolean, "false"},
      {"keypoints", Takes::boolean, "false"},
      {"skip_empty", Takes::boolean, "false"},
      {"keep_crowds", Takes::boolean, "false"},
      {"swap_sides", Takes::boolean, "true"},
      kExifParameter,
      kTruncatedParameter,
      kModeParameter},
     build_coco_index,
     [](const Value& arguments, IndexReader& index) {
       return transformed(coco::open_source(index), arguments);
     }});

}  // namespace
}  // namespace loaderd
