#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "loader/base/index.hpp"
#include "loader/base/registry.hpp"
#include "loader/plan/plan.hpp"
#include "loader/transform/transform.hpp"

namespace loaderd {

// How many other samples are tried in place of a bad one.
inline constexpr uint64_t kReplacementAttempts = 32;

class Transformed;

// What workers see of the data. Every method is a pure function of its arguments and may be called
// from several threads. Keys have an index below `size(key.source)`.
class Dataset {
 public:
  // Who makes a key's sample, and from which row of its source.
  struct Origin {
    const Transformed& maker;
    uint64_t row;
  };

  virtual ~Dataset() = default;

  // The samples in an epoch.
  virtual uint64_t length() const = 0;
  // The samples that a key with this source can name.
  virtual uint64_t size(uint32_t /*source*/) const { return length(); }
  virtual std::vector<Field> fields(size_t op_count = kAllOps) const = 0;
  virtual std::vector<std::string> classes() const = 0;
  virtual std::span<const int64_t> targets() const { return {}; }
  virtual Fingerprints fingerprints() const = 0;
  virtual std::unique_ptr<Plan> plan(bool shuffle) const;
  virtual Origin locate(const Key& key) const = 0;

  // Writes every field of one sample. Throws an Error that gives the cause, and leaves it to the
  // caller to add the sample's name.
  virtual void produce(const Key& key, SampleWriter& writer, Workspace& workspace,
                       const Trace* trace = nullptr) const;
  // As a Source's.
  void read_ahead(const Key& key, Workspace& workspace) const;
  std::string name(const Key& key) const;

  // Throws an argument Error if the key names no sample.
  void check(const Key& key) const;
  // The sample to try in place of a bad one: another of the same source, chosen by the key.
  virtual Key replacement(const Key& key, uint64_t attempt) const;
  // The same, but one of `indices` unless that is empty.
  Key replacement_among(std::span<const uint64_t> indices, const Key& key, uint64_t attempt) const;
};

// A dataset opens in two phases, so that only the trainer pays for the first.
struct DatasetKind {
  static constexpr const char* kKey = "dataset";

  std::string name;
  const char* summary;
  Parameters parameters;
  // Looks at the files and writes down what `open` needs.
  void (*build_index)(const Value& arguments, IndexWriter& index);
  // The index's bytes outlive the dataset.
  std::unique_ptr<Dataset> (*open)(const Value& arguments, IndexReader& index);
};
using DatasetRegistration = Registry<DatasetKind>::Registration;

inline constexpr Parameter kTransformParameter{"transform", Takes::ops, "null"};
inline constexpr Parameter kClassesParameter{"classes", Takes::texts, "null"};

// The registered kinds, and one for each format of shard.
const Registry<DatasetKind>& dataset_kinds();
void build_index(const Value& description, IndexWriter& index);
std::unique_ptr<Dataset> open_dataset(const Value& description, IndexReader& index);
// For a dataset that is made of others.
void build_part(const Value& description, IndexWriter& index);
// Both, for a dataset that has to look at one of its parts. It is valid until `index` grows.
std::unique_ptr<Dataset> build_and_open(const Value& description, IndexWriter& index);

// As a DatasetKind's `open`.
template <class T>
std::unique_ptr<Dataset> open_as(const Value& arguments, IndexReader& index) {
  return std::make_unique<T>(arguments, index);
}

}  // namespace loaderd
