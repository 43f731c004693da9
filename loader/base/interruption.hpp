#pragma once

#include <chrono>
#include <functional>

namespace loaderd {

// While it lives, long work on this thread asks `wanted` now and then whether to stop.
class Interruption {
 public:
  explicit Interruption(std::function<bool()> wanted);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // Throws an interrupted Error if so. Cheap enough to call for every file or record.
  static void check();

 private:
  std::function<bool()> wanted_;
  std::chrono::steady_clock::time_point next_question_;
  Interruption* outer_;
};

}  // namespace loaderd
