#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

constexpr size_t kMaxViews = 256;

std::vector<Value> read_views(const Value& given) {
  std::vector<Value> views = given.list();
  if (views.empty() || views.size() > kMaxViews)
    given.reject(formatted("1 to {} lists of ops", kMaxViews));
  return views;
}

// A transform with this op is built once for each view, and each time it stands for that view's
// ops.
class Views final : public ImageOp {
 public:
  Views(const Value& arguments, ImageOpBuilder& builder)
      : ops_(builder.build_view(read_views(arguments["views"]))) {}

  void apply(Draw& draw, Recipe& recipe) const override { ops_.run(draw, recipe); }
  std::optional<Size> result_size(std::optional<Size> input) const override {
    return size_after(ops_, input);
  }
  int result_channels(int input) const override { return channels_after(ops_, input); }
  const TensorFormat* format() const override { return format_of(ops_); }
  Role role() const override { return Role::makes_views; }

 private:
  ImageOps ops_;
};

const OpRegistration registration(
    {"Views",
     "Makes one image with each list of ops in `views`, from one decode.",
     {{"views", Takes::ops}},
     kMakeOp<Views>});

}  // namespace
}  // namespace loaderd
