#pragma once

#include <string>
#include <vector>

namespace loaderd::shards {

struct Match {
  std::string path;
  std::string pattern;  // the last part of the one that found it
};

// Throws a data Error if names such as train-00002-of-00004 show that a file is missing, and a
// pattern would have matched it.
void require_whole_series(const std::vector<Match>& matches);

}  // namespace loaderd::shards
