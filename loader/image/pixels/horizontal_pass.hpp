#pragma once

#include "loader/image/pixels/line.hpp"
#include "loader/image/pixels/side_taps.hpp"

namespace loaderd {

// Resizes, crops and flips one line at a time.
class HorizontalPass {
 public:
  // A side's taps, with what the kernel needs to fetch them.
  struct Plan : SideTaps {
    Scratch<int32_t> window_starts;
    Scratch<int32_t> shuffles;
    Scratch<int32_t> spread_digits;
  };
  using Kernel = void (*)(const Plan&, const Line&, LineBuffer);

  void begin(const Side& side);
  const SideTaps& taps() const { return plan_; }

  // `source` starts at the first pixel needed. Returns it if the pass changes nothing, and
  // otherwise the line written to `result`.
  Line apply(const Line& source, LineBuffer result) const {
    if (!kernel_) return source;
    kernel_(plan_, source, result);
    return result.line();
  }

 private:
  Plan plan_;
  Kernel kernel_ = nullptr;
};

}  // namespace loaderd
