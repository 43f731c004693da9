#include "loader/ops/op.hpp"

namespace loaderd {
namespace {

class Pad final : public Op {
 public:
  explicit Pad(const Value& arguments)
      : margins_(Margins::read(arguments["padding"])), border_(Border::read(arguments)) {}

  void draw(Draw& draw) const override { draw.recipe.pad(margins_, border_); }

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
     {{"padding"}, {"fill", "0"}, {"padding_mode", R"("constant")"}},
     make_op<Pad>});

}  // namespace
}  // namespace loaderd
