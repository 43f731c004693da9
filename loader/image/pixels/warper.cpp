#include "loader/image/pixels/warper.hpp"

#include "loader/image/pixels/filter_weights.hpp"

namespace loaderd {

Box Warper::begin(const Warp& warp, const TensorFormat& format, void* tensor,
                  const std::optional<Frame>& frame) {
  writer_.begin(format, frame ? frame->size : warp.window.size(), tensor);
  begin_frame(frame);
  return plan(warp);
}

Box Warper::begin(const Warp& warp, Image& result, const std::optional<Frame>& frame) {
  writer_.begin(frame ? frame->size : warp.window.size(), result);
  begin_frame(frame);
  return plan(warp);
}

// Writes the rows above and below, and leaves a line with the colour on both sides.
void Warper::begin_frame(const std::optional<Frame>& frame) {
  frame_ = frame;
  if (!frame) return;
  framed_line_.plane_bytes = round_up(frame->size.width, kCacheLineBytes);
  framed_line_.data = frame_memory_.reserve(framed_line_.bytes() + kRowSlackBytes);
  for (int channel = 0; channel < kChannels; ++channel)
    std::memset(framed_line_.plane(channel), frame->fill[channel], framed_line_.plane_bytes);
  for (int y = 0; y < frame->size.height; ++y) {
    if (y < frame->inner.top || y >= frame->inner.bottom()) writer_.write(framed_line_.line(), y);
  }
}

Box Warper::plan(const Warp& warp) {
  const Box window = warp.window;
  vertical_first_ = resizes_vertically_first(warp.source.size(), warp.resized);
  flip_vertical_ = warp.flip_vertical;
  height_ = window.height;
  rows_taken_ = 0;
  finished_line_.plane_bytes = round_up(window.width, kCacheLineBytes);
  finished_line_.data = line_memory_.reserve(finished_line_.bytes());

  horizontal_.begin({warp.source.width, warp.resized.width, warp.filter, window.left, window.width,
                     warp.flip_horizontal});
  const SideTaps& columns = horizontal_.taps();
  vertical_.begin({warp.source.height, warp.resized.height, warp.filter, window.top, window.height},
                  vertical_first_ ? columns.source_count : window.width);
  const SideTaps& rows = vertical_.taps();
  return {warp.source.left + columns.source_start, warp.source.top + rows.source_start,
          columns.source_count, rows.source_count};
}

void Warper::write(const Rows& band) {
  for (int y = 0; y < band.size.height; ++y, ++rows_taken_) {
    if (vertical_.needs(rows_taken_))
      take({band.row(0, y), band.row(1, y), band.row(2, y)}, rows_taken_);
  }
  if (rows_taken_ == vertical_.taps().source_count) TensorWriter::finish();
}

// A line goes through every stage before the next one starts, so the arithmetic runs while earlier
// results drain to memory.
void Warper::take(const Line& line, int y) {
  const auto emit = [&](const Line& blended, int output) {
    put(vertical_first_ ? horizontal_.apply(blended, finished_line_) : blended,
        flip_vertical_ ? height_ - 1 - output : output);
  };
  vertical_.push(vertical_first_ ? line : horizontal_.apply(line, vertical_.slot(y)), y, emit);
}

void Warper::put(const Line& line, int y) const {
  if (!frame_) {
    writer_.write(line, y);
    return;
  }
  const Box inner = frame_->inner;
  for (int channel = 0; channel < kChannels; ++channel)
    std::memcpy(framed_line_.plane(channel) + inner.left, line[channel], inner.width);
  writer_.write(framed_line_.line(), inner.top + y);
}

}  // namespace loaderd
