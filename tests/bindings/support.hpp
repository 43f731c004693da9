#pragma once

#include <doctest/doctest.h>
#include <sys/types.h>

#include <filesystem>
#include <loaderd.hpp>
#include <string>
#include <vector>

namespace loaderd::testing {

// A temporary ImageFolder with a random crop. Its coordinator is spawned.
class Photos {
 public:
  static constexpr uint64_t kCount = 23;
  static constexpr const char* kTransform =
      R"([{"op": "RandomResizedCrop", "size": 64}, {"op": "Normalize", "mean": 0.5, "std": 0.25}])";

  Photos();
  Photos(const Photos&) = delete;
  Photos& operator=(const Photos&) = delete;
  ~Photos();

  Dataset open() const;
  std::filesystem::path file(uint64_t index) const;

 private:
  std::filesystem::path root_;
};

// One field, "noise", of each sample's own random words. `before` runs first, and may return the
// cause of a failure. Its coordinator is forked.
using SampleHook = const char* (*)(uint64_t index);
Dataset noise(uint64_t length, SampleHook before = nullptr);

// A sample's index, and the bytes of its first field.
using Row = std::pair<int64_t, std::string>;
using Rows = std::vector<Row>;
void append(const Batch& batch, Rows& rows);
Rows read_pass(Loader& loader);

// The coordinator, then the workers.
std::vector<pid_t> processes(const Loader& loader);
// A number in the loader's statistics.
uint64_t statistic(const Loader& loader, const std::string& name);

}  // namespace loaderd::testing
