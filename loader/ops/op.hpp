#pragma once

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
  rng::Stream random;
  Recipe& recipe;
  Report* explanation;  // null unless the user asked for one

  template <class T>
  void note(const char* name, const T& value) const {
    if (explanation != nullptr) explanation->set(name, value);
  }
  void note(Box box) const;
};

// An op never touches pixels. It draws its parameters and adds steps to the recipe.
class Op {
 public:
  virtual ~Op() = default;
  virtual void draw(Draw& draw) const = 0;
  // The size of the result, if it is the same for every sample.
  virtual std::optional<Size> result_size(std::optional<Size> input) const { return input; }
  // True if it only moves pixels, and so gives the same result on either side of Normalize.
  virtual bool only_moves_pixels() const { return false; }
  // Set for the op that turns pixels into the batch's element type.
  virtual const TensorFormat* format() const { return nullptr; }
};

struct OpKind {
  static constexpr const char* kKey = "op";

  std::string name;
  const char* summary;
  Parameters parameters;
  std::unique_ptr<Op> (*make)(const Value& arguments);
};
using OpRegistration = Registry<OpKind>::Registration;

template <class T>
std::unique_ptr<Op> make_op(const Value& arguments) {
  return std::make_unique<T>(arguments);
}

// Every random op takes this. It replaces the op's name and occurrence as the name of its stream.
inline constexpr Parameter kSeedParameter{"seed", "null"};

inline constexpr int kMaxSide = 1 << 20;

// One number for a square, or height and width.
Size read_size(const Value& size);
// From the arguments `interpolation` and `antialias`.
Filter read_filter(const Value& arguments);
// Python's `round`: halves go to the even neighbour.
int round_half_even(double value);

}  // namespace loaderd
