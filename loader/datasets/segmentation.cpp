#include "loader/datasets/files.hpp"
#include "loader/sources/segmentation_pairs.hpp"

namespace loaderd {
namespace {

const DatasetRegistration registration(
    {"Segmentation",
     "Images and masks of class numbers, paired by relative stem, under one geometry.",
     {{"images", Takes::path},
      {"masks", Takes::path},
      kTransformParameter,
      {"split", Takes::path, "null"},
      kIgnoreIndexParameter,
      kRemapParameter,
      {"image_suffix", Takes::text, R"("")"},
      {"mask_suffix", Takes::text, R"("")"},
      kExifParameter,
      kTruncatedParameter,
      kModeParameter},
     write_segmentation_pairs,
     open_files<FieldKind::image, FieldKind::mask>});

}  // namespace
}  // namespace loaderd
