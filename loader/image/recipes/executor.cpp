#include "loader/image/recipes/executor.hpp"

#include <algorithm>

#include "loader/image/pixels/plain.hpp"

namespace loaderd {
namespace {

bool fold(Warp& warp, const CropStep& crop) {
  Box box = crop.box;
  if (warp.flip_horizontal) box.left = warp.window.width - box.right();
  if (warp.flip_vertical) box.top = warp.window.height - box.bottom();
  // Until there is a resize, a crop also hides its surroundings from a later filter.
  const bool resizes = warp.resized != warp.source.size();
  Box& outer = resizes ? warp.window : warp.source;
  outer = {outer.left + box.left, outer.top + box.top, box.width, box.height};
  if (!resizes) {
    warp.resized = box.size();
    warp.window = Box::whole(box.size());
  }
  return true;
}

bool fold(Warp& warp, const ResizeStep& resize) {
  // The filter's rounding is not symmetric, so a resize cannot move ahead of a flip.
  if (warp.resized != warp.source.size() || warp.flip_horizontal || warp.flip_vertical)
    return false;
  warp.resized = resize.size;
  warp.filter = resize.filter;
  warp.window = Box::whole(resize.size);
  return true;
}

bool fold(Warp& warp, const FlipStep& flip) {
  warp.flip_horizontal ^= flip.horizontal;
  warp.flip_vertical ^= flip.vertical;
  return true;
}

bool fold(Warp&, const auto& /*other_step*/) { return false; }

// A crop that leaves nothing but the frame stays a step of its own.
bool fold(Warp& warp, Frame& frame, const CropStep& crop) {
  const Box inner = frame.inner;
  const int left = std::max(inner.left, crop.box.left);
  const int top = std::max(inner.top, crop.box.top);
  const int width = std::min(inner.right(), crop.box.right()) - left;
  const int height = std::min(inner.bottom(), crop.box.bottom()) - top;
  if (width <= 0 || height <= 0) return false;
  frame.size = crop.box.size();
  frame.inner = {left - crop.box.left, top - crop.box.top, width, height};
  return fold(warp, CropStep{{left - inner.left, top - inner.top, width, height}});
}

bool fold(Warp& warp, Frame& frame, const FlipStep& flip) {
  if (flip.horizontal) frame.inner.left = frame.size.width - frame.inner.right();
  if (flip.vertical) frame.inner.top = frame.size.height - frame.inner.bottom();
  return fold(warp, flip);
}

bool fold(Warp&, Frame&, const auto& /*other_step*/) { return false; }

bool makes_frame(const PixelStep& step) {
  const auto* pad = std::get_if<PadStep>(&step);
  return pad != nullptr && pad->border.mode == Border::Mode::constant;
}

// Takes a leading padding with one colour off `steps`, with the crops and flips that follow it.
std::optional<Frame> fuse_frame(Warp& warp, std::span<const PixelStep>& steps) {
  if (steps.empty() || !makes_frame(steps.front())) return std::nullopt;
  const auto& [margins, border] = std::get<PadStep>(steps.front());
  const Size size = warp.window.size();
  Frame frame{
      margins.around(size), {margins.left, margins.top, size.width, size.height}, border.fill};
  const auto fold_step = [&](const auto& step) { return fold(warp, frame, step); };
  steps = steps.subspan(1);
  while (!steps.empty() && std::visit(fold_step, steps.front())) steps = steps.subspan(1);
  return frame;
}

bool is_warp(const PixelStep& step) {
  return makes_frame(step) || std::holds_alternative<CropStep>(step) ||
         std::holds_alternative<ResizeStep>(step) || std::holds_alternative<FlipStep>(step);
}

void apply_erasures(const Recipe& recipe, const TensorFormat& format, void* tensor) {
  for (const Erasure& erasure : recipe.erasures()) {
    erase(ImageTensor::of(format, recipe.size()), erasure, static_cast<uint8_t*>(tensor));
  }
}

// Charges the time that a decoder spends inside its sink to the transform stage.
class TimedDecoding final : public RowSource, RowSink {
 public:
  TimedDecoding(Decoder& decoder, StageClock& clock) : decoder_(decoder), clock_(clock) {}

  void read(Box window, RowSink& sink) override {
    sink_ = &sink;
    clock_.enter(Stage::decode);
    path = decoder_.decode(window, *this);
    clock_.enter(Stage::transform);
  }

  DecodePath path{};

 private:
  void write(const Rows& band) override {
    clock_.enter(Stage::transform);
    sink_->write(band);
    clock_.enter(Stage::decode);
  }

