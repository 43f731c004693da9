#include "loader/plan/sharding.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>
#include <vector>

namespace loaderd {
namespace {

// Every rank's share of the step at `position`.
std::vector<Share> shares_at(Sharding sharding, uint64_t position) {
  std::vector<Share> shares;
  for (sharding.rank = 0; sharding.rank < sharding.world_size; ++sharding.rank) {
    shares.push_back(sharding.share(position));
  }
  return shares;
}

// Returns where the step ends.
uint64_t check_step(const Sharding& sharding, uint64_t position) {
  const std::vector<Share> shares = shares_at(sharding, position);
  const uint64_t end = shares.front().step_end;
  std::set<std::pair<uint64_t, uint32_t>> repeats;
  uint64_t next = position;
  for (const Share& share : shares) {
    REQUIRE(share.step_end == end);
    REQUIRE(share.count <= sharding.batch_size);
    REQUIRE(share.count + 1 >= shares.front().count);
    REQUIRE((share.count > 0 || sharding.pad == Pad::never));
    REQUIRE((share.count == shares.front().count || sharding.pad != Pad::equal_shares));
    for (uint64_t number = 0; number < share.count; ++number) {
      const Share::Row row = share.row(number);
      REQUIRE((row.repeat > 0) == (number >= share.count - share.padding()));
      if (row.repeat == 0) {
        REQUIRE((row.position == next++ && repeats.empty()));
      } else {
        REQUIRE((row.position >= position && row.position < end));
        REQUIRE(repeats.emplace(row.position, row.repeat).second);
      }
    }
  }
  const bool starves = end - position < sharding.world_size;
  const bool pads = sharding.pad == Pad::equal_shares || (sharding.pad != Pad::never && starves);
  REQUIRE(repeats.size() < (pads ? sharding.world_size : 1));
  REQUIRE(next == end);
  return end;
}

void check_epoch(Sharding sharding) {
  std::vector<uint64_t> steps(sharding.world_size);
  uint64_t position = 0;
  while (sharding.has_step(position)) {
    REQUIRE(sharding.steps_before(position) == steps.front());
    const std::vector<Share> shares = shares_at(sharding, position);
    for (size_t rank = 0; rank < steps.size(); ++rank) steps[rank] += shares[rank].count > 0;
    position = check_step(sharding, position);
  }
  const uint64_t rest = sharding.length % (sharding.batch_size * sharding.world_size);
  REQUIRE(position == sharding.length - (sharding.drop_last ? rest : 0));
  for (sharding.rank = 0; sharding.rank < sharding.world_size; ++sharding.rank) {
    REQUIRE(sharding.steps() == steps[sharding.rank]);
  }
}

}  // namespace

TEST_CASE("ranks share every position once and evenly, and repeat only to pad as asked") {
  for (uint64_t length = 0; length <= 45; ++length) {
    for (uint64_t batch_size = 1; batch_size <= 4; ++batch_size) {
      for (uint64_t world_size = 1; world_size <= 7; ++world_size) {
        INFO("length ", length, ", batch ", batch_size, ", world ", world_size);
        for (const Pad pad : {Pad::never, Pad::starved_ranks, Pad::equal_shares}) {
          check_epoch({length, batch_size, 0, world_size, false, pad});
          check_epoch({length, batch_size, 0, world_size, true, pad});
        }
      }
    }
  }
}

TEST_CASE("the largest lengths and worlds do not overflow") {
  const Sharding sharding{INT64_MAX, 1 << 24, (1 << 20) - 1, 1 << 20, false, Pad::starved_ranks};
  CHECK(sharding.steps() == 1 << 19);
  CHECK(sharding.share(INT64_MAX - 1).row(0).repeat == (1 << 20) - 1);
  CHECK(sharding.steps_before(INT64_MAX) == 1 << 19);
}

}  // namespace loaderd
