#pragma once

#include "loader/base/formatted.hpp"
#include "loader/sources/source.hpp"

namespace loaderd {

// Rows with no parts, for samples that the caller's own code makes.
class Range final : public Source {
 public:
  explicit Range(Schema schema) { schema_ = std::move(schema); }

  void read(uint64_t, std::span<Part>, Workspace&) const override {}
  std::string name(uint64_t row) const override { return formatted("sample {}", row); }
  Hash fingerprint() const override {
    if (schema_.targets.empty()) return Hash().add(schema_.length);
    return Hash().add(bytes_of(schema_.targets));
  }
};

}  // namespace loaderd
