#include "loader/ops/recipe.hpp"

#include "loader/error.hpp"

namespace loaderd {

void Recipe::crop(Box box) {
  if (box != Box::whole(size_)) add(CropStep{box}, box.size());
}

void Recipe::resize(Size size, Filter filter) {
  if (size != size_) add(ResizeStep{size, filter}, size);
}

void Recipe::edit(Size result, EditStep step) { add(std::move(step), result); }

void Recipe::add(Step step, Size result) {
  if (result.width < 1 || result.height < 1 || result.pixels() > kMaxPixels) {
    fail(ErrorKind::data, "its {}x{} pixels would become {}x{}, and an image has 1 to {}",
         size_.width, size_.height, result.width, result.height, kMaxPixels);
  }
  steps_.push_back(std::move(step));
  size_ = result;
}

}  // namespace loaderd
