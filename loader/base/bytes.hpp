#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

namespace loaderd {

using Bytes = std::span<const uint8_t>;

inline constexpr size_t kCacheLineBytes = 64;

constexpr size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

template <class T>
Bytes bytes_of(std::span<T> values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}
inline Bytes bytes_of(std::string_view text) { return bytes_of(std::span(text)); }
inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Working memory that is reused from sample to sample: aligned, never shrunk and never cleared.
template <class T>
class Scratch {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Room for `count` values. Growing discards the old ones.
  T* reserve(size_t count) {
    if (count > capacity_) {
      const size_t grown = count + count / 4;
      values_.reset();
      capacity_ = 0;
      values_.reset(static_cast<T*>(::operator new(grown * sizeof(T), kAlignment)));
      capacity_ = grown;
    }
    return values_.get();
  }
  T* data() const { return values_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{kCacheLineBytes};
  struct Free {
    void operator()(T* values) const { ::operator delete(values, kAlignment); }
  };
  std::unique_ptr<T, Free> values_;
  size_t capacity_ = 0;
};

}  // namespace loaderd
