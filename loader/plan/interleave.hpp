#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace loaderd {

// A place in an endless sequence, and the place at which its epoch began.
struct Turn {
  uint64_t number = 0;
  uint64_t epoch_start = 0;
};

// An endless, random sequence of parts in which every stretch gives each part its share, to within
// a few turns. Any place is computed directly, in time that grows with the logarithm of the parts.
class Interleave {
 public:
  struct Pick {
    uint32_t part;
    Turn turn;  // counting this part's turns alone
  };

  // Weights are finite and not negative, and one at least is positive.
  explicit Interleave(std::span<const double> weights);

  // Places are below 2^63.
  Pick at(uint64_t seed, uint64_t stream, Turn turn) const;

 private:
  // Of a Huffman tree. Each fork deals its turns to two branches with an error below one turn. A
  // part feels a fork's error in proportion to its share of the fork, which in such a tree shrinks
  // geometrically, so the errors' sum has a bound that does not depend on the number of parts.
  struct Node {
    uint64_t weight;
    uint32_t lighter = 0;
    uint32_t heavier = 0;
  };

  size_t part_count_;
  std::vector<Node> nodes_;  // the parts, then the forks
  uint32_t root_;
};

}  // namespace loaderd
