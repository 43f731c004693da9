#pragma once

#include <cfloat>
#include <memory>
#include <optional>
#include <string>

#include "loader/ops/recipe.hpp"
#include "loader/pixels/tensor_format.hpp"
#include "loader/registry.hpp"
#include "loader/report.hpp"
#include "rng/stream.hpp"

namespace loaderd {

// What an op is given for one sample.
struct Draw {
  const rng::Key& key;
  rng::Stream random;
  Recipe& recipe;
  Report* explanation;  // null unless the user asked for one

  template <class T>
  void note(const char* name, const T& value) const {
    if (explanation != nullptr) explanation->set(name, value);
  }
  void note(Box box) const;
};

// What a pipeline works on. It is unknown for an op that is checked by itself.
enum class Subject { image, image_and_mask, batch, unknown };

// What an op does, as far as that limits where it may stand.
enum class Role {
  changes_pixels,
  moves_pixels,  // and nothing else, so it gives the same result on either side of Normalize
  warps_image_alone,
  normalizes,
  erases,
  mixes_batch,
  holds_ops,
};

// An op never touches pixels. It draws its parameters and adds steps to the recipe.
class Op {
 public:
  virtual ~Op() = default;
  virtual void draw(Draw& draw) const = 0;
  // The size of the result, if it is the same for every sample.
  virtual std::optional<Size> result_size(std::optional<Size> input) const { return input; }
  virtual Role role() const { return Role::changes_pixels; }
  // Set for the op that turns pixels into the batch's element type.
  virtual const TensorFormat* format() const { return nullptr; }
};

class OpBuilder;

struct OpKind {
  static constexpr const char* kKey = "op";

  std::string name;
  const char* summary;
  Parameters parameters;
  std::unique_ptr<Op> (*make)(const Value& arguments, OpBuilder& builder);
};
using OpRegistration = Registry<OpKind>::Registration;

// An op that holds others, or depends on those before it, takes the builder too.
template <class T>
std::unique_ptr<Op> make_op(const Value& arguments, OpBuilder& builder) {
  if constexpr (std::is_constructible_v<T, const Value&>) {
    return std::make_unique<T>(arguments);
  } else {
    return std::make_unique<T>(arguments, builder);
  }
}

// Every random op takes this. It replaces the op's name and occurrence as the name of its stream.
inline constexpr Parameter kSeedParameter{"seed", "null"};

inline constexpr int kMaxSide = 1 << 20;

// One number for a square, or height and width.
Size read_size(const Value& size);
Filter read_interpolation(const Value& arguments);
// From the arguments `interpolation` and `antialias`.
Filter read_filter(const Value& arguments);
// One number for all channels, or three.
std::array<float, kChannels> read_channels(const Value& value, double min = -FLT_MAX,
                                           double max = FLT_MAX);
// Null is black.
Rgb read_fill(const Value& fill);
// Python's `round`: halves go to the even neighbour.
int round_half_even(double value);

}  // namespace loaderd
