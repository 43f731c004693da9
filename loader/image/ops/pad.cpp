#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class Pad final : public ImageOp {
 public:
  explicit Pad(const Value& arguments)
      : margins_(read_margins(arguments["padding"])), border_(read_border(arguments)) {}

  void apply(Draw&, Recipe& recipe) const override { recipe.pad(margins_, border_); }

  std::optional<Size> result_size(std::optional<Size> input) const override {
    if (!input) return std::nullopt;
    const Size size = margins_.around(*input);
    if (size.width < 1 || size.height < 1 || size.pixels() > kMaxPixels) {
      fail(ErrorKind::argument, "Pad would turn {}x{} pixels into {}x{}, and an image has 1 to {}",
           input->width, input->height, size.width, size.height, kMaxPixels);
    }
    return size;
  }

 private:
  Margins margins_;
  Border border_;
};

const OpRegistration registration(
    {"Pad",
     "Adds `padding` on all sides, or (horizontal, vertical), or (left, top, right, bottom).",
     {{"padding", Takes::integers}, kFillParameter, {"padding_mode", Takes::text, R"("constant")"}},
     kMakeOp<Pad>});

}  // namespace
}  // namespace loaderd
