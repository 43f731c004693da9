#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

TensorFormat read_format(const Value& arguments, int channels) {
  for (const char* name : {"mean", "std"}) {
    if (channels == 1 && arguments[name].one_or_many().size() != 1) {
      arguments[name].reject("one number, since the image has one channel");
    }
  }
  const Normalization normalization{
      read_channels(arguments["mean"]), read_channels(arguments["std"]),
      static_cast<Scaling>(arguments["scaling"].choice({"divide", "multiply"}))};
  for (const float deviation : normalization.deviation) {
    if (deviation == 0) arguments["std"].reject("non-zero");
  }
  constexpr std::array kTypes{kFloat32, kFloat16, kBfloat16};
  return {normalization, kTypes[arguments["dtype"].choice({"float32", "float16", "bfloat16"})],
          arguments["channels_last"].boolean(), channels};
}

class Normalize final : public ImageOp {
 public:
  Normalize(const Value& arguments, const ImageOpBuilder& builder)
      : format_(read_format(arguments, builder.channels())) {}

  // Applied as the pixels are written to the batch.
  void apply(Draw&, Recipe&) const override {}
  Role role() const override { return Role::normalizes; }
  const TensorFormat* format() const override { return &format_; }

 private:
  TensorFormat format_;
};

const OpRegistration registration(
    {"Normalize",
     "Scales pixels to [0, 1], subtracts `mean` and divides by `std`.",
     {{"mean", Takes::numbers},
      {"std", Takes::numbers},
      {"dtype", Takes::dtype, R"("float32")"},
      {"channels_last", Takes::boolean, "false"},
      {"scaling", Takes::text, R"("divide")"}},
     kMakeOp<Normalize>});

}  // namespace
}  // namespace loaderd
