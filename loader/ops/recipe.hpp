#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "loader/pixels/image.hpp"

namespace loaderd {

struct CropStep {
  Box box;
};
struct ResizeStep {
  Size size;
  Filter filter;
};
struct FlipStep {
  bool horizontal;
  bool vertical;
};
// Any other change to the pixels. It resets `result` to the new size and fills it.
struct EditStep {
  std::function<void(const Rows& source, Image& result)> apply;
};
using Step = std::variant<CropStep, ResizeStep, FlipStep, EditStep>;

// What the ops drew for one sample. It is complete before any pixel is decoded, so the executor
// knows which pixels it needs.
class Recipe {
 public:
  explicit Recipe(Size source) : source_(source), size_(source) {}

  Size source_size() const { return source_; }
  // The image's size after the steps so far.
  Size size() const { return size_; }
  const std::vector<Step>& steps() const { return steps_; }

  // `box` lies inside the image.
  void crop(Box box);
  void resize(Size size, Filter filter);
  void flip(bool horizontal, bool vertical) { steps_.emplace_back(FlipStep{horizontal, vertical}); }
  void edit(Size result, EditStep step);

 private:
  void add(Step step, Size result);

  Size source_;
  Size size_;
  std::vector<Step> steps_;
};

}  // namespace loaderd
