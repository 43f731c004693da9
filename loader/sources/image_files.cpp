#include "loader/sources/image_files.hpp"

#include "loader/hash.hpp"
#include "loader/sources/file.hpp"

namespace loaderd {
namespace {

class ImageFiles final : public ImageDataset {
 public:
  ImageFiles(const Value& arguments, IndexReader& index)
      : ImageDataset(arguments), paths_(index), labels_(index.next<int64_t>()), classes_(index) {}

  uint64_t length() const override { return paths_.size(); }
  std::string name(const Key& key) const override { return paths_.absolute(key.index); }
  void read_ahead(const Key& key) const override { File(name(key)).read_ahead(); }
  std::vector<std::string> classes() const override { return classes_.to_vector(); }
  std::span<const int64_t> targets() const override { return labels_; }

  uint64_t fingerprint() const override {
    Hash hash;
    for (size_t index = 0; index < paths_.size(); ++index) hash.add(paths_.as_given(index));
    return hash.add(bytes_of(labels_)).value();
  }

 private:
  Bytes read(uint64_t index, Scratch<uint8_t>& buffer) const override {
    return File(paths_.absolute(index)).read_all(buffer);
  }

  PathTable paths_;
  std::span<const int64_t> labels_;
  StringTable classes_;
};

}  // namespace

void ImageFileList::write(IndexWriter& index) const {
  paths.write(index);
  index.add(labels);
  classes.write(index);
}

std::unique_ptr<Dataset> open_image_files(const Value& arguments, IndexReader& index) {
  return std::make_unique<ImageFiles>(arguments, index);
}

}  // namespace loaderd
