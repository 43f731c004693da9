#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "loader/sample/dtype.hpp"

namespace loaderd {

// The most bytes in one batch.
inline constexpr uint64_t kMaxBatchBytes = uint64_t{32} << 30;

// Plain data, so that it can lie in shared memory.
class Shape {
 public:
  static constexpr size_t kMaxRank = 8;

  Shape() = default;
  // Throws an argument Error for too many dimensions or a negative one.
  explicit Shape(std::span<const int64_t> dimensions);
  Shape(std::initializer_list<int64_t> dimensions) : Shape(std::span(dimensions)) {}

  std::span<const int64_t> dimensions() const { return {dimensions_.data(), rank_}; }
  // The shape of `count` of these, stacked.
  Shape stacked(int64_t count) const;
  // Throws an argument Error past kMaxBatchBytes.
  uint64_t bytes(DType dtype) const;
  std::string to_string() const;
  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  std::array<int64_t, kMaxRank> dimensions_{};
  size_t rank_ = 0;
};

// How the samples' tensors become the batch's.
enum class Join : uint8_t {
  stack,          // along a new first dimension
  pad,            // vectors, stacked after zeros bring them to one length
  rows,           // matrices, one below the other
  numbered_rows,  // the same, with the sample's number as a new first column; int32 or float32
  list,           // not at all: the batch has each sample's tensor
};

// What a tensor holds. Code that treats fields differently asks this, and never their names.
enum class FieldKind : uint8_t {
  array,
  image,
  mask,
  points,
  label,
  text,
  boxes,
  keypoints,
  draws,        // what the ops on a whole batch drew
  bookkeeping,  // which samples a batch has
};
inline constexpr std::array kFieldKindNames{"array", "image", "mask",      "points", "label",
                                            "text",  "boxes", "keypoints", "draws",  "bookkeeping"};

// One named tensor of every sample of a dataset.
struct Field {
  std::string name;
  FieldKind kind = FieldKind::array;
  DType dtype;
  std::optional<Shape> shape;  // absent if it depends on the sample
  Join join = Join::stack;     // any other needs an absent shape
  bool channels_last = false;  // for an image, whose shape may not tell
  // It is one of a list, such as the views of an image. Its name then ends in a dot and its place.
  bool in_list = false;

  Field as_item(size_t place) const;
  friend bool operator==(const Field&, const Field&) = default;
};

inline const Field kLabelField{"label", FieldKind::label, kInt64, Shape{}};
// Which of a mixture's datasets a sample is from.
inline const Field kSourceField{"source", FieldKind::bookkeeping, kInt64, Shape{}};

// Where a dataset puts one sample.
class SampleWriter {
 public:
  virtual ~SampleWriter() = default;
  // Memory for the dataset's `field`th field: its final place in the batch if the shape is fixed.
  virtual void* place(size_t field, const Shape& shape) = 0;
};

}  // namespace loaderd
