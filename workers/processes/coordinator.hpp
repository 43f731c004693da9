#pragma once

#include <functional>
#include <memory>
#include <span>

#include "workers/protocol/producer.hpp"

namespace loaderd {

// The whole life of a coordinator process: forks workers and hands them tasks until the trainer
// stops it or dies. `descriptors` are in the order of CoordinatorDescriptor. An error, one from
// `make_producer` included, is left in the control segment for the trainer.
[[noreturn]] void run_coordinator(std::span<const int> descriptors,
                                  const std::function<std::shared_ptr<Producer>()>& make_producer);

}  // namespace loaderd
