#pragma once

#include "loader/dataset.hpp"
#include "loader/hash.hpp"

namespace loaderd {

// A dataset that takes its samples from others, in an order of its own.
class Composite : public Dataset {
 public:
  uint64_t length() const override { return length_; }
  std::vector<Field> fields() const override { return fields_after(SIZE_MAX); }

  void produce(const Key& key, SampleWriter& writer, Workspace& workspace) const override {
    part(key).produce(key, writer, workspace);
  }
  void produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                       Workspace& workspace) const override {
    part(key).produce_plainly(key, op_count, writer, workspace);
  }
  std::vector<Report> explain(const Key& key, Workspace& workspace) const override {
    return part(key).explain(key, workspace);
  }
  void read_ahead(const Key& key, Workspace& workspace) const override {
    part(key).read_ahead(key, workspace);
  }
  std::string name(const Key& key) const override { return part(key).name(key); }

 protected:
  virtual const Dataset& part(const Key& key) const = 0;

  // `given` is the argument `length`, and `natural` stands in if it is null.
  void set_length(const Value& given, uint64_t natural);
  // `given` lists `count` shares, not all zero. `of` says what each is the share of.
  static std::vector<double> read_weights(const Value& given, size_t count, const char* of);
  // Covers the length and the weights' proportions.
  Hash hash_order(std::span<const double> weights) const;

 private:
  uint64_t length_ = 0;
};

}  // namespace loaderd
