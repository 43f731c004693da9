#include <algorithm>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class CenterCrop final : public ImageOp {
 public:
  explicit CenterCrop(const Value& arguments) : size_(read_size(arguments["size"])) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size image = recipe.size();
    const Size kept{std::min(image.width, size_.width), std::min(image.height, size_.height)};
    const Box box{round_half_even((image.width - kept.width) / 2.0),
                  round_half_even((image.height - kept.height) / 2.0), kept.width, kept.height};
    note_box(draw, box);
    recipe.crop(box);
    const Size missing{size_.width - kept.width, size_.height - kept.height};
    recipe.pad(
        {missing.width / 2, missing.height / 2, (missing.width + 1) / 2, (missing.height + 1) / 2},
        Border{});
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return size_; }

 private:
  Size size_;
};

const OpRegistration registration({"CenterCrop",
                                   "Crops the middle, and pads a smaller image with black.",
                                   {kSizeParameter},
                                   kMakeOp<CenterCrop>});

}  // namespace
}  // namespace loaderd
