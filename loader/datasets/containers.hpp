#pragma once

#include "loader/datasets/dataset.hpp"

namespace loaderd {

// Adds a kind of dataset for each registered format of shard.
Registry<DatasetKind> with_containers(Registry<DatasetKind> kinds);

}  // namespace loaderd
