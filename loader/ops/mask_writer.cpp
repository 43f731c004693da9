#include "loader/ops/mask_writer.hpp"

#include <algorithm>
#include <numeric>

#include "loader/pixels/filter_weights.hpp"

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

void write_row(const uint16_t* stored, std::span<const int> columns, int64_t padding,
               std::span<const int64_t> remap, int64_t* result) {
  for (const int column : columns) {
    if (column == Border::kFilled) {
      *result++ = padding;
    } else {
      *result++ = stored[column] < remap.size() ? remap[stored[column]] : stored[column];
    }
  }
}

}  // namespace

void write_mask(const Mask& mask, const Recipe& recipe, const MaskValues& values, int64_t* result) {
  Sides sides{Side(mask.size().width), Side(mask.size().height)};
  for (const Step& step : recipe.steps()) std::visit(sides, step);
  const std::vector<int>& rows = sides.rows.sources();
  const size_t width = recipe.size().width;
  for (size_t y = 0; y < rows.size(); ++y, result += width) {
    if (rows[y] == Border::kFilled) {
      std::fill_n(result, width, values.padding);
    } else if (y > 0 && rows[y] == rows[y - 1]) {
      std::copy_n(result - width, width, result);
    } else {
      write_row(mask.row(rows[y]), sides.columns.sources(), values.padding, values.remap, result);
    }
  }
}

}  // namespace loaderd
