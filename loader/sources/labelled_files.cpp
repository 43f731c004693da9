#include "loader/sources/labelled_files.hpp"

#include <set>

#include "loader/hash.hpp"

namespace loaderd {

void LabelledFiles::Builder::write(IndexWriter& index) const {
  paths.write(index);
  index.add(labels);
  classes.write(index);
}

uint64_t LabelledFiles::fingerprint() const {
  Hash hash;
  for (size_t index = 0; index < paths.size(); ++index) hash.add(paths.as_given(index));
  return hash.add(bytes_of(labels)).value();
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
