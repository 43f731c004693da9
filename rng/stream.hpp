#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace loaderd::rng {

using Block = std::array<uint64_t, 4>;

// Philox4x64-10.
Block philox(const Block& counter, const std::array<uint64_t, 2>& key);

// Everything that a sample's randomness may depend on.
struct Key {
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t index = 0;
  uint32_t visit = 0;   // counts the repeats of an index within an epoch
  uint32_t source = 0;  // the part of a mixture, or the rank of a user's sampler
};

// Names one use of randomness, so that no other use can disturb its draws.
uint64_t stream_id(std::string_view name, uint64_t number = 0);

// The draws of one use for one sample. The distributions are written here because those of
// <random> differ between standard libraries.
class Stream {
 public:
  Stream(const Key& key, uint64_t id);

  uint64_t bits();
  // Uniform on [0, bound), with no bias. `bound` is not 0.
  uint64_t below(uint64_t bound);
  // Uniform on [0, 1).
  double uniform();
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }

 private:
  std::array<uint64_t, 2> key_;
  Block counter_;
  Block block_{};
  size_t used_ = block_.size();
};

}  // namespace loaderd::rng
