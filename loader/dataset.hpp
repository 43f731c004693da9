#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "loader/field.hpp"
#include "loader/index.hpp"
#include "loader/plan/plan.hpp"
#include "loader/registry.hpp"
#include "loader/report.hpp"

namespace loaderd {

struct Workspace;

// How many other samples are tried in place of a bad one.
inline constexpr uint64_t kReplacementAttempts = 32;

// What the data is, with no processes. Every method is a pure function of its arguments and may be
// called from several threads. Keys have an index below `size(key.source)`.
class Dataset {
 public:
  virtual ~Dataset() = default;

  // The samples in an epoch.
  virtual uint64_t length() const = 0;
  // The samples that a key with this source can name.
  virtual uint64_t size(uint32_t /*source*/) const { return length(); }
  virtual std::vector<Field> fields() const = 0;

  // Writes every field of one sample. Throws a data Error that gives the cause, and leaves it to
  // the caller to add the sample's name.
  virtual void produce(const Key& key, SampleWriter& writer, Workspace& workspace) const = 0;
  // The sample as the first `op_count` ops leave it, by the plain, unfused path.
  virtual void produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                               Workspace& workspace) const;
  virtual std::vector<Field> fields_after(size_t /*op_count*/) const { return fields(); }
  // Each op's drawn parameters.
  virtual std::vector<Report> explain(const Key& key, Workspace& workspace) const;
  // Asks slow storage to start on a sample that will soon be produced.
  virtual void read_ahead(const Key& /*key*/, Workspace& /*workspace*/) const {}
  // What to call the sample in a message: its file, or its shard and offset.
  virtual std::string name(const Key& key) const;

  virtual std::vector<std::string> classes() const { return {}; }
  virtual std::span<const int64_t> targets() const { return {}; }

  virtual std::unique_ptr<Plan> plan(bool shuffle) const;
  // Covers what a saved position depends on, but not where the files lie.
  virtual uint64_t fingerprint() const;
  virtual uint64_t pipeline_fingerprint() const { return 0; }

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

void build_index(const Value& description, IndexWriter& index);
std::unique_ptr<Dataset> open_dataset(const Value& description, IndexReader& index);

}  // namespace loaderd
