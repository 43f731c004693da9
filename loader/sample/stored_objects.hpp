#pragma once

#include <array>

#include "loader/base/index.hpp"

namespace loaderd {

// The objects in one image, as a source hands them to a transform: the bytes of a Part.
struct StoredObjects {
  struct Header {
    int32_t width = 0;
    int32_t height = 0;
    uint32_t keypoints = 0;  // of each object
  };
  struct Object {
    int64_t label;
    std::array<float, 4> box;  // left, top, right and bottom
    uint32_t first_word;       // of its outlines
    uint32_t word_count;
  };
  // An outline is its kind, the number of its values, and those.
  enum Outline : int32_t {
    kPolygon,  // x and y in turn, in fifths of a pixel
    kRuns,     // lengths down the columns, outside and inside in turn
  };
  static constexpr int kPolygonSteps = 5;

  Header header;
  std::span<const Object> objects;
  std::span<const std::array<float, 3>> keypoints;  // x, y and visibility
  std::span<const uint32_t> mirrored;               // each keypoint's twin, or none
  std::span<const int32_t> words;

  void write(IndexWriter& index) const {
    for (const Bytes bytes : {bytes_of(std::span(&header, 1)), bytes_of(objects),
                              bytes_of(keypoints), bytes_of(mirrored), bytes_of(words)}) {
      index.add_bytes(bytes);
    }
  }
  static StoredObjects read(Bytes bytes) {
    IndexReader index(bytes);
    return {index.next<Header>().front(), index.next<Object>(), index.next<std::array<float, 3>>(),
            index.next<uint32_t>(), index.next<int32_t>()};
  }
};

}  // namespace loaderd
