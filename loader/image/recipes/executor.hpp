#pragma once

#include <array>
#include <span>

#include "loader/image/codecs/decoder.hpp"
#include "loader/image/pixels/warper.hpp"
#include "loader/image/recipes/recipe.hpp"
#include "loader/sample/stage_times.hpp"

namespace loaderd {

// Folds as many leading steps as it can into one Warp of an image of `size`, and takes them off
// `steps`.
Warp fuse(Size size, std::span<const PixelStep>& steps);

// Holds every pixel of the source that the result depends on.
Box needed_by(const Recipe& recipe);

// Carries out recipes. `decoder` has the sample's file open, and `tensor` has room for the result.
class Executor {
 public:
  // Decodes only the pixels that matter, and runs neighbouring geometric steps in one pass.
  DecodePath run(const Recipe& recipe, Decoder& decoder, const TensorFormat& format, void* tensor,
                 StageClock& clock);
  // For pixels that are there already. `pixels` holds the part `held` of the recipe's source.
  void run(const Recipe& recipe, const Rows& pixels, Box held, const TensorFormat& format,
           void* tensor);
  // The result is valid until the next call.
  Rows run(const Recipe& recipe, const Rows& pixels);
  // One whole image after another, in scalar code: the definition of what `run` gives.
  void run_plainly(const Recipe& recipe, Decoder& decoder, const TensorFormat& format,
                   void* tensor);
  void run_plainly(const Recipe& recipe, Rows rows, const TensorFormat& format, void* tensor);

 private:
  // With no format, it leaves the result in the image that it returns.
  const Image* run(const Recipe& recipe, RowSource& source, const TensorFormat* format,
                   void* tensor);
  // Any step but a crop, on its own.
  void apply(const PixelStep& step, const Rows& source, Image& result);
  // Steps read one image and write the other.
  Image& spare_image() { return images_[++images_used_ % images_.size()]; }

  Warper warper_;
  Scratch<uint8_t> working_;
  std::array<Image, 2> images_;
  size_t images_used_ = 0;
};

}  // namespace loaderd
