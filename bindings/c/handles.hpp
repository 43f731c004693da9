#pragma once

#include <memory>

#include "loaderd.h"
#include "workers/trainer/batch.hpp"
#include "workers/trainer/shared_dataset.hpp"

struct loaderd_dataset {
  loaderd::SharedDataset shared;
};

struct loaderd_batch {
  loaderd::Batch tensors;
};
