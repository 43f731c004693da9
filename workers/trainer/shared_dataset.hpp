#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "loader/datasets/dataset.hpp"
#include "shm/segment.hpp"

namespace loaderd {

// A dataset, and what another process needs to open it too.
struct SharedDataset {
  std::shared_ptr<const Dataset> dataset;
  // The description and the index. Null for a dataset that only a forked process can reach.
  std::shared_ptr<const shm::Segment> index;
  std::string_view description;  // lies in the index
  Bytes index_bytes;

  // Looks at the files, except for those of parts that are open. `opened` has the description's
  // own parts in turn, with an empty one for any other. `pixels` are those of Arrays in memory.
  static SharedDataset build(std::string_view description,
                             std::span<const SharedDataset> opened = {},
                             std::optional<Bytes> pixels = {});
  // From a copy of another's index.
  static SharedDataset copy(Bytes index);
  // Reads only the segment.
  static SharedDataset open(shm::Segment index);
};

}  // namespace loaderd
