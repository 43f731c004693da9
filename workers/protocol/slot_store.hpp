#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "shm/fork_watch.hpp"
#include "workers/protocol/slot.hpp"

namespace loaderd {

// The trainer's slots, and who has each. A slot has no pages until its first use.
class SlotStore {
 public:
  // Batches that the user can hold at once without being given copies.
  static constexpr uint32_t kMaxLent = 5;

  // `job_count`: the jobs that may be open at once.
  explicit SlotStore(uint32_t job_count);

  std::span<Slot> slots() { return slots_; }
  // One is always free while fewer than `job_count` are acquired.
  uint32_t acquire();
  void release(uint32_t slot);
  // Hands an acquired slot to the user until the result is dropped, which may happen on any thread
  // and after the store is gone. Null, with nothing changed, if the user holds too many.
  std::shared_ptr<void> lend(uint32_t slot);

 private:
  enum class Owner : uint8_t { nobody, job, user, forked_children };
  using Owners = std::vector<std::atomic<Owner>>;

  void take_back_returned();

  std::vector<Slot> slots_;
  std::shared_ptr<Owners> owners_;
  // By slot. A child forked during a loan sees the batch for as long as it lives.
  std::map<uint32_t, shm::ForkWatch> loans_;
};

}  // namespace loaderd
