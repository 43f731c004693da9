#include "loader/sources/arrays.hpp"

#include <algorithm>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/array_file.hpp"
#include "loader/sources/file_source.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd {
namespace {

// `take` gets the array, which does not outlive the call.
void with_file(const Value& given, auto take) {
  const std::string path = expand_home(given.text());
  try {
    const std::unique_ptr<Object> file = open_object(path);
    if (file->size() > kMaxArrayBytes)
      fail(ErrorKind::data, "it is past the limit of {} GiB", kMaxArrayBytes >> 30);
    // One read takes no more than a record's bytes.
    std::vector<uint8_t> bytes;
    bytes.reserve(file->size());
    Scratch<uint8_t> buffer;
    while (bytes.size() < file->size()) {
      constexpr uint64_t kPieceBytes = 1 << 24;
      bytes.append_range(
          file->read({bytes.size(), std::min(kPieceBytes, file->size() - bytes.size())}, buffer));
    }
    take(StoredArray::parse(bytes, buffer));
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", path, error.what());
  }
}

StoredArray read_given_pixels(const Value& images, const IndexWriter& index) {
  if (!images.has("shape")) images.reject("the path of a .npy or idx file");
  if (!index.given_pixels) {
    fail(ErrorKind::argument,
         "Arrays: these images were in memory, and a description does not hold them; save them as "
         "a .npy file, and give its path");
  }
  StoredArray array{.data = *index.given_pixels};
  for (const Value& side : images["shape"].list())
    array.shape.push_back(side.integer(0, INT64_MAX));
  if (array.data.size() > kMaxArrayBytes || Shape(array.shape).bytes(kUint8) != array.data.size()) {
    images["shape"].reject(formatted("that of the {} bytes given, and at most {} GiB",
                                     array.data.size(), kMaxArrayBytes >> 30));
  }
  return array;
}

// Returns how many there are.
int64_t write_images(const StoredArray& array, IndexWriter& index) {
  std::vector<int64_t> shape = array.shape;
  if (shape.size() == 3) shape.push_back(1);
  if (array.data.empty())
    fail(ErrorKind::data, "the array of images is empty: its shape is {}", array.shape);
  if (array.element_bytes != 1 || array.is_signed)
    fail(ErrorKind::data, "the images must be uint8");
  if (shape.size() != 4 || (shape[3] != 1 && shape[3] != 3) || shape[1] * shape[2] > INT32_MAX) {
    const bool is_planar = shape.size() == 4 && (shape[1] == 1 || shape[1] == 3);
    fail(ErrorKind::data,
         "the images must have the shape (count, height, width), or that with 1 or 3 channels "
         "last, and not {}{}",
         array.shape, is_planar ? "; use transpose(0, 2, 3, 1)" : "");
  }
  index.add(shape);
  index.add_bytes(array.data);
  index.add(std::vector{Hash().add(bytes_of(std::span(shape))).add(array.data).value()});
  return shape.front();
}

std::vector<int64_t> read_labels(const Value& given, int64_t count) {
  std::vector<int64_t> labels;
  if (given.is_null()) return labels;
  if (given.is_text()) {
    with_file(given, [&](const StoredArray& array) {
      if (array.shape != std::vector{count} && array.shape != std::vector<int64_t>{count, 1}) {
        fail(ErrorKind::data, "there are {} images, but the labels have the shape {}", count,
             array.shape);
      }
      while (std::ssize(labels) < count) labels.push_back(array.at(labels.size()));
    });
    return labels;
  }
  for (const Value& label : given.list()) labels.push_back(label.integer(INT64_MIN, INT64_MAX));
  if (std::ssize(labels) != count)
    fail(ErrorKind::argument, "Arrays: there are {} images, but {} labels", count, labels.size());
  return labels;
}

class ArraySource final : public Source {
 public:
  explicit ArraySource(IndexReader& index)
      : shape_(index.next<int64_t>().subspan(1)),
        pixels_(index.next_bytes()),
        hash_(index.next<uint64_t>().front()),
        image_bytes_(shape_.bytes(kUint8)) {
    schema_ = {pixels_.size() / image_bytes_,
               {{"image", FieldKind::image, kUint8, shape_}},
               StringTable(index).to_vector(),
               index.next<int64_t>()};
    if (!schema_.targets.empty()) schema_.parts.push_back(kLabelField);
  }

  void read(uint64_t row, std::span<Part> parts, Workspace&) const override {
    parts.front().bytes = pixels_.subspan(row * image_bytes_, image_bytes_);
    parts.front().shape = shape_;
    if (!schema_.targets.empty()) parts.back().bytes = label_of(row);
  }

  std::string name(uint64_t row) const override { return formatted("image {}", row); }
  Hash fingerprint() const override { return Hash().add(hash_).add(bytes_of(schema_.targets)); }

 private:
  Shape shape_;
  Bytes pixels_;
  uint64_t hash_;
  size_t image_bytes_;
};

}  // namespace

void write_arrays(const Value& arguments, IndexWriter& index) {
  int64_t count = 0;
  const auto write = [&](const StoredArray& images) { count = write_images(images, index); };
  const Value images = arguments["images"];
  images.is_text() ? with_file(images, write) : write(read_given_pixels(images, index));
  const std::vector<int64_t> labels = read_labels(arguments["labels"], count);
  StringTable::Builder classes;
  if (!arguments["classes"].is_null()) {
    for (const std::string& name : read_class_names(arguments["classes"])) classes.add(name);
    for (const int64_t label : labels) {
      if (static_cast<uint64_t>(label) < classes.size()) continue;
      fail(ErrorKind::argument, "Arrays: there are {} classes, but one label is {}", classes.size(),
           label);
    }
  }
  classes.write(index);
  index.add(labels);
}

std::unique_ptr<Source> open_arrays(IndexReader& index) {
  return std::make_unique<ArraySource>(index);
}

}  // namespace loaderd
