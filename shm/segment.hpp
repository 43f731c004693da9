#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "shm/descriptor.hpp"

namespace boost::interprocess {
class mapped_region;
}

namespace loaderd::shm {

// Shared memory with no name, so nothing can collide or outlive its users, and outside /dev/shm,
// so a container's limit on that mount does not apply.
class Segment {
 public:
  // `label` shows in /proc.
  static Segment create(const char* label);
  explicit Segment(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  int descriptor() const { return descriptor_.number(); }
  size_t size() const;
  // Backs [begin, end) with real pages, so that a shortage is an error here and not a bus error
  // later. Never shrinks the segment, and may run in several processes at once.
  void reserve(size_t begin, size_t end) const;

 private:
  Descriptor descriptor_;
};

// The first bytes of a segment in this process. It may reach past the segment's present end, and
// outlive the Segment.
class Mapping {
 public:
  Mapping(const Segment& segment, size_t size);
  ~Mapping();

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  // Fills in page tables for a range that is about to be written: one call in place of a fault a
  // page.
  void prepare_write(size_t offset, size_t bytes);

  // A pinned mapping holds data that user code can see, and so survives `drop_inherited`.
  void pin() { ++pins_; }
  void unpin() { --pins_; }
  bool pinned() const { return pins_ > 0; }

 private:
  std::unique_ptr<boost::interprocess::mapped_region> region_;
  uint8_t* data_ = nullptr;
  size_t size_;
  std::vector<bool> prepared_chunks_;
  std::atomic<int> pins_{0};
};

}  // namespace loaderd::shm
