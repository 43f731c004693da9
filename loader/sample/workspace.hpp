#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "loader/sample/stage_times.hpp"

namespace loaderd {

// What one worker reuses from sample to sample. Nothing in it may change a sample's bytes.
class Workspace {
 public:
  // The worker's one T, which is made when it is first asked for.
  template <class T>
  T& get() {
    static const size_t number = type_count++;
    if (number >= kept_.size()) kept_.resize(number + 1);
    if (!kept_[number]) kept_[number] = std::make_shared<T>();
    return *static_cast<T*>(kept_[number].get());
  }

  StageClock clock;

 private:
  static inline std::atomic<size_t> type_count = 0;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace loaderd
