#include "loader/image/recipes/mask_writer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "loader/image/pixels/filter_weights.hpp"
#include "loader/image/pixels/map_values.hpp"
#include "loader/image/pixels/tensor_writer.hpp"

// Every step but an affine one moves rows and columns independently, so those come down to two
// lists of stored positions, and the mask is read once.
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
  explicit Sides(Size size) : columns(size.width), rows(size.height) {}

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
  void operator()(const auto& /*other_step*/) {}
};

// In place of a stored value, where a step has added a pixel.
constexpr int32_t kAdded = -1;

// A mask after a recipe, one line at a time.
class MovedMask {
 public:
  MovedMask(const Mask& mask, const Recipe& recipe) : mask_(mask), sides_(mask.size()) {
    for (const PixelStep& step : recipe.steps()) {
      std::visit(sides_, step);
      if (const auto* affine = std::get_if<AffineStep>(&step)) transform(*affine);
    }
  }

  // Calls `take(y, values, is_new)` for each line. One that is not new repeats the last.
  void for_each_line(auto take) const {
    const std::vector<int>& columns = sides_.columns.sources();
    std::vector<int32_t> line(columns.size());
    std::optional<int> row_in_line;
    int y = 0;
    for (const int row : sides_.rows.sources()) {
      const bool is_new = std::exchange(row_in_line, row) != row;
      if (is_new) sample_row(row, columns, line.data());
      take(y++, std::span<const int32_t>(line), is_new);
    }
  }

 private:
  void sample_row(int row, std::span<const int> columns, int32_t* line) const {
    const auto sample = [=](auto value_at) {
#pragma GCC unroll 4
      for (size_t x = 0; x < columns.size(); ++x) {
        line[x] = columns[x] == Border::kFilled ? kAdded : value_at(columns[x]);
      }
    };
    if (row == Border::kFilled) {
      std::fill_n(line, columns.size(), kAdded);
    } else if (!is_transformed_) {
      sample([stored = mask_.row(row)](int x) -> int32_t { return stored[x]; });
    } else {
      const Rows bytes = transformed_.rows().crop({0, row, 1, 1});
      sample([&](int x) {
        return bytes.planes[2][x] != 0 ? kAdded : bytes.planes[1][x] << 8 | bytes.planes[0][x];
      });
    }
  }

  // As an image whose channels are a value's two bytes, and whether it was added.
  void transform(const AffineStep& step) {
    Image before;
    before.reset({static_cast<int>(sides_.columns.sources().size()),
                  static_cast<int>(sides_.rows.sources().size())});
    for_each_line([&](int y, std::span<const int32_t> line, bool) {
      for (int byte = 0; byte < kChannels; ++byte) {
        map_values(line.data(), line.size(), before.row(byte, y),
                   [byte](int32_t value) { return static_cast<uint8_t>(value >> (8 * byte)); });
      }
    });
    Scratch<uint8_t> working;
    transform_affinely(before.rows(), step.affine, step.size, Filter::nearest, {0, 0, 1}, working,
                       transformed_);
    is_transformed_ = true;
    sides_ = Sides(step.size);
  }

  const Mask& mask_;
  Sides sides_;
  Image transformed_;
  bool is_transformed_ = false;
};

}  // namespace

void write_mask(const Mask& mask, const Recipe& recipe, const MaskValues& values, int64_t* result) {
  const std::span<const int64_t> remap = values.remap;
  const auto class_of = [remap, padding = values.padding](int32_t value) -> int64_t {
    return value == kAdded ? padding : value < std::ssize(remap) ? remap[value] : value;
  };
  std::vector<int64_t> classes(recipe.size().width);
  MovedMask(mask, recipe).for_each_line([&](int y, std::span<const int32_t> line, bool is_new) {
    if (is_new) std::ranges::transform(line, classes.begin(), class_of);
    stream_bytes(bytes_of(std::span(classes)),
                 reinterpret_cast<uint8_t*>(result + y * line.size()));
  });
  TensorWriter::finish();
}

void write_mask_bits(const Mask& mask, const Recipe& recipe, int count, uint8_t* result) {
  const size_t width = recipe.size().width;
  const size_t plane_bytes = recipe.size().pixels();
  std::vector<uint16_t> bits(width);
  std::vector<uint8_t> lines(count * width);
  uint32_t present = 0;  // the bits that are set anywhere in the line
  MovedMask(mask, recipe).for_each_line([&](int y, std::span<const int32_t> line, bool is_new) {
    if (is_new) {
      map_values(line.data(), width, bits.data(), [](int32_t value) { return std::max(value, 0); });
      const uint32_t earlier =
          std::exchange(present, std::ranges::fold_left(bits, uint16_t{}, std::bit_or<uint16_t>()));
      for (int bit = 0; bit < count; ++bit) {
        if (((earlier | present) >> bit & 1) == 0) continue;
        map_values(bits.data(), width, &lines[bit * width],
                   [bit](uint16_t value) { return value >> bit & 1; });
      }
    }
    for (int bit = 0; bit < count; ++bit) {
      std::copy_n(&lines[bit * width], width, result + bit * plane_bytes + y * width);
    }
  });
}

}  // namespace loaderd
