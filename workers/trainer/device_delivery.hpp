#pragma once

#include "workers/trainer/backend.hpp"

namespace loaderd {

// Takes a prefetcher's batches to a GPU. `wait` and `drop` stand in for the prefetcher's own.
class DeviceDelivery {
 public:
  virtual ~DeviceDelivery() = default;
  // Starts the uploads that can start. Returns whether the oldest batch has arrived or has failed.
  virtual bool wait(int timeout_ms) = 0;
  // The oldest batch, which has arrived, ready for work on `stream`.
  virtual Batch deliver(void* stream) = 0;
  virtual void drop() = 0;
  // Gives back the device's memory and unlocks the slots, until the next `wait`.
  virtual void stop() = 0;
  virtual Report stats() const = 0;
};

// Throws a device Error that says what is missing.
using MakeDelivery =
    std::function<std::unique_ptr<DeviceDelivery>(const Options&, const Backend&, Prefetcher&)>;

}  // namespace loaderd
