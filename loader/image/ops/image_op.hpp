#pragma once

#include <cfloat>
#include <optional>

#include "loader/image/pixels/tensor_format.hpp"
#include "loader/image/recipes/recipe.hpp"
#include "loader/transform/op_list.hpp"

namespace loaderd {

// What a pipeline works on. It is unknown for an op that is checked by itself.
enum class Subject { image, image_and_mask, image_and_objects, batch, unknown };

// What an op does, as far as that limits where it may stand.
enum class Role {
  changes_pixels,
  moves_pixels,  // and nothing else, so it gives the same result on either side of Normalize
  warps_image_alone,
  needs_objects,  // and moves pixels at most
  sets_channels,
  makes_views,
  normalizes,
  erases,
  mixes_batch,
  holds_ops,
};

// What batch ops ask of the dataset.
struct BatchNeeds {
  std::optional<int64_t> classes;
  bool floats = false;
};

// Refuses an op that cannot work where it stands.
class ImageOpBuilder final : public OpBuilder {
 public:
  static constexpr std::string_view kModality = "images";

  // Of an op that makes views, it builds the `view`th.
  explicit ImageOpBuilder(Subject subject = Subject::unknown, int channels = kChannels,
                          size_t view = 0)
      : OpBuilder(kModality), subject_(subject), channels_(channels), view_(view) {}

  // Also true if that is unknown, since ops take more there.
  bool follows_normalize() const { return normalized_ || subject_ == Subject::unknown; }
  BatchNeeds& batch_needs() { return batch_needs_; }
  // Of the image, after the ops so far.
  int channels() const { return channels_; }
  // The ops of one of `views`. They, and those that follow, get streams of their own.
  std::vector<BuiltOp> build_view(std::span<const Value> views);
  // 0 if no op makes views.
  size_t view_count() const { return view_count_; }

 private:
  void admit(const std::string& name, const Op& op, const Value& arguments) override;
  bool is_idle(const std::string& name) const override {
    return name == "RGB" && channels_ == kChannels;
  }

  Subject subject_;
  int channels_;
  size_t view_;
  size_t view_count_ = 0;
  int top_depth_ = 1;  // of the ops that every sample gets
  BatchNeeds batch_needs_;
  bool normalized_ = false;
  bool erased_ = false;
};

// It never touches pixels. It draws its parameters and adds steps to the recipe.
class ImageOp : public Op {
 public:
  using State = Recipe;
  using Builder = ImageOpBuilder;

  virtual void apply(Draw& draw, Recipe& recipe) const = 0;
  // The size of the result, if it is the same for every sample.
  virtual std::optional<Size> result_size(std::optional<Size> input) const { return input; }
  virtual int result_channels(int input) const { return input; }
  virtual Role role() const { return Role::changes_pixels; }
  // Set for the op that turns pixels into the batch's element type.
  virtual const TensorFormat* format() const { return nullptr; }
};

using ImageOps = OpList<ImageOp>;
std::optional<Size> size_after(const ImageOps& ops, std::optional<Size> input,
                               size_t op_count = kAllOps);
int channels_after(const ImageOps& ops, int input, size_t op_count = kAllOps);
// Null if no op sets one.
const TensorFormat* format_of(const ImageOps& ops, size_t op_count = kAllOps);

void note_size(const Draw& draw, Size size);
void note_box(const Draw& draw, Box box);

inline constexpr Parameter kSizeParameter{"size", Takes::integers};
inline constexpr Parameter kFilterParameter{"interpolation", Takes::filter, R"("bilinear")"};
inline constexpr Parameter kFillParameter{"fill", Takes::numbers, "0"};
inline constexpr Parameter kAntialiasParameter{"antialias", Takes::boolean, "true"};

inline constexpr int kMaxSide = 1 << 20;

// One number for a square, or height and width.
Size read_size(const Value& size);
// For an affine step.
Filter read_interpolation(const Value& arguments);
// For a resize, from the arguments `interpolation` and `antialias`.
Filter read_filter(const Value& arguments);
// A filter, or for "random" either bilinear or bicubic, as in timm.
class FilterChoice {
 public:
  FilterChoice(const Value& arguments, Filter (*read)(const Value&));
  Filter draw(rng::Stream& random) const;
  // Notes it too, if it is random.
  Filter draw(Draw& draw) const;

 private:
  std::optional<Filter> fixed_;
};
const char* name_of(Filter filter);
// One number for all channels, or three.
std::array<float, kChannels> read_channels(const Value& value, double min = -FLT_MAX,
                                           double max = FLT_MAX);
// Null is black.
Rgb read_fill(const Value& fill);
// One number; or horizontal and vertical; or left, top, right and bottom.
Margins read_margins(const Value& padding);
// From the arguments `fill` and `padding_mode`.
Border read_border(const Value& arguments);
// Python's `int`, for a number of pixels.
int round_down(double value);
// Python's `round`: halves go to the even neighbour.
int round_half_even(double value);

}  // namespace loaderd
