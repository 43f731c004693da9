#include "loader/image/ops/image_op.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "loader/base/text.hpp"

namespace loaderd {

void ImageOpBuilder::admit(const std::string& name, const Op& op, const Value& arguments) {
  const auto& image_op = static_cast<const ImageOp&>(op);
  const Role role = image_op.role();
  if (role == Role::holds_ops) return;
  const auto refuse_if = [&](bool refused, std::string_view reason) {
    if (refused) fail(ErrorKind::argument, "{} {}", name, reason);
  };
  const bool for_batch = subject_ == Subject::batch;
  refuse_if(role == Role::mixes_batch && !for_batch && subject_ != Subject::unknown,
            "works on a whole batch, so it belongs in the loader's batch_transform");
  refuse_if(role != Role::mixes_batch && for_batch,
            "works on one sample, so it belongs in the dataset's transform");
  refuse_if(role == Role::warps_image_alone && subject_ == Subject::image_and_mask,
            "would move the image but not its mask");
  const bool has_objects = subject_ == Subject::image_and_objects;
  refuse_if(role == Role::warps_image_alone && has_objects,
            "would move the image but not its boxes");
  refuse_if(
      has_objects && arguments.has("padding_mode") &&
          read_border(arguments).mode != Border::Mode::constant,
      "would copy objects into the padding but not their boxes; use the constant padding_mode");
  if (channels_ == 1 && arguments.has("fill")) {
    const auto [red, green, blue] = read_fill(arguments["fill"]);
    refuse_if(red != green || red != blue,
              "has a colour as its fill, but the image has one channel");
  }
  refuse_if(role == Role::needs_objects && !has_objects && subject_ != Subject::unknown,
            "works on boxes, and this dataset has none");
  refuse_if(role == Role::makes_views && (has_objects || subject_ == Subject::image_and_mask),
            "takes images alone, with no masks or boxes");
  refuse_if(
      (role == Role::normalizes || role == Role::sets_channels || role == Role::makes_views) &&
          depth() > top_depth_,
      "sets the type of every batch, so it cannot be inside another op");
  if (role == Role::makes_views) return;
  refuse_if(normalized_ && role != Role::moves_pixels && role != Role::erases &&
                role != Role::needs_objects,
            "works on 8-bit pixels, so it cannot follow Normalize");
  refuse_if(erased_ && role != Role::erases,
            "must come before the RandomErasing that follows Normalize");
  normalized_ |= role == Role::normalizes;
  erased_ |= normalized_ && role == Role::erases;
  channels_ = image_op.result_channels(channels_);
}

std::vector<BuiltOp> ImageOpBuilder::build_view(std::span<const Value> views) {
  if (view_count_ > 0) fail(ErrorKind::argument, "a transform can have Views only once");
  view_count_ = views.size();
  vary_streams(view_);
  ++top_depth_;
  std::vector<BuiltOp> ops = build(views[view_]);
  --top_depth_;
  return ops;
}

int channels_after(const ImageOps& ops, int input, size_t op_count) {
  for (const ImageOp& op : ops.first(op_count)) input = op.result_channels(input);
  return input;
}

const TensorFormat* format_of(const ImageOps& ops, size_t op_count) {
  for (const ImageOp& op : ops.first(op_count)) {
    if (const TensorFormat* format = op.format()) return format;
  }
  return nullptr;
}

void note_size(const Draw& draw, Size size) {
  draw.note("height", size.height);
  draw.note("width", size.width);
}

std::optional<Size> size_after(const ImageOps& ops, std::optional<Size> input, size_t op_count) {
  for (const ImageOp& op : ops.first(op_count)) input = op.result_size(input);
  return input;
}

void note_box(const Draw& draw, Box box) {
  draw.note("top", box.top);
  draw.note("left", box.left);
  note_size(draw, box.size());
}

Size read_size(const Value& size) {
  const std::vector<Value> sides = size.one_or_many();
  if (sides.empty() || sides.size() > 2) size.reject("one number, or height and width");
  const Size result{static_cast<int>(sides.back().integer(1, kMaxSide)),
                    static_cast<int>(sides.front().integer(1, kMaxSide))};
  if (result.pixels() > kMaxPixels) size.reject(formatted("at most {} pixels", kMaxPixels));
  return result;
}

Filter read_interpolation(const Value& arguments) {
  return static_cast<Filter>(arguments["interpolation"].choice({"nearest", "bilinear", "bicubic"}));
}

Filter read_filter(const Value& arguments) {
  if (arguments.has("antialias") && !arguments["antialias"].boolean()) {
    arguments["antialias"].reject("true (Pillow always antialiases)");
  }
  return static_cast<Filter>(arguments["interpolation"].choice(
      {"nearest", "bilinear", "bicubic", "lanczos", "hamming", "box"}));
}

const char* name_of(Filter filter) {
  constexpr std::array kNames{"nearest", "bilinear", "bicubic", "lanczos", "hamming", "box"};
  return kNames[static_cast<size_t>(filter)];
}

FilterChoice::FilterChoice(const Value& arguments, Filter (*read)(const Value&)) {
  const Value given = arguments["interpolation"];
  if (!given.is_text() || to_lower(given.text()) != "random") fixed_ = read(arguments);
}

Filter FilterChoice::draw(rng::Stream& random) const {
  if (fixed_) return *fixed_;
  return random.chance(0.5) ? Filter::bilinear : Filter::bicubic;
}

Filter FilterChoice::draw(Draw& draw) const {
  const Filter filter = this->draw(draw.random);
  if (!fixed_) draw.note("interpolation", name_of(filter));
  return filter;
}

std::array<float, kChannels> read_channels(const Value& value, double min, double max) {
  const std::vector<Value> given = value.one_or_many();
  if (given.size() != 1 && given.size() != kChannels) value.reject("one number or three");
  std::array<float, kChannels> channels{};
  for (size_t channel = 0; channel < kChannels; ++channel) {
    channels[channel] = static_cast<float>(given[channel % given.size()].number(min, max));
  }
  return channels;
}

Rgb read_fill(const Value& fill) {
  Rgb color{};
  if (!fill.is_null()) std::ranges::copy(read_channels(fill, 0, UINT8_MAX), color.begin());
  return color;
}

Margins read_margins(const Value& padding) {
  const std::vector<Value> sides = padding.one_or_many();
  if (sides.empty() || 4 % sides.size() != 0) padding.reject("one, two or four numbers");
  const auto side = [&](size_t number) {
    return static_cast<int>(sides[number % sides.size()].integer(-kMaxSide, kMaxSide));
  };
  return {side(0), side(1), side(2), side(3)};
}

Border read_border(const Value& arguments) {
  return {static_cast<Border::Mode>(
              arguments["padding_mode"].choice({"constant", "edge", "reflect", "symmetric"})),
          read_fill(arguments["fill"])};
}

int round_down(double value) {
  return static_cast<int>(std::clamp<double>(value, INT_MIN, INT_MAX));
}

int round_half_even(double value) {
  return static_cast<int>(std::nearbyint(std::clamp<double>(value, INT_MIN, INT_MAX)));
}

}  // namespace loaderd
