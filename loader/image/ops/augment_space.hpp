#pragma once

#include "loader/image/ops/image_op.hpp"

namespace loaderd {

// The changes that RandAugment and TrivialAugmentWide choose from, with torchvision's magnitudes.
class AugmentSpace {
 public:
  // The magnitudes in the last bin.
  struct Limits {
    double shear;
    double translation_x;
    double translation_y;
    double degrees;
    double enhancement;
    int dropped_bits;
  };

  // Reads `num_magnitude_bins`, `interpolation` and `fill`.
  explicit AugmentSpace(const Value& arguments);

  int bins() const { return bins_; }
  // Draws `count` changes and their signs, and adds them to the recipe.
  void draw(Draw& draw, Recipe& recipe, int count, int bin, const Limits& limits) const;

 private:
  enum class Change;
  float magnitude_of(Change change, int bin, const Limits& limits) const;
  void apply(Change change, double magnitude, Recipe& recipe) const;

  int bins_;
  Filter filter_;
  Rgb fill_;
};

}  // namespace loaderd
