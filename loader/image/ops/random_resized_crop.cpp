#include <algorithm>

#include "loader/image/ops/random_box.hpp"

namespace loaderd {
namespace {

class RandomResizedCrop final : public ImageOp {
 public:
  explicit RandomResizedCrop(const Value& arguments)
      : size_(read_size(arguments["size"])),
        filter_(arguments, read_filter),
        boxes_(arguments["scale"].range(0), arguments["ratio"]) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size image = recipe.size();
    const auto fits = [&](Size size) {
      return size.pixels() > 0 && size.width <= image.width && size.height <= image.height;
    };
    const Box box = boxes_.draw(image, draw.random, fits).value_or(largest_central_box(image));
    note_box(draw, box);
    recipe.crop(box);
    recipe.resize(size_, filter_.draw(draw));
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return size_; }

 private:
  Box largest_central_box(Size image) const {
    const double ratio = static_cast<double>(image.width) / image.height;
    const auto [narrowest, widest] = boxes_.ratio();
    Size size = image;
    if (ratio < narrowest) size.height = std::max(1, round_half_even(image.width / narrowest));
    if (ratio > widest) size.width = std::max(1, round_half_even(image.height * widest));
    return {(image.width - size.width) / 2, (image.height - size.height) / 2, size.width,
            size.height};
  }

  Size size_;
  FilterChoice filter_;
  RandomBox boxes_;
};

const OpRegistration registration(
    {"RandomResizedCrop",
     "Crops a random area and aspect ratio, and resizes it to `size`.",
     {kSizeParameter,
      {"scale", Takes::numbers, "[0.08, 1.0]"},
      {"ratio", Takes::numbers, "[0.75, 1.3333333333333333]"},
      kFilterParameter,
      kAntialiasParameter,
      kSeedParameter},
     kMakeOp<RandomResizedCrop>});

}  // namespace
}  // namespace loaderd
