#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "loader/base/bytes.hpp"

// A dataset's index is a row of flat arrays in one block of bytes. The trainer builds it once, and
// every process reads the same shared pages in place.
namespace loaderd {

class IndexWriter {
 public:
  template <class T>
  void add(const std::vector<T>& values) {
    static_assert(std::has_unique_object_representations_v<T> && alignof(T) <= alignof(uint64_t));
    add_bytes(bytes_of(std::span(values)));
  }
  void add_text(std::string_view text) { add_bytes(bytes_of(text)); }
  void add_bytes(Bytes bytes);

  // What another writer wrote.
  void append(Bytes arrays) { bytes_.append_range(arrays); }

  Bytes bytes() const { return bytes_; }

  // For each of the parts that the dataset is made of, in turn: its arrays if it is open already,
  // so that both mean the same files, or else nothing.
  std::span<const Bytes> opened_parts;
  // Pixels that the caller has in memory, which no description could hold.
  std::optional<Bytes> given_pixels;

 private:
  std::vector<uint8_t> bytes_;
};

// Reads the arrays back in the order in which they were added.
class IndexReader {
 public:
  explicit IndexReader(Bytes bytes) : rest_(bytes) {}

  template <class T>
  std::span<const T> next() {
    const Bytes bytes = next_bytes();
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  std::string_view next_text() { return text_of(next_bytes()); }
  Bytes next_bytes();
  Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
};

// A list of strings in an index.
class StringTable {
 public:
  class Builder {
   public:
    void add(std::string_view text) { ends_.push_back(characters_.append(text).size()); }
    size_t size() const { return ends_.size(); }
    void write(IndexWriter& index) const;

   private:
    std::string characters_;
    std::vector<uint64_t> ends_;
  };

  explicit StringTable(IndexReader& index)
      : characters_(index.next_text()), ends_(index.next<uint64_t>()) {}

  size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t number) const {
    const uint64_t begin = number == 0 ? 0 : ends_[number - 1];
    return characters_.substr(begin, ends_[number] - begin);
  }
  std::vector<std::string> to_vector() const;

 private:
  std::string_view characters_;
  std::span<const uint64_t> ends_;
};

}  // namespace loaderd
