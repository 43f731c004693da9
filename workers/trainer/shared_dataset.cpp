#include "workers/trainer/shared_dataset.hpp"

#include <malloc.h>

#include <algorithm>

#include "loader/image/pixels/simd.hpp"
#include "shm/inheritance.hpp"

namespace loaderd {
namespace {

constexpr size_t kLargeIndexBytes = size_t{4} << 20;

Value parse(std::string_view description) { return Value::parse(description, "the description"); }

shm::Segment share(Bytes index) {
  shm::Segment segment = shm::Segment::create("loaderd-index");
  segment.reserve(0, index.size());
  const shm::Mapping mapping(segment, index.size());
  std::copy(index.begin(), index.end(), mapping.data());
  return segment;
}

shm::Segment write_index(std::string_view description, std::span<const SharedDataset> opened,
                         std::optional<Bytes> pixels) {
  IndexWriter index;
  std::vector<Bytes> parts;
  for (const SharedDataset& part : opened) {
    IndexReader reader(part.index_bytes);
    if (part.index) reader.next_text();
    parts.push_back(reader.rest());
  }
  index.opened_parts = parts;
  index.given_pixels = pixels;
  const Value parsed = parse(description);
  index.add_text(description);
  build_index(parsed, index);
  return share(index.bytes());
}

}  // namespace

SharedDataset SharedDataset::build(std::string_view description,
                                   std::span<const SharedDataset> opened,
                                   std::optional<Bytes> pixels) {
  shm::Segment index = write_index(description, opened, pixels);
  // The listing's many small strings would otherwise stay in the trainer's heap.
  if (index.size() > kLargeIndexBytes) malloc_trim(0);
  return open(std::move(index));
}

SharedDataset SharedDataset::copy(Bytes index) { return open(share(index)); }

SharedDataset SharedDataset::open(shm::Segment index) {
  struct Opened {
    explicit Opened(shm::Segment index)
        : segment(std::move(index)), mapping(segment, segment.size()) {}
    shm::Segment segment;
    shm::Mapping mapping;
    std::unique_ptr<Dataset> dataset;
  };
  select_simd_target();
  const auto opened = std::make_shared<Opened>(std::move(index));
  // A Python dataset may read this one from a forked worker.
  opened->mapping.pin();
  shm::untrack_descriptor(opened->segment.descriptor());
  const Bytes bytes(opened->mapping.data(), opened->mapping.size());
  IndexReader reader(bytes);
  const std::string_view description = reader.next_text();
  opened->dataset = open_dataset(parse(description), reader);
  return {{opened, opened->dataset.get()}, {opened, &opened->segment}, description, bytes};
}

}  // namespace loaderd
