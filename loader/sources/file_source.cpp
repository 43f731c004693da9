#include "loader/sources/file_source.hpp"

#include <set>

#include "loader/base/error.hpp"
#include "loader/storage/open_files.hpp"

namespace loaderd {
namespace {

class FileSource final : public Source {
 public:
  FileSource(IndexReader& index, std::vector<Field> parts) {
    schema_.targets = index.next<int64_t>();
    schema_.classes = StringTable(index).to_vector();
    while (paths_.size() < parts.size()) paths_.emplace_back(index);
    schema_.length = paths_.front().size();
    schema_.parts = std::move(parts);
    if (!schema_.targets.empty()) schema_.parts.push_back(kLabelField);
  }

  void read(uint64_t row, std::span<Part> parts, Workspace& workspace) const override {
    for (size_t number = 0; number < paths_.size(); ++number) {
      Part& part = parts[number];
      part.name = paths_[number].absolute(row);
      try {
        part.bytes = workspace.get<OpenFiles>().read_and_close(part.name, part.buffer);
      } catch (const Error& error) {
        if (number == 0) throw;  // the row has its name
        fail(error.kind(), "its {} {}: {}", schema_.parts[number].name, part.name, error.what());
      }
    }
    if (!schema_.targets.empty()) parts.back().bytes = label_of(row);
  }

  void read_ahead(uint64_t row, Workspace& workspace) const override {
    for (const PathTable& paths : paths_) {
      workspace.get<OpenFiles>().open(paths.absolute(row)).read_ahead({});
    }
  }

  std::string name(uint64_t row) const override { return paths_.front().absolute(row); }

  Hash fingerprint() const override {
    Hash hash;
    for (uint64_t row = 0; row < schema_.length; ++row) {
      for (const PathTable& paths : paths_) hash.add(paths.as_given(row));
    }
    const bool is_labelled_by_files = paths_.size() > 1 && schema_.targets.empty();
    return is_labelled_by_files ? hash : hash.add(bytes_of(schema_.targets));
  }

 private:
  std::vector<PathTable> paths_;
};

}  // namespace

void LabelledFiles::write(IndexWriter& index) const {
  index.add(labels);
  classes.write(index);
  paths.write(index);
}

std::unique_ptr<Source> open_file_source(IndexReader& index, std::vector<Field> parts) {
  return std::make_unique<FileSource>(index, std::move(parts));
}

std::vector<std::string> read_class_names(const Value& given) {
  std::vector<std::string> classes;
  std::set<std::string> seen;
  for (const Value& name : given.list()) {
    if (!seen.insert(name.text()).second) name.reject("a name that is not listed already");
    classes.push_back(name.text());
  }
  return classes;
}

}  // namespace loaderd
