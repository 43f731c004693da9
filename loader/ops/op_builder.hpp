#pragma once

#include <map>
#include <span>

#include "loader/hash.hpp"
#include "loader/ops/op.hpp"

namespace loaderd {

// Ops in a row, each with a random stream of its own.
class OpList {
 public:
  static constexpr size_t kAll = SIZE_MAX;

  // `explanations` may be null.
  void draw(const rng::Key& key, Recipe& recipe, std::vector<Report>* explanations,
            size_t count = kAll) const;
  // As a part of the op that holds the list.
  void draw(const Draw& outer) const;
  std::optional<Size> result_size(std::optional<Size> input, size_t count = kAll) const;
  // Null if no op sets one.
  const TensorFormat* format(size_t count = kAll) const;

 private:
  friend class OpBuilder;
  struct Entry {
    std::string name;
    std::unique_ptr<Op> op;
    uint64_t stream;
  };
  std::span<const Entry> first(size_t count) const;

  std::vector<Entry> entries_;
};

// What batch ops ask of the dataset.
struct BatchNeeds {
  std::optional<int64_t> classes;
  bool floats = false;
};

// Makes one pipeline's ops in the order in which they are written, nested ones included, and
// refuses an op that cannot work where it stands.
class OpBuilder {
 public:
  explicit OpBuilder(Subject subject) : subject_(subject) {}

  // `transforms` is an op or a list of ops.
  OpList build(const Value& transforms);
  // Also true if that is unknown, since ops take more there.
  bool follows_normalize() const { return normalized_ || subject_ == Subject::unknown; }
  BatchNeeds& batch_needs() { return batch_needs_; }
  uint64_t fingerprint() const { return hash_.value(); }

 private:
  void admit(const std::string& name, Role role);
  void add_to_fingerprint(const OpKind& kind, const Value& arguments, Role role);

  Subject subject_;
  std::map<std::string, uint64_t> occurrences_;
  Hash hash_;
  BatchNeeds batch_needs_;
  int depth_ = 0;
  bool normalized_ = false;
  bool erased_ = false;
};

// Throws an argument Error if the op would be wrong wherever it stood.
inline void check_op(const Value& description) { OpBuilder(Subject::unknown).build(description); }

}  // namespace loaderd
