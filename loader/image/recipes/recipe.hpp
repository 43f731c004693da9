#pragma once

#include <vector>

#include "loader/image/pixels/tensor_edits.hpp"
#include "loader/image/recipes/objects.hpp"

namespace loaderd {

// Gives each sample of a batch a part of another.
struct Mixing {
  struct Share {
    double weight = 1;       // of the sample's own label
    std::optional<Box> box;  // of the other image, to paste in; without one, the images are blended
  };

  std::vector<Share> shares;  // one for the whole batch, or one for each sample
  bool mirrors = false;       // the other is as far from the batch's end; else it is the one before
  double label_smoothing = 0;

  const Share& share_of(size_t sample) const { return shares[sample % shares.size()]; }
  size_t other(size_t sample, size_t count) const {
    return mirrors ? count - 1 - sample : (sample + count - 1) % count;
  }
};

// What the ops drew for one sample or batch. It is complete before any pixel is decoded, so the
// executor knows which pixels it needs.
class Recipe {
 public:
  explicit Recipe(Size source) : source_(source), size_(source) {}

  // They follow each step as it is added, so that an op can draw by where they are.
  Objects objects;
  size_t batch_size = 1;  // for ops on a batch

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
  void flip(bool horizontal, bool vertical) { add(FlipStep{horizontal, vertical}, size_); }
  void transform(const AffineStep& step) { add(step, step.size); }
  // A negative margin crops.
  void pad(Margins margins, const Border& border);
  void edit(EditStep step) { steps_.emplace_back(std::move(step)); }
  // The step `change(source, arguments..., result)`, which may take working memory before `result`.
  template <class... Parameters, class... Arguments>
  void edit(void (*change)(const Rows&, Parameters...), const Arguments&... arguments) {
    edit({[=](const Rows& source, Scratch<uint8_t>& working, Image& result) {
      if constexpr (sizeof...(Parameters) == sizeof...(Arguments) + 1) {
        change(source, arguments..., result);
      } else {
        change(source, arguments..., working, result);
      }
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
