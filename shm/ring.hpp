#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace loaderd::shm {

// A queue between one producing and one consuming process. Each call takes effect in a single
// store, so a process killed at any line leaves it consistent.
template <class T, uint32_t kCapacity>
class Ring {
  static_assert(std::is_trivially_copyable_v<T>);
  static_assert((kCapacity & (kCapacity - 1)) == 0, "the counters wrap at a power of two");
  static_assert(std::atomic<uint32_t>::is_always_lock_free);

 public:
  // Producer only. False when the ring is full.
  [[nodiscard]] bool push(const T& item) {
    const uint32_t pushed = pushed_.load(std::memory_order_relaxed);
    if (pushed - popped_.load(std::memory_order_acquire) == kCapacity) return false;
    items_[pushed % kCapacity] = item;
    pushed_.store(pushed + 1, std::memory_order_release);
    return true;
  }

  // Consumer only.
  std::optional<T> pop() {
    const uint32_t popped = popped_.load(std::memory_order_relaxed);
    if (popped == pushed_.load(std::memory_order_acquire)) return std::nullopt;
    const T item = items_[popped % kCapacity];
    popped_.store(popped + 1, std::memory_order_release);
    return item;
  }

 private:
  alignas(64) std::atomic<uint32_t> pushed_{0};
  alignas(64) std::atomic<uint32_t> popped_{0};
  alignas(64) std::array<T, kCapacity> items_;
};

}  // namespace loaderd::shm
