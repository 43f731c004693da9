#include "tests/bindings/support.hpp"

#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

namespace loaderd::testing {
namespace {

// Large enough that a batch of two is lent and not copied.
constexpr int64_t kNoiseWords = 4096;

std::istringstream statistics_after(const Loader& loader, const std::string& name) {
  const std::string stats = loader.stats();
  const std::string key = '"' + name + "\":";
  REQUIRE(stats.contains(key));
  return std::istringstream(stats.substr(stats.find(key) + key.size()));
}

}  // namespace

Photos::Photos() {
  std::string name = std::filesystem::temp_directory_path() / "loaderd-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  root_ = name;
  std::filesystem::create_directory(root_ / "class");
  for (uint64_t index = 0; index < kCount; ++index) {
    std::ofstream photo(file(index), std::ios::binary);
    photo << "P6 " << 30 + index << " 40 255\n";
    for (uint64_t at = 0; at < (30 + index) * 40 * 3; ++at) {
      photo.put(static_cast<char>(at * at / (index + 7)));
    }
  }
}

Photos::~Photos() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

Dataset Photos::open() const {
  return Dataset(R"({"dataset": "ImageFolder", "root": ")" + root_.string() +
                 R"(", "transform": )" + kTransform + "}");
}

std::filesystem::path Photos::file(uint64_t index) const {
  return root_ / "class" / (std::to_string(100 + index) + ".ppm");
}

Dataset noise(uint64_t length, SampleHook before) {
  const std::array fields{loaderd_field{"noise", LOADERD_UINT, 64, 1, &kNoiseWords}};
  const auto make = [](void* context, const Key* key, void* const* places) -> const char* {
    const auto hook = reinterpret_cast<SampleHook>(context);
    if (const char* cause = hook == nullptr ? nullptr : hook(key->index)) return cause;
    check(loaderd_random_bits(key, "noise", static_cast<uint64_t*>(places[0]), kNoiseWords));
    return nullptr;
  };
  return {length, fields, make, reinterpret_cast<void*>(before)};
}

void append(const Batch& batch, Rows& rows) {
  const std::span<const int64_t> indices = batch["index"].values<const int64_t>();
  const Tensor first = batch.tensors().front();
  const size_t bytes = first.bytes / indices.size();
  for (size_t row = 0; row < indices.size(); ++row) {
    rows.emplace_back(indices[row],
                      std::string(static_cast<char*>(first.data) + row * bytes, bytes));
  }
}

Rows read_pass(Loader& loader) {
  Rows rows;
  for (const Batch& batch : loader) append(batch, rows);
  return rows;
}

std::vector<pid_t> processes(const Loader& loader) {
  std::istringstream list = statistics_after(loader, "processes");
  std::vector<pid_t> pids;
  char separator = 0;
  for (pid_t pid = 0; list >> separator >> pid;) pids.push_back(pid);
  return pids;
}

uint64_t statistic(const Loader& loader, const std::string& name) {
  uint64_t value = 0;
  REQUIRE(!(statistics_after(loader, name) >> value).fail());
  return value;
}

}  // namespace loaderd::testing
