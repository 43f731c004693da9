#pragma once

#include "log_reader.hpp"

namespace loaderd::cli {

// A place at which two logs have different samples, or which one of them passed over.
struct Difference {
  std::optional<LoggedSample> a;
  std::optional<LoggedSample> b;

  const LoggedSample& either() const { return a ? *a : *b; }
};

struct Comparison {
  uint64_t compared = 0;
  uint64_t differing = 0;
  // Samples from before the other log begins or after it ends.
  uint64_t only_a = 0;
  uint64_t only_b = 0;
  std::optional<Difference> first;
};

// The result points into the logs.
Comparison compare(const Log& a, const Log& b);

}  // namespace loaderd::cli
