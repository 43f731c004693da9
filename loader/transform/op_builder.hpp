#pragma once

#include <map>

#include "loader/base/hash.hpp"
#include "loader/transform/op.hpp"

namespace loaderd {

struct BuiltOp {
  std::string name;
  std::unique_ptr<Op> op;
  uint64_t stream;
};

// Makes one pipeline's ops in the order in which they are written, nested ones included, and gives
// each its random stream.
class OpBuilder {
 public:
  explicit OpBuilder(std::string_view modality) : modality_(modality) {}
  virtual ~OpBuilder() = default;

  // `transforms` is an op or a list of ops.
  std::vector<BuiltOp> build(const Value& transforms);
  // Of all the ops so far.
  Hash fingerprint() const { return hash_; }

 protected:
  // Throws an argument Error if the op cannot work after those that were admitted before it.
  virtual void admit(const std::string& name, const Op& op, const Value& arguments) = 0;
  // Whether the op would change nothing where it stands, and so is no part of the fingerprint.
  virtual bool is_idle(const std::string& /*name*/) const { return false; }
  // 1 for an op that is inside no other.
  int depth() const { return depth_; }
  // Gives the ops from here on other streams, one set for each number. 0 leaves them as they are.
  void vary_streams(uint64_t number) { variant_ = number; }

 private:
  void add_to_fingerprint(const OpKind& kind, const Value& arguments);

  std::string_view modality_;
  std::map<std::string, uint64_t> occurrences_;
  Hash hash_;
  int depth_ = 0;
  uint64_t variant_ = 0;
};

}  // namespace loaderd
