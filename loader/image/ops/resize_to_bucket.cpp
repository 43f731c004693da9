#include <algorithm>
#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class ResizeToBucket final : public ImageOp {
 public:
  explicit ResizeToBucket(const Value& arguments)
      : filter_(read_filter(arguments)), crops_at_random_(arguments["random_crop"].boolean()) {
    for (const Value& size : arguments["sizes"].list()) {
      if (!size.is_list()) size.reject("a height and a width");
      sizes_.push_back(read_size(size));
    }
    if (sizes_.empty()) arguments["sizes"].reject("at least one size");
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size image = recipe.size();
    const Size bucket = std::ranges::min(sizes_, {}, [&](Size size) {
      return ratio_distance(1.0 * size.width / size.height, 1.0 * image.width / image.height);
    });
    const double scale =
        std::max(1.0 * bucket.width / image.width, 1.0 * bucket.height / image.height);
    const Size covering{round_half_even(image.width * scale),
                        round_half_even(image.height * scale)};
    recipe.resize(covering, filter_);
    const auto start = [&](int spare) {
      return crops_at_random_ ? static_cast<int>(draw.random.below(spare + 1)) : spare / 2;
    };
    const Box box{start(covering.width - bucket.width), start(covering.height - bucket.height),
                  bucket.width, bucket.height};
    draw.note("resized", std::vector{covering.height, covering.width});
    note_box(draw, box);
    recipe.crop(box);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return std::nullopt; }

 private:
  Filter filter_;
  bool crops_at_random_;
  std::vector<Size> sizes_;
};

const OpRegistration registration(
    {"ResizeToBucket",
     "Resizes to cover the one of `sizes` that has the nearest aspect ratio, and crops to it.",
     {{"sizes", Takes::sizes},
      kFilterParameter,
      {"random_crop", Takes::boolean, "false"},
      kSeedParameter},
     kMakeOp<ResizeToBucket>});

}  // namespace
}  // namespace loaderd
