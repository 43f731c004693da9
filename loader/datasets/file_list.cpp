#include "loader/sources/lists/file_list.hpp"

#include "loader/datasets/files.hpp"

namespace loaderd {
namespace {

const DatasetRegistration registration({"FileList",
                                        "Images and labels that a CSV, TSV or text file lists.",
                                        {{"path", Takes::path},
                                         kTransformParameter,
                                         {"root", Takes::path, "null"},
                                         kClassesParameter,
                                         {"image", Takes::text_or_integer, "null"},
                                         {"label", Takes::text_or_integer, "null"},
                                         kExifParameter,
                                         kTruncatedParameter,
                                         kModeParameter},
                                        lists::write_file_list,
                                        open_files<FieldKind::image>});

}  // namespace
}  // namespace loaderd
