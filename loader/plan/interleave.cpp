#include "loader/plan/interleave.hpp"

#include <algorithm>
#include <queue>

#include "rng/stream.hpp"

namespace loaderd {
namespace {

using Wide = __uint128_t;

constexpr double kTotalWeight = 0x1p62;

// A fork's turns are cut into spans of `total / lighter` turns, rounded at their ends. The lighter
// branch gets one random turn of each span.
struct Fork {
  uint64_t lighter;
  uint64_t total;
  std::array<uint64_t, 2> key;
  uint64_t node;

  struct Deal {
    uint64_t lighter_turns_before;
    bool is_lighter;
  };

  Wide span_start(uint64_t span) const { return (Wide{span} * total + lighter / 2) / lighter; }

  Deal deal(uint64_t turn) const {
    const auto span = static_cast<uint64_t>(((Wide{turn} + 1) * lighter - lighter / 2 - 1) / total);
    const Wide start = span_start(span);
    const uint64_t draw = rng::philox({span, node, 0, 0}, key)[0];
    const Wide chosen = start + ((span_start(span + 1) - start) * draw >> 64);
    return {span + (turn > chosen ? 1 : 0), turn == chosen};
  }
};

}  // namespace

Interleave::Interleave(std::span<const double> weights) : part_count_(weights.size()) {
  const double largest = *std::max_element(weights.begin(), weights.end());
  double sum = 0;
  for (const double weight : weights) sum += weight / largest;

  using Entry = std::pair<uint64_t, uint32_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> lightest;
  const auto add = [&](const Node& node) {
    if (node.weight > 0) lightest.emplace(node.weight, nodes_.size());
    nodes_.push_back(node);
  };
  const auto take = [&] {
    const uint32_t node = lightest.top().second;
    lightest.pop();
    return node;
  };
  for (const double weight : weights) {
    add({static_cast<uint64_t>(weight / largest / sum * kTotalWeight)});
  }
  while (lightest.size() > 1) {
    const uint32_t lighter = take();
    const uint32_t heavier = take();
    add({nodes_[lighter].weight + nodes_[heavier].weight, lighter, heavier});
  }
  root_ = take();
}

Interleave::Pick Interleave::at(uint64_t seed, uint64_t stream, Turn turn) const {
  uint32_t number = root_;
  while (number >= part_count_) {
    const Node& node = nodes_[number];
    const Fork fork{nodes_[node.lighter].weight, node.weight, {seed, stream}, number};
    const auto [before, is_lighter] = fork.deal(turn.number);
    const uint64_t before_epoch = fork.deal(turn.epoch_start).lighter_turns_before;
    turn = is_lighter ? Turn{before, before_epoch}
                      : Turn{turn.number - before, turn.epoch_start - before_epoch};
    number = is_lighter ? node.lighter : node.heavier;
  }
  return {number, turn};
}

}  // namespace loaderd
