#pragma once

#include <functional>
#include <memory>

#include "workers/trainer/options.hpp"
#include "workers/trainer/prefetcher.hpp"
#include "workers/trainer/shared_dataset.hpp"

namespace loaderd {

// Who makes a loader's samples, and how a batch is cut into tasks for them.
struct Backend {
  PrefetcherOptions prefetcher;
  std::function<Job(uint32_t sample_count, bool first_of_pass)> shape_job;
  // The samples are the dataset's own, so they can be made before their epoch begins.
  bool is_native = true;
  // The image that the workers leave for a device to finish.
  std::optional<Field> staged_image;
};

// Where libloaderd lies, and with it the coordinator and the CUDA module.
const std::string& library_folder();

// Workers that run the dataset's C++ or C code.
Backend native_backend(const SharedDataset& dataset, const Options& options);
// Becomes the coordinator that a native backend has spawned with these arguments. It returns only
// to refuse them.
int run_spawned_coordinator(std::span<char*> arguments, MakeStager make_stager);

}  // namespace loaderd
