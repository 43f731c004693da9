#pragma once

#include <functional>
#include <memory>

#include "bindings/c/options.hpp"
#include "bindings/c/shared_dataset.hpp"
#include "loaderd_tasks.h"
#include "workers/prefetcher.hpp"

namespace loaderd {

// Who makes a loader's samples, and how a batch is cut into tasks for them.
struct Runner {
  PrefetcherOptions prefetcher;
  std::function<Job(uint32_t sample_count, bool first_of_pass)> shape_job;
  // The samples are the dataset's own, so they can be made before their epoch begins.
  bool is_native = true;
  // The field that the workers leave for a device to finish.
  std::optional<Field> staged_image;
};

// Where libloaderd lies, and with it the coordinator and the CUDA module.
const std::string& library_folder();

// Workers that run the dataset's C++ or C code.
Runner native_runner(const SharedDataset& dataset, const Options& options);
// Workers that call an interpreter.
Runner hook_runner(const loaderd_hooks& hooks, const Options& options);

}  // namespace loaderd
