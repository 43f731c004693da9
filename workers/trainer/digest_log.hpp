#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "loader/base/report.hpp"
#include "loader/plan/state.hpp"
#include "shm/descriptor.hpp"
#include "workers/protocol/slot.hpp"
#include "workers/trainer/options.hpp"
#include "workers/trainer/shared_dataset.hpp"

namespace loaderd {

// Appends a line for each delivered step, for `loaderd diff`. docs/debugging.md has the format.
class DigestLog {
 public:
  struct Step {
    uint64_t seed = 0;
    Place start;          // of the step, on all ranks
    uint64_t number = 0;  // in its epoch
    uint64_t first = 0;   // the position of this rank's first sample
  };

  // Throws if the file cannot be written, holds something else, or is in use for other data.
  DigestLog(const Options& options, const SharedDataset& dataset, bool is_native,
            const Identity& identity);

  // A full disk is no reason to lose a batch, so a failure is only logged.
  void write(const Step& step, std::span<const SampleRecord> samples);

 private:
  std::string header(const Step& step) const;
  std::string line_break_if_torn() const;

  std::string path_;
  Report settings_;
  shm::Descriptor file_;
  std::shared_ptr<const std::string> claim_;
  std::optional<Step> last_;  // absent if the next line needs a header
  bool warned_ = false;
};

}  // namespace loaderd
