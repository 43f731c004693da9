#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace loaderd {

// Takes the same columns from one row after another.
class ByteGather {
 public:
  // `columns` outlives it.
  explicit ByteGather(std::span<const int> columns);
  // `from` is a row of an image, with its slack.
  void apply(const uint8_t* from, uint8_t* to) const;

 private:
  std::span<const int> columns_;
  // Each column's distance from the first of its group, for as long as those fit a vector.
  std::vector<uint8_t> shuffles_;
};

}  // namespace loaderd