  Decoder& decoder_;
  StageClock& clock_;
  RowSink* sink_ = nullptr;
};

class HeldPixels final : public RowSource {
 public:
  HeldPixels(const Rows& pixels, Box held) : pixels_(pixels), held_(held) {}
  void read(Box window, RowSink& sink) override {
    sink.write(pixels_.crop(
        {window.left - held_.left, window.top - held_.top, window.width, window.height}));
  }

 private:
  Rows pixels_;
  Box held_;
};

}  // namespace

Warp fuse(Size size, std::span<const PixelStep>& steps) {
  Warp warp = Warp::identity(size);
  const auto fold_step = [&](const auto& step) { return fold(warp, step); };
  while (!steps.empty() && std::visit(fold_step, steps.front())) steps = steps.subspan(1);
  return warp;
}

Box needed_by(const Recipe& recipe) {
  std::span<const PixelStep> steps = recipe.steps();
  return fuse(recipe.source_size(), steps).source;
}

DecodePath Executor::run(const Recipe& recipe, Decoder& decoder, const TensorFormat& format,
                         void* tensor, StageClock& clock) {
  clock.enter(Stage::transform);
  TimedDecoding decoding(decoder, clock);
  run(recipe, decoding, &format, tensor);
  return decoding.path;
}

void Executor::run(const Recipe& recipe, const Rows& pixels, Box held, const TensorFormat& format,
                   void* tensor) {
  HeldPixels source(pixels, held);
  run(recipe, source, &format, tensor);
}

Rows Executor::run(const Recipe& recipe, const Rows& pixels) {
  HeldPixels source(pixels, Box::whole(pixels.size));
  return run(recipe, source, nullptr, nullptr)->rows();
}

const Image* Executor::run(const Recipe& recipe, RowSource& source, const TensorFormat* format,
                           void* tensor) {
  std::span<const PixelStep> steps = recipe.steps();
  Image* image = nullptr;  // null once the warp in progress ends in the tensor
  const auto begin_warp = [&](Size size) {
    Warp warp = fuse(size, steps);
    const std::optional<Frame> frame = fuse_frame(warp, steps);
    image = steps.empty() && format != nullptr ? nullptr : &spare_image();
    return image == nullptr ? warper_.begin(warp, *format, tensor, frame)
                            : warper_.begin(warp, *image, frame);
  };

  source.read(begin_warp(recipe.source_size()), warper_);
  while (image != nullptr && (format != nullptr || !steps.empty())) {
    const Rows rows = image->rows();
    if (!steps.empty() && !is_warp(steps.front())) {
      image = &spare_image();
      apply(steps.front(), rows, *image);
      steps = steps.subspan(1);
    } else {
      warper_.write(rows.crop(begin_warp(rows.size)));
    }
  }
  if (format != nullptr) apply_erasures(recipe, *format, tensor);
  return image;
}

void Executor::run_plainly(const Recipe& recipe, Decoder& decoder, const TensorFormat& format,
                           void* tensor) {
  Image& decoded = spare_image();
  decoded.reset(recipe.source_size());
  decoder.decode(Box::whole(recipe.source_size()), decoded);
  run_plainly(recipe, decoded.rows(), format, tensor);
}

void Executor::run_plainly(const Recipe& recipe, Rows rows, const TensorFormat& format,
                           void* tensor) {
  for (const PixelStep& step : recipe.steps()) {
    if (const auto* crop = std::get_if<CropStep>(&step)) {
      rows = rows.crop(crop->box);
      continue;
    }
    Image& result = spare_image();
    apply(step, rows, result);
    rows = result.rows();
  }
  plain::store(rows, format, tensor);
  apply_erasures(recipe, format, tensor);
}

void Executor::apply(const PixelStep& step, const Rows& source, Image& result) {
  if (const auto* resize = std::get_if<ResizeStep>(&step)) {
    plain::resize(source, resize->size, resize->filter, result);
  } else if (const auto* flip = std::get_if<FlipStep>(&step)) {
    plain::flip(source, flip->horizontal, flip->vertical, result);
  } else if (const auto* pad = std::get_if<PadStep>(&step)) {
    pad_image(source, pad->margins, pad->border, result);
  } else if (const auto* moved = std::get_if<AffineStep>(&step)) {
    transform_affinely(source, moved->affine, moved->size, moved->filter, moved->fill, working_,
                       result);
  } else {
    std::get<EditStep>(step).apply(source, working_, result);
  }
}

}  // namespace loaderd
