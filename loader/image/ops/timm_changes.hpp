#pragma once

#include "loader/image/ops/image_op.hpp"

namespace loaderd {

// The changes that timm's RandAugment, AutoAugment and AugMix choose from, with its magnitudes.
class TimmChanges {
 public:
  // The arguments that it reads, with these defaults as JSON.
  static Parameters parameters(const char* changes, const char* magnitude, const char* deviation,
                               const char* share);
  explicit TimmChanges(const Value& arguments);

  size_t size() const { return kinds_.size(); }
  // Draws the `number`th change's magnitude, and adds it to the recipe. It goes into `explanations`
  // too, if the user asked.
  void add(size_t number, Draw& draw, Recipe& recipe, std::vector<Report>& explanations) const;

  struct Kind;

 private:
  double draw_magnitude(rng::Stream& random) const;
  double value_of(const Kind& kind, double level, rng::Stream& random) const;

  std::vector<const Kind*> kinds_;
  double magnitude_;
  std::optional<double> deviation_;  // absent for a uniform magnitude, from 0 up
  double max_magnitude_;
  double max_pixels_;
  double max_share_;
  FilterChoice filter_;
  Rgb fill_;
};

}  // namespace loaderd
