#pragma once

#include "loader/image/pixels/line.hpp"
#include "loader/image/pixels/side_taps.hpp"

namespace loaderd {

// Resizes and crops a stream of lines, keeping only those that the filter still reaches.
class VerticalPass {
 public:
  // Line `y` stays in its slot until a line a power of two further down takes it.
  struct Ring {
    LineBuffer first_slot;
    size_t slot_mask = 0;

    LineBuffer slot(size_t y) const {
      return {first_slot.data + (y & slot_mask) * first_slot.bytes(), first_slot.plane_bytes};
    }
  };
  using Kernel = void (*)(const SideTaps&, int output, Ring, uint8_t* result);

  // Lines have `width` pixels, and are counted from the first one needed.
  void begin(const Side& side, int width);
  const SideTaps& taps() const { return taps_; }

  // Nearest sampling passes over some lines.
  bool needs(int y) const { return y >= taps_.first.data()[next_output_]; }
  // Where line `y` is best made, to spare `push` a copy.
  LineBuffer slot(int y) const { return ring_.slot(y); }

  // Calls `emit(line, output)` for each output that line `y` completes.
  template <class Emit>
  void push(const Line& line, int y, Emit emit) {
    const bool blends = taps_.taps > 1;
    if (blends && line[0] != slot(y).data) keep(line, y);
    for (; next_output_ < outputs_ && last_tap(next_output_) <= y; ++next_output_) {
      if (blends) kernel_(taps_, next_output_, ring_, blended_.data);
      emit(blends ? blended_.line() : line, next_output_);
    }
  }

 private:
  int last_tap(int output) const { return taps_.first.data()[output] + taps_.taps - 1; }
  void keep(const Line& line, int y) const;

  SideTaps taps_;
  Kernel kernel_ = nullptr;
  Scratch<uint8_t> memory_;
  Ring ring_;
  LineBuffer blended_;
  int width_ = 0;
  int outputs_ = 0;
  int next_output_ = 0;
};

}  // namespace loaderd
