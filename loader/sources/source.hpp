#pragma once

#include <span>
#include <string>
#include <vector>

#include "loader/base/hash.hpp"
#include "loader/sample/field.hpp"
#include "loader/sample/part.hpp"
#include "loader/sample/workspace.hpp"

namespace loaderd {

struct Schema {
  uint64_t length = 0;
  // The encoded parts come first, and need only a name and a kind. The others go into the batch as
  // they are.
  std::vector<Field> parts;
  std::vector<std::string> classes;
  std::span<const int64_t> targets;  // a label for each row, or none
};

// Finds a dataset's samples, and knows nothing of what their bytes mean. Every method is a pure
// function of its arguments, and may be called from several threads.
class Source {
 public:
  virtual ~Source() = default;

  const Schema& schema() const { return schema_; }
  // Fills in one Part for each of the schema's. Throws an Error that gives the cause, and leaves it
  // to the caller to add the row's name.
  virtual void read(uint64_t row, std::span<Part> parts, Workspace& workspace) const = 0;
  // Asks slow storage to start on a row that will soon be read.
  virtual void read_ahead(uint64_t /*row*/, Workspace& /*workspace*/) const {}
  // What to call the row in a message: its file, or its shard and offset.
  virtual std::string name(uint64_t row) const = 0;
  // Covers what a saved position depends on, but not where the files lie.
  virtual Hash fingerprint() const = 0;

 protected:
  Bytes label_of(uint64_t row) const { return bytes_of(schema_.targets.subspan(row, 1)); }

  Schema schema_;
};

}  // namespace loaderd
