#pragma once

#include "loader/image/ops/image_op.hpp"

namespace loaderd {

// The changes that torchvision's automatic augmentations choose from, with its magnitudes.
class AugmentSpace {
 public:
  // Those from shear_x to sharpness have a sign.
  enum class Change {
    identity,
    shear_x,
    shear_y,
    translate_x,
    translate_y,
    rotate,
    brightness,
    color,
    contrast,
    sharpness,
    posterize,
    solarize,
    autocontrast,
    equalize,
    invert
  };

  // The magnitudes in the last bin.
  struct Limits {
    double shear;
    double translation_x;
    double translation_y;
    double degrees;
    double enhancement;
    int dropped_bits;
    int most_bits = 8;  // in the first bin

    // AutoAugment's and RandAugment's.
    static Limits usual(Size image);
  };

  // Reads `interpolation`, `fill`, and `num_magnitude_bins` if there is one.
  explicit AugmentSpace(const Value& arguments);
  // Computes as torchvision does for a tensor, and not as Pillow does.
  void use_floats(bool is_grey) { floats_are_grey_ = is_grey; }

  int bins() const { return bins_; }
  // Draws `count` changes, and adds them to the recipe.
  void draw(Draw& draw, Recipe& recipe, int count, int bin, const Limits& limits) const;
  // Draws its sign, and adds it to the recipe. It goes into `explanations` too, if the user asked.
  void add(Change change, int bin, const Limits& limits, Draw& draw, Recipe& recipe,
           std::vector<Report>& explanations) const;

 private:
  float magnitude_of(Change change, int bin, const Limits& limits) const;
  void apply(Change change, double magnitude, Recipe& recipe) const;

  int bins_;
  Filter filter_;
  Rgb fill_;
  bool has_fill_;
  std::optional<bool> floats_are_grey_;  // absent for Pillow's arithmetic
};

}  // namespace loaderd
