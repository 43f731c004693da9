#pragma once

#include <optional>

#include "loader/image/pixels/horizontal_pass.hpp"
#include "loader/image/pixels/image.hpp"
#include "loader/image/pixels/tensor_format.hpp"
#include "loader/image/pixels/tensor_writer.hpp"
#include "loader/image/pixels/vertical_pass.hpp"

namespace loaderd {

// A picture of one colour, with the result of a Warp inside it.
struct Frame {
  Size size;
  Box inner;
  Rgb fill{};
};

// The fused, vectorised path: takes source rows as a decoder makes them and writes the finished
// result. One per worker, so that its buffers are reused.
class Warper final : public RowSink {
 public:
  // Each returns the part of the image that the result depends on. `write` must then be given
  // exactly that part, and the result is complete, and visible to other processes, after its last
  // row.
  Box begin(const Warp& warp, const TensorFormat& format, void* tensor,
            const std::optional<Frame>& frame = {});
  Box begin(const Warp& warp, Image& result, const std::optional<Frame>& frame = {});

  void write(const Rows& band) override;

 private:
  Box plan(const Warp& warp);
  void begin_frame(const std::optional<Frame>& frame);
  void take(const Line& line, int y);
  void put(const Line& line, int y) const;

  HorizontalPass horizontal_;
  VerticalPass vertical_;
  TensorWriter writer_;
  Scratch<uint8_t> line_memory_;
  LineBuffer finished_line_;  // used only when the vertical pass goes first
  std::optional<Frame> frame_;
  Scratch<uint8_t> frame_memory_;
  LineBuffer framed_line_;
  bool vertical_first_ = false;
  bool flip_vertical_ = false;
  int height_ = 0;
  int rows_taken_ = 0;
};

}  // namespace loaderd
