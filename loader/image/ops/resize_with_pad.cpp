#include <algorithm>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

// Pillow's ImageOps.pad.
class ResizeWithPad final : public ImageOp {
 public:
  explicit ResizeWithPad(const Value& arguments)
      : size_(read_size(arguments["size"])),
        filter_(read_interpolation(arguments)),
        border_{.fill = read_fill(arguments["fill"])} {
    const std::vector<Value> centering = arguments["centering"].list();
    if (centering.size() != 2) arguments["centering"].reject("two numbers, across and down");
    share_left_ = centering[0].number(0, 1);
    share_above_ = centering[1].number(0, 1);
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size inner = largest_fit(recipe.size());
    const Box box{round_half_even((size_.width - inner.width) * share_left_),
                  round_half_even((size_.height - inner.height) * share_above_), inner.width,
                  inner.height};
    note_box(draw, box);
    recipe.resize(inner, filter_);
    recipe.pad({box.left, box.top, size_.width - box.right(), size_.height - box.bottom()},
               border_);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return size_; }

 private:
  Size largest_fit(Size image) const {
    const auto scaled = [](double side, double other, int resized_other) {
      return std::max(1, round_half_even(side / other * resized_other));
    };
    if (int64_t{image.width} * size_.height > int64_t{image.height} * size_.width) {
      return {size_.width, scaled(image.height, image.width, size_.width)};
    }
    return {scaled(image.width, image.height, size_.height), size_.height};
  }

  Size size_;
  Filter filter_;
  Border border_;
  double share_left_;
  double share_above_;
};

const OpRegistration registration(
    {"ResizeWithPad",
     "Resizes to fit inside `size` with the same aspect ratio, and pads the rest.",
     {kSizeParameter,
      kFilterParameter,
      kFillParameter,
      {"centering", Takes::numbers, "[0.5, 0.5]"}},
     kMakeOp<ResizeWithPad>});

}  // namespace
}  // namespace loaderd
