#pragma once

#include "loader/image/codecs/jpeg/kernels.hpp"

namespace loaderd::jpeg {

// The MCUs that the pixels of `window` depend on.
Box mcus_for(const Frame& frame, Box window);

// Holds the samples of one row of MCUs, as wide as a window needs, and turns them into the window's
// RGB rows.
class Bands {
 public:
  void begin(const Kernels& kernels, const Frame& frame, Box window, RowSink& sink);

  Box mcus() const { return mcus_; }
  // Where the IDCT puts a component's first sample of the row.
  uint8_t* samples(int component) const { return planes_[component]; }
  ptrdiff_t stride() const { return stride_; }

  // Gives the sink all the rows that the samples of `mcu_row` complete.
  void finish_row(int mcu_row);
  // What the sink still lacks.
  Box rest() const { return rest_; }

 private:
  void repeat_chroma_edges();
  Rows convert(int mcu_row, Size size);

  const Kernels* kernels_ = nullptr;
  RowSink* sink_ = nullptr;
  Frame frame_{};
  Box mcus_;
  Box rest_;
  Scratch<uint8_t> memory_;
  // Each has one more row above, where 4:2:0 keeps the last of the MCUs before.
  std::array<uint8_t*, kMaxComponents> planes_{};
  PlaneRow rgb_{};
  ptrdiff_t stride_ = 0;
};

}  // namespace loaderd::jpeg
