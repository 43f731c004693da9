#pragma once

#include "loader/datasets/transformed.hpp"
#include "loader/image/image_transform.hpp"
#include "loader/points/point_transform.hpp"
#include "loader/sources/file_source.hpp"

namespace loaderd {

// As a DatasetKind's `open`, for samples that are one file of each of these kinds.
template <FieldKind... kKinds>
std::unique_ptr<Dataset> open_files(const Value& arguments, IndexReader& index) {
  const std::vector<Field> parts{{kFieldKindNames[static_cast<size_t>(kKinds)], kKinds}...};
  return transformed(open_file_source(index, parts), arguments);
}

}  // namespace loaderd
