#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "loader/ops/op.hpp"

namespace loaderd {

// A dataset's `transform`: its ops, each with a random stream of its own.
class Pipeline {
 public:
  static constexpr size_t kAllOps = std::numeric_limits<size_t>::max();

  // `transform` is null, an op or a list of ops.
  explicit Pipeline(const Value& transform);

  // Runs the first `op_count` ops' draws for an image of `size`.
  Recipe draw(const rng::Key& key, Size size, size_t op_count = kAllOps,
              std::vector<Report>* explanations = nullptr) const;
  const TensorFormat& format(size_t op_count = kAllOps) const;
  // Absent if it depends on the image.
  std::optional<Size> result_size(size_t op_count = kAllOps) const;
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  struct Entry {
    std::string name;
    std::unique_ptr<Op> op;
    uint64_t stream;
  };
  std::span<const Entry> first(size_t op_count) const;

  std::vector<Entry> entries_;
  uint64_t fingerprint_ = 0;
};

}  // namespace loaderd
