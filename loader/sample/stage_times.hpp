#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <utility>

namespace loaderd {

enum class Stage : uint8_t { read, decode, transform, user_code, other };
inline constexpr std::array kStageNames{"read", "decode", "transform", "user_code", "other"};
using StageTimes = std::array<uint64_t, kStageNames.size()>;  // nanoseconds

// Which code made a sample's pixels, for `stats()`.
enum class DecodePath : uint8_t { jpeg_lanes, libjpeg, other_format };
inline constexpr std::array kDecodePathNames{"jpeg_lanes", "libjpeg", "other_format"};

// Charges a worker's time to one stage after another.
class StageClock {
 public:
  // Returns the stage that it ends.
  Stage enter(Stage stage) {
    const auto now = std::chrono::steady_clock::now();
    times_[static_cast<size_t>(stage_)] += std::chrono::nanoseconds(now - since_).count();
    since_ = now;
    return std::exchange(stage_, stage);
  }
  // The times since the clock was made or last restarted.
  StageTimes restart() {
    enter(Stage::other);
    return std::exchange(times_, {});
  }

 private:
  StageTimes times_{};
  Stage stage_ = Stage::other;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
};

}  // namespace loaderd
