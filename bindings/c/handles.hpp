#pragma once

#include <memory>

#include "bindings/c/shared_dataset.hpp"
#include "loaderd.h"
#include "workers/batch.hpp"

struct loaderd_dataset {
  loaderd::SharedDataset shared;
};

struct loaderd_batch {
  loaderd::Batch tensors;
};
