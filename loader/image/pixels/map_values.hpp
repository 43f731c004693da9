#pragma once

#include <cstddef>

namespace loaderd {

// As std::transform, in a form that the compiler does a vector at a time. The two do not overlap.
template <class From, class To, class Function>
void map_values(const From* __restrict from, size_t count, To* __restrict to, Function function) {
  constexpr size_t kBlock = 16;
  size_t at = 0;
  for (; at + kBlock <= count; at += kBlock) {
    for (size_t lane = 0; lane < kBlock; ++lane) to[at + lane] = function(from[at + lane]);
  }
  for (; at < count; ++at) to[at] = function(from[at]);
}

}  // namespace loaderd
