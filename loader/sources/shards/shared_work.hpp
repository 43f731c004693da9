#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

namespace loaderd::shards {

// One try at one shard.
struct Attempt {
  size_t shard;
  bool wait;  // for another process that has claimed the shard; else give up and return false
  std::atomic<float>& fraction_done;
};

// Does `work` on every shard, in threads, showing progress on a terminal. Shards that other
// processes have claimed are put off until the rest are done. Throws the first shard's error, with
// its path.
void share_work(const std::string& activity, const std::vector<std::string>& paths,
                const std::function<bool(const Attempt&)>& work);

}  // namespace loaderd::shards
