#include "loader/image/recipes/mask_writer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "loader/image/pixels/filter_weights.hpp"
#include "loader/image/pixels/tensor_writer.hpp"

// Every step moves rows and columns independently, so a whole recipe comes down to two lists of
// stored positions, and the mask is read once.
namespace loaderd {
namespace {

// For each position along one side of the result: the stored position, or Border::kFilled.
class Side {
 public:
  explicit Side(int length) : sources_(length) { std::iota(sources_.begin(), sources_.end(), 0); }

  const std::vector<int>& sources() const { return sources_; }

  void crop(int start, int count) {
    rebuild(count, [&](int position) { return start + position; });
  }
  void resize(int count) {
    NearestWalk walk(length(), count);
    rebuild(count, [&](int) { return walk.next(); });
  }
  void flip() { std::reverse(sources_.begin(), sources_.end()); }
  void pad(int before, int after, const Border& border) {
    rebuild(before + length() + after,
            [&](int position) { return border.source_of(position - before, length()); });
  }

 private:
  int length() const { return static_cast<int>(sources_.size()); }

  template <class SourceOf>
  void rebuild(int count, SourceOf source_of) {
    std::vector<int> sources(count);
    for (int position = 0; position < count; ++position) {
      const int source = source_of(position);
      sources[position] = source == Border::kFilled ? source : sources_[source];
    }
    sources_ = std::move(sources);
  }

  std::vector<int> sources_;
};

struct Sides {
  Side columns;
  Side rows;

  void operator()(const CropStep& crop) {
    columns.crop(crop.box.left, crop.box.width);
    rows.crop(crop.box.top, crop.box.height);
  }
  void operator()(const ResizeStep& resize) {
    columns.resize(resize.size.width);
    rows.resize(resize.size.height);
  }
  void operator()(const FlipStep& flip) {
    if (flip.horizontal) columns.flip();
    if (flip.vertical) rows.flip();
  }
  void operator()(const PadStep& pad) {
    columns.pad(pad.margins.left, pad.margins.right, pad.border);
    rows.pad(pad.margins.top, pad.margins.bottom, pad.border);
  }
  void operator()(const EditStep&) {}
};

// Leaves the columns of padding as they are.
void sample_row(const uint16_t* stored, std::span<const int> columns,
                std::span<const int64_t> remap, int64_t* line) {
  const size_t width = columns.size();
  const auto sample = [=](auto class_of) {
#pragma GCC unroll 4
    for (size_t x = 0; x < width; ++x) {
      if (columns[x] != Border::kFilled) [[likely]]
        line[x] = class_of(stored[columns[x]]);
    }
  };
  if (remap.empty()) {
    sample([](int64_t value) { return value; });
  } else {
    sample([remap](int64_t value) { return value < std::ssize(remap) ? remap[value] : value; });
  }
}

}  // namespace

void write_mask(const Mask& mask, const Recipe& recipe, const MaskValues& values, int64_t* result) {
  Sides sides{Side(mask.size().width), Side(mask.size().height)};
  for (const PixelStep& step : recipe.steps()) std::visit(sides, step);
  const std::vector<int64_t> padding(recipe.size().width, values.padding);
  std::vector<int64_t> line = padding;
  int row_in_line = Border::kFilled;
  for (const int row : sides.rows.sources()) {
    const bool filled = row == Border::kFilled;
    if (!filled && std::exchange(row_in_line, row) != row)
      sample_row(mask.row(row), sides.columns.sources(), values.remap, line.data());
    stream_bytes(bytes_of(std::span(filled ? padding : line)), reinterpret_cast<uint8_t*>(result));
    result += line.size();
  }
  TensorWriter::finish();
}

}  // namespace loaderd
