#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "loader/base/value.hpp"
#include "loader/plan/sharding.hpp"
#include "workers/tasks/dataset_producer.hpp"

namespace loaderd {

inline constexpr int64_t kMaxBatchSize = 1 << 24;

// An order that the trainer sends.
struct Sampler {
  std::string name;  // what a saved position is a position in
  // They enter the key, so that ranks given the same index augment it differently.
  uint32_t rank = 0;
  uint32_t world_size = 1;
};

struct DeviceChoice {
  std::optional<int> id;  // absent for the current one
  bool decodes = false;
};

// How many batches may be on their way to a device, besides the next one.
inline constexpr uint32_t kUploadsAhead = 2;

// For workers whose batches go to a device.
using MakeStager = std::unique_ptr<ImageStager> (*)(bool device_decode);

// A loader's options, checked, with what the environment decides filled in.
struct Options {
  std::string json;  // as given
  uint64_t seed = 0;
  bool shuffle = false;
  std::optional<Pad> pad;
  Sharding sharding;  // without `length` and `pad`, which depend on the plan
  bool rank_given = false;
  std::optional<Sampler> sampler;
  uint32_t worker_count = 0;
  uint32_t prefetch = 1;
  double timeout_seconds = 0;
  double max_error_rate = 0;
  std::optional<std::string> digest_log;
  bool data_may_change = false;  // another loader of the same run may follow with other samples
  std::optional<DeviceChoice> device;  // nothing for the CPU
  ProducerOptions producer;

  static Options parse(std::string_view json, MakeStager make_stager);
};

// All that a spawned coordinator needs of `Options::json`.
ProducerOptions parse_producer_options(std::string_view json, MakeStager make_stager);

}  // namespace loaderd
