#pragma once

#include <cstddef>
#include <cstdint>

namespace loaderd {

// An element type, with DLPack's codes.
struct DType {
  enum Code : uint8_t {
    signed_integer = 0,
    unsigned_integer = 1,
    floating = 2,
    brain = 4,
    boolean = 6
  };
  uint8_t code = unsigned_integer;
  uint8_t bits = 8;

  constexpr size_t bytes() const { return bits / 8; }
  friend constexpr bool operator==(DType, DType) = default;
};

inline constexpr DType kUint8{DType::unsigned_integer, 8};
inline constexpr DType kInt32{DType::signed_integer, 32};
inline constexpr DType kInt64{DType::signed_integer, 64};
inline constexpr DType kFloat16{DType::floating, 16};
inline constexpr DType kFloat32{DType::floating, 32};
inline constexpr DType kBfloat16{DType::brain, 16};
inline constexpr DType kBool{DType::boolean, 8};

}  // namespace loaderd
