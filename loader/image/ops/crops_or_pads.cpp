#include <algorithm>
#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

enum class Anchor { center, anywhere, one_draw };

// Crops each side that is too long, and pads each that is too short.
template <Anchor kAnchor>
class CropOrPad final : public ImageOp {
 public:
  explicit CropOrPad(const Value& arguments)
      : size_(read_size(arguments["size"])),
        border_(arguments.has("fill") ? read_border(arguments) : Border{}) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size image = recipe.size();
    const double share = kAnchor == Anchor::one_draw ? draw.random.uniform() : 0;
    // Negative where there is padding before the image.
    const auto start = [&](int spare) {
      if (kAnchor == Anchor::center) return spare < 0 ? spare / 2 : round_half_even(spare / 2.0);
      if (kAnchor == Anchor::one_draw) return round_down(std::max(spare, 0) * share);
      const auto distance = static_cast<int>(draw.random.below(std::abs(spare) + 1));
      return spare < 0 ? -distance : distance;
    };
    const int top = start(image.height - size_.height);
    const int left = start(image.width - size_.width);
    const Box kept{std::max(left, 0), std::max(top, 0), std::min(image.width, size_.width),
                   std::min(image.height, size_.height)};
    const Margins margins{kept.left - left, kept.top - top, size_.width + left - kept.right(),
                          size_.height + top - kept.bottom()};
    note_box(draw, kept);
    if (kAnchor != Anchor::center) {
      draw.note("padding", std::vector{margins.left, margins.top, margins.right, margins.bottom});
    }
    recipe.crop(kept);
    recipe.pad(margins, border_);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return size_; }

 private:
  Size size_;
  Border border_;
};

constexpr Parameter kMode{"padding_mode", Takes::text, R"("constant")"};

const OpRegistration center({"CenterCrop",
                             "Crops the middle, and pads a smaller image with black.",
                             {kSizeParameter},
                             kMakeOp<CropOrPad<Anchor::center>>});
const OpRegistration padded({"CenterCropOrPad",
                             "As timm's: crops the middle, and pads a smaller image.",
                             {kSizeParameter, kFillParameter, kMode},
                             kMakeOp<CropOrPad<Anchor::center>>});
const OpRegistration anywhere({"RandomCropOrPad",
                               "As timm's: crops or pads each side at a random place.",
                               {kSizeParameter, kFillParameter, kMode, kSeedParameter},
                               kMakeOp<CropOrPad<Anchor::anywhere>>});
const OpRegistration fixed(
    {"FixedSizeCrop",
     "As in torchvision's lsj preset: crops at a random place, and pads the right and the bottom.",
     {kSizeParameter, kFillParameter, kMode, kSeedParameter},
     kMakeOp<CropOrPad<Anchor::one_draw>>});

}  // namespace
}  // namespace loaderd
