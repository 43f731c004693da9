// The worked examples of docs/extending.md, which are all that a new op or format takes.

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "loader/datasets/dataset.hpp"

namespace loaderd {
namespace {

using namespace std::string_literals;

std::string part(const std::string& name, std::string_view bytes) {
  const auto length = static_cast<uint32_t>(bytes.size());
  return name + std::string(text_of(bytes_of(std::span(&length, 1)))) + std::string(bytes);
}

// A shard whose second sample has an image of 3x1 pixels, its mask and one point.
class Shard {
 public:
  Shard() {
    std::filesystem::create_directories(folder_);
    setenv("LOADERD_CACHE", folder_.c_str(), 1);
    const std::array<float, 4> point{1, 2, 3, 4};
    const std::string rest = part("mask", "P5 3 1 255\n\7\10\11") +
                             part("scan", text_of(bytes_of(std::span<const float>(point)))) +
                             part("end.", "");
    std::ofstream(folder_ / "shard") << part("foto", "P6 3 1 255\n.........") + rest
                                     << part("foto", "P6 3 1 255\nabcdefghi") + rest;
  }
  ~Shard() {
    unsetenv("LOADERD_CACHE");
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  // The bytes of each of its fields.
  std::vector<std::string> sample(std::string_view arguments) const {
    const Value description =
        Value::parse(formatted(R"({{"dataset": "Parcels", "paths": "{}/shard", {}}})",
                               folder_.string(), arguments),
                     "");
    IndexWriter index;
    const std::unique_ptr<Dataset> dataset = build_and_open(description, index);
    Writer writer(dataset->fields());
    Workspace workspace;
    dataset->produce({.index = 1}, writer, workspace);
    std::vector<std::string> fields;
    fields.reserve(writer.placed.size());
    for (const Part& each : writer.placed) fields.emplace_back(text_of(each.bytes));
    return fields;
  }

 private:
  struct Writer final : SampleWriter {
    explicit Writer(std::vector<Field> all) : fields(std::move(all)), placed(fields.size()) {}
    void* place(size_t field, const Shape& shape) override {
      const size_t bytes = shape.bytes(fields[field].dtype);
      placed[field].bytes = {placed[field].buffer.reserve(bytes), bytes};
      return placed[field].buffer.data();
    }
    std::vector<Field> fields;
    std::vector<Part> placed;
  };

  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / formatted("loaderd-parcels-{}", getpid());
};

template <class T>
std::string raw(std::initializer_list<T> values) {
  return std::string(text_of(bytes_of(std::span(values))));
}

TEST_CASE("a new format carries images, masks and point clouds") {
  const Shard shard;
  CHECK(shard.sample(R"("image": "foto")") == std::vector{"adgbehcfi"s});
  CHECK(shard.sample(R"("mask": "mask")") == std::vector{"adgbehcfi"s, raw<int64_t>({7, 8, 9})});
  CHECK(shard.sample(R"("points": "scan", "columns": 4)") ==
        std::vector{raw<float>({1, 2, 3}), raw<float>({4})});
}

TEST_CASE("a new op moves the image and its mask") {
  CHECK(Shard().sample(R"("mask": "mask", "transform": {"op": "CenterSquare", "p": 1})") ==
        std::vector{"def"s, raw<int64_t>({8})});
}

}  // namespace
}  // namespace loaderd
