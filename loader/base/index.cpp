#include "loader/base/index.hpp"

#include "loader/base/error.hpp"

namespace loaderd {

// Each array is its length in bytes, then its bytes, then zeros up to a multiple of eight.
void IndexWriter::add_bytes(Bytes bytes) {
  const uint64_t length = bytes.size();
  const Bytes prefix = bytes_of(std::span(&length, 1));
  bytes_.append_range(prefix);
  bytes_.append_range(bytes);
  bytes_.resize(round_up(bytes_.size(), sizeof length));
}

Bytes IndexReader::next_bytes() {
  uint64_t length = 0;
  if (rest_.size() >= sizeof length) std::memcpy(&length, rest_.data(), sizeof length);
  const size_t taken = sizeof length + round_up(length, sizeof length);
  if (length > rest_.size() || taken > rest_.size()) {
    fail(ErrorKind::data, "the dataset's index is cut short");
  }
  const Bytes bytes = rest_.subspan(sizeof length, length);
  rest_ = rest_.subspan(taken);
  return bytes;
}

void StringTable::Builder::write(IndexWriter& index) const {
  index.add_text(characters_);
  index.add(ends_);
}

std::vector<std::string> StringTable::to_vector() const {
  std::vector<std::string> strings(size());
  for (size_t number = 0; number < size(); ++number) strings[number] = (*this)[number];
  return strings;
}

}  // namespace loaderd
