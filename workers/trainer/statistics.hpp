#pragma once

#include <array>
#include <chrono>

#include "loader/base/report.hpp"
#include "loader/plan/cursor.hpp"
#include "workers/protocol/slot.hpp"
#include "workers/trainer/options.hpp"

namespace loaderd {

// What a loader has delivered, and where the time went.
class Statistics {
 public:
  using Clock = std::chrono::steady_clock;

  Statistics(const Options& options, bool in_python)
      : in_python_(in_python),
        digests_(options.producer.digest),
        max_error_rate_(options.max_error_rate) {}

  // `first`: where the slot's first sample lies. Throws if too many samples have been replaced.
  void count_batch(Slot& slot, Place first, size_t padding);
  void begin_pass() { last_delivery_ = Clock::now(); }
  void add_wait(Clock::duration time) { spent_.waiting += time; }

  uint64_t digest() const { return digest_; }
  void describe(Report& stats) const;

 private:
  // The trainer's time.
  struct Spent {
    Clock::duration waiting{};
    Clock::duration in_passes{};
  };

  void count_replacement(std::string_view cause);
  std::string limit() const;

  bool in_python_;
  bool digests_;
  double max_error_rate_;
  uint64_t digest_ = 0;
  uint64_t batches_ = 0;
  uint64_t samples_ = 0;
  uint64_t replaced_ = 0;
  uint64_t pillow_images_ = 0;
  std::array<uint64_t, kDecodePathNames.size()> decode_paths_{};
  StageTimes stage_times_{};
  Spent spent_;
  Spent at_first_batch_;
  Clock::time_point last_delivery_;
};

}  // namespace loaderd
