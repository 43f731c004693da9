#include "loader/sources/image_files.hpp"

#include "loader/sources/image_dataset.hpp"
#include "loader/sources/labelled_files.hpp"
#include "loader/workspace.hpp"

namespace loaderd {
namespace {

class ImageFiles final : public ImageDataset {
 public:
  ImageFiles(const Value& arguments, IndexReader& index) : ImageDataset(arguments), files_(index) {}

  uint64_t length() const override { return files_.paths.size(); }
  std::string name(const Key& key) const override { return files_.paths.absolute(key.index); }
  void read_ahead(const Key& key, Workspace& workspace) const override {
    workspace.files.read_ahead(name(key));
  }
  std::vector<std::string> classes() const override { return files_.classes.to_vector(); }
  std::span<const int64_t> targets() const override { return files_.labels; }
  uint64_t fingerprint() const override { return files_.fingerprint(); }

 private:
  Bytes read(uint64_t index, Workspace& workspace) const override {
    return workspace.files.read_and_close(files_.paths.absolute(index), workspace.file);
  }

  LabelledFiles files_;
};

}  // namespace

std::unique_ptr<Dataset> open_image_files(const Value& arguments, IndexReader& index) {
  return std::make_unique<ImageFiles>(arguments, index);
}

}  // namespace loaderd
