#include <algorithm>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class RandomCrop final : public ImageOp {
 public:
  explicit RandomCrop(const Value& arguments)
      : size_(read_size(arguments["size"])),
        margins_(arguments["padding"].is_null() ? Margins{} : read_margins(arguments["padding"])),
        pad_if_needed_(arguments["pad_if_needed"].boolean()),
        border_(read_border(arguments)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const Margins margins = margins_for(recipe.size());
    const Size padded = margins.around(recipe.size());
    if (padded.width < size_.width || padded.height < size_.height) {
      fail(ErrorKind::data,
           "RandomCrop cannot take {}x{} pixels from {}x{}; resize first or set pad_if_needed",
           size_.width, size_.height, padded.width, padded.height);
    }
    const int top = static_cast<int>(draw.random.below(padded.height - size_.height + 1));
    const int left = static_cast<int>(draw.random.below(padded.width - size_.width + 1));
    const Box box{left, top, size_.width, size_.height};
    note_box(draw, box);
    draw.note("padding", std::vector{margins.left, margins.top, margins.right, margins.bottom});
    recipe.pad(margins, border_);
    recipe.crop(box);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return size_; }
  Role role() const override {
    return margins_ == Margins{} && !pad_if_needed_ ? Role::moves_pixels : Role::changes_pixels;
  }

 private:
  // What is missing goes on both sides, so that the image can land anywhere in the crop.
  Margins margins_for(Size image) const {
    if (!pad_if_needed_) return margins_;
    const int across = std::max(0, size_.width - margins_.around(image).width);
    const int down = std::max(0, size_.height - margins_.around(image).height);
    return {margins_.left + across, margins_.top + down, margins_.right + across,
            margins_.bottom + down};
  }

  Size size_;
  Margins margins_;
  bool pad_if_needed_;
  Border border_;
};

const OpRegistration registration({"RandomCrop",
                                   "Crops `size` at a random place, after any padding.",
                                   {kSizeParameter,
                                    {"padding", Takes::integers, "null"},
                                    {"pad_if_needed", Takes::boolean, "false"},
                                    kFillParameter,
                                    {"padding_mode", Takes::text, R"("constant")"},
                                    kSeedParameter},
                                   kMakeOp<RandomCrop>});

}  // namespace
}  // namespace loaderd
