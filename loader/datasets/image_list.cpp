#include "loader/base/text.hpp"
#include "loader/datasets/files.hpp"

namespace loaderd {
namespace {

void build_list_index(const Value& arguments, IndexWriter& index) {
  LabelledFiles list{PathTable::Builder(expand_home(arguments["root"].text()))};
  for (const Value& path : arguments["paths"].list()) list.paths.add(path.text());
  if (!arguments["classes"].is_null()) {
    for (const std::string& name : read_class_names(arguments["classes"])) list.classes.add(name);
  }
  const auto class_count = static_cast<int64_t>(list.classes.size());
  for (const Value& label : arguments["labels"].list()) {
    list.labels.push_back(class_count == 0 ? label.integer(INT64_MIN, INT64_MAX)
                                           : label.integer(0, class_count - 1));
  }
  if (list.paths.size() == 0) arguments["paths"].reject("a list of one file or more");
  if (list.labels.size() != list.paths.size()) {
    arguments["labels"].reject(formatted("a list of {} labels", list.paths.size()));
  }
  list.write(index);
}

const DatasetRegistration registration(
    {"ImageList",
     "The image files in `paths`, which are absolute or relative to `root`, with their `labels`.",
     {{"paths", Takes::paths},
      {"labels", Takes::integers},
      kTransformParameter,
      {"root", Takes::path, R"(".")"},
      kClassesParameter,
      kExifParameter,
      kTruncatedParameter,
      kModeParameter},
     build_list_index,
     open_files<FieldKind::image>});

}  // namespace
}  // namespace loaderd
