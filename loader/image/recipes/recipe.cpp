#include "loader/image/recipes/recipe.hpp"

#include <algorithm>

#include "loader/base/error.hpp"

namespace loaderd {
namespace {

constexpr size_t kUsualSteps = 8;

}  // namespace

void Recipe::crop(Box box) {
  if (box != Box::whole(size_)) add(CropStep{box}, box.size());
}

void Recipe::resize(Size size, Filter filter) {
  if (size != size_) add(ResizeStep{size, filter}, size);
}

void Recipe::pad(Margins margins, const Border& border) {
  const Margins cut{std::min(margins.left, 0), std::min(margins.top, 0), std::min(margins.right, 0),
                    std::min(margins.bottom, 0)};
  const Size kept = cut.around(size_);
  crop({-cut.left, -cut.top, kept.width, kept.height});
  const Margins added{margins.left - cut.left, margins.top - cut.top, margins.right - cut.right,
                      margins.bottom - cut.bottom};
  if (added != Margins{}) add(PadStep{added, border}, added.around(size_));
}

void Recipe::add(PixelStep step, Size result) {
  if (result.width < 1 || result.height < 1 || result.pixels() > kMaxPixels) {
    fail(ErrorKind::data, "its {}x{} pixels would become {}x{}, and an image has 1 to {}",
         size_.width, size_.height, result.width, result.height, kMaxPixels);
  }
  objects.follow(step, size_, result);
  if (steps_.empty()) steps_.reserve(kUsualSteps);
  steps_.push_back(std::move(step));
  size_ = result;
}

}  // namespace loaderd
