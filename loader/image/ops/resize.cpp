#include <algorithm>
#include <climits>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class Resize final : public ImageOp {
 public:
  explicit Resize(const Value& arguments) : filter_(read_filter(arguments)) {
    const Value size = arguments["size"];
    const Value max_size = arguments["max_size"];
    if (!size.is_null()) {
      const Size sides = read_size(size);
      if (size.one_or_many().size() == 2) {
        exact_ = sides;
      } else {
        shorter_ = sides.width;
      }
    }
    if (exact_ && !max_size.is_null()) max_size.reject("absent when size gives both sides");
    if (size.is_null() || !max_size.is_null()) {
      longest_ = max_size.integer(shorter_.value_or(0) + 1, kMaxSide);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size size = *result_size(recipe.size());
    note_size(draw, size);
    recipe.resize(size, filter_);
  }

  std::optional<Size> result_size(std::optional<Size> input) const override {
    if (exact_ || !input) return exact_;
    int64_t shorter = std::min(input->width, input->height);
    int64_t longer = std::max(input->width, input->height);
    if (shorter_) {
      longer = *shorter_ * longer / shorter;
      shorter = *shorter_;
    }
    if (longest_ && (!shorter_ || longer > *longest_)) {
      shorter = *longest_ * shorter / longer;
      longer = *longest_;
    }
    const Size portrait{static_cast<int>(shorter),
                        static_cast<int>(std::min<int64_t>(longer, INT_MAX))};
    return input->width <= input->height ? portrait : Size{portrait.height, portrait.width};
  }

 private:
  Filter filter_;
  std::optional<Size> exact_;
  std::optional<int64_t> shorter_;
  std::optional<int64_t> longest_;
};

const OpRegistration registration(
    {"Resize",
     "Resizes to (height, width), or the shorter side to `size` with the longer at most "
     "`max_size`.",
     {{"size", Takes::integers_or_null},
      kFilterParameter,
      {"max_size", Takes::integer, "null"},
      kAntialiasParameter},
     kMakeOp<Resize>});

}  // namespace
}  // namespace loaderd
