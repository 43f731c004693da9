#include "rng/stream.hpp"

#define R123_USE_SSE 0
#include <Random123/philox.h>
#include <xxhash.h>

namespace loaderd::rng {

Block philox(const Block& counter, const std::array<uint64_t, 2>& key) {
  const auto result =
      r123::Philox4x64()({{counter[0], counter[1], counter[2], counter[3]}}, {{key[0], key[1]}});
  return {result[0], result[1], result[2], result[3]};
}

uint64_t stream_id(std::string_view name, uint64_t number) {
  return XXH3_64bits_withSeed(name.data(), name.size(), number);
}

Stream::Stream(const Key& key, uint64_t id)
    : key_{key.seed, id},
      counter_{0, key.index, key.epoch, uint64_t{key.source} << 32 | key.visit} {}

uint64_t Stream::bits() {
  if (used_ == block_.size()) {
    block_ = philox(counter_, key_);
    ++counter_[0];
    used_ = 0;
  }
  return block_[used_++];
}

uint64_t Stream::below(uint64_t bound) {
  // Lemire's method: the high word of a product, less the few draws that would bias it.
  const uint64_t biased = -bound % bound;
  for (;;) {
    const __uint128_t product = __uint128_t{bits()} * bound;
    if (static_cast<uint64_t>(product) >= biased) return static_cast<uint64_t>(product >> 64);
  }
}

double Stream::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

}  // namespace loaderd::rng
