#pragma once

#include <span>
#include <vector>

#include "loader/base/hash.hpp"
#include "loader/base/key.hpp"
#include "loader/base/report.hpp"
#include "loader/sample/field.hpp"
#include "loader/sample/part.hpp"
#include "loader/sample/workspace.hpp"

namespace loaderd {

inline constexpr size_t kAllOps = SIZE_MAX;

// Asks for a sample by the plain, unfused path, for someone who wants to look into it.
struct Trace {
  size_t op_count = kAllOps;  // of the ops to apply
  // If set, it gets each op's drawn parameters, and the sample itself need not be made.
  std::vector<Report>* draws = nullptr;
  // If set, it gets the height and width of the sample's image, and that too is all.
  Shape* image_sides = nullptr;

  bool makes_sample() const { return draws == nullptr && image_sides == nullptr; }
};

// What a saved position is a position in.
struct Fingerprints {
  uint64_t data = 0;
  uint64_t pipeline = 0;
};

// Makes tensors of a sample's encoded parts, and knows nothing of where they came from. Every
// method is a pure function of its arguments, and may be called from several threads.
class Transform {
 public:
  virtual ~Transform() = default;

  // What it writes, as the first `op_count` ops leave it.
  virtual std::vector<Field> fields(size_t op_count) const = 0;
  // `trace` is null for the fast path. Throws a data Error that gives the cause.
  virtual void apply(const Key& key, std::span<const Part> parts, SampleWriter& writer,
                     Workspace& workspace, const Trace* trace) const = 0;
  // `data` is the source's. A transform adds to it only what changes the meaning of the labels.
  virtual Fingerprints fingerprints(Hash data) const { return {data.value()}; }
};

}  // namespace loaderd
