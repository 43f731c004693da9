#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "loader/image/pixels/tensor_edits.hpp"
#include "loader/image/recipes/padding.hpp"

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
struct PadStep {
  Margins margins;
  Border border;
};
// Any other change, which keeps the size and leaves a mask alone. It resets `result` and fills it.
struct EditStep {
  std::function<void(const Rows& source, Scratch<uint8_t>& working, Image& result)> apply;
};
using PixelStep = std::variant<CropStep, ResizeStep, FlipStep, PadStep, EditStep>;

// Gives each sample of a batch a part of the one before it.
struct Mixing {
  double weight = 1;       // of the sample's own label
  std::optional<Box> box;  // of the other image, to paste in; without one, the images are blended
};

// What the ops drew for one sample or batch. It is complete before any pixel is decoded, so the
// executor knows which pixels it needs.
class Recipe {
 public:
  explicit Recipe(Size source) : source_(source), size_(source) {}

  Size source_size() const { return source_; }
  // The image's size after the steps so far.
  Size size() const { return size_; }
  const std::vector<PixelStep>& steps() const { return steps_; }
  // These follow the steps, once the pixels are normalised.
  const std::vector<Erasure>& erasures() const { return erasures_; }
  const std::vector<Mixing>& mixings() const { return mixings_; }

  // `box` lies inside the image.
  void crop(Box box);
  void resize(Size size, Filter filter);
  void flip(bool horizontal, bool vertical) { steps_.emplace_back(FlipStep{horizontal, vertical}); }
  // A negative margin crops.
  void pad(Margins margins, const Border& border);
  void edit(EditStep step) { steps_.emplace_back(std::move(step)); }
  // The step `change(source, arguments..., result)`.
  template <class... Parameters, class... Arguments>
  void edit(void (*change)(const Rows&, Parameters...), Arguments... arguments) {
    edit({[=](const Rows& source, Scratch<uint8_t>&, Image& result) {
      change(source, arguments..., result);
    }});
  }
  void erase(const Erasure& erasure) { erasures_.push_back(erasure); }
  void mix(const Mixing& mixing) { mixings_.push_back(mixing); }

 private:
  void add(PixelStep step, Size result);

  Size source_;
  Size size_;
  std::vector<PixelStep> steps_;
  std::vector<Erasure> erasures_;
  std::vector<Mixing> mixings_;
};

}  // namespace loaderd
