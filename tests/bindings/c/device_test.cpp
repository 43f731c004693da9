#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <map>
#include <utility>

#include "tests/bindings/support.hpp"
#include "tests/gpu/fake/control.hpp"
#include "tests/gpu/fake_path.hpp"

namespace loaderd::testing {
namespace {

constexpr const char* kOnCpu = R"({"batch_size": 2, "num_workers": 0})";
constexpr const char* kOnGpu = R"({"batch_size": 2, "num_workers": 2, "device": "cuda:1"})";

struct FakeDevice {
  FakeDevice() { setenv("LOADERD_CUDA_MODULE", LOADERD_FAKE_MODULE, 1); }
  FakeDevice(const FakeDevice&) = delete;
  FakeDevice& operator=(const FakeDevice&) = delete;
  ~FakeDevice() {
    unsetenv("LOADERD_CUDA_MODULE");
    fake_finish();
    *fake_settings() = {};
    const FakeCounts& counts = *fake_counts();
    CHECK(counts.faults + counts.handles + counts.device_bytes + counts.pinned_bytes == 0);
  }

  // Each batch's first tensor.
  using Pass = std::deque<std::string>;
  static Pass on_cpu(const Dataset& dataset) {
    Pass pass;
    Loader loader(dataset, kOnCpu);
    for (const Batch& batch : loader) {
      const Tensor first = batch.tensors().front();
      pass.emplace_back(static_cast<const char*>(first.data), first.bytes);
    }
    return pass;
  }
  void read_later(const Batch& batch, void* stream) {
    const Tensor first = batch.tensors().front();
    fake_read(seen.emplace_back(first.bytes, 0).data(), first.data, first.bytes, stream);
  }

  Photos photos;
  Pass seen;
};

TEST_CASE_FIXTURE(FakeDevice, "device: a slow consumer reads batches that it has long released") {
  for (const Dataset& dataset : {photos.open(), noise(21)}) {
    for (const FakePace pace : {kEager, kRandom, kOnlyWhenWaitedFor}) {
      fake_settings()->own_pace = pace;
      void* stream = fake_stream(kOnlyWhenWaitedFor);
      {
        Loader loader(dataset, kOnGpu);
        loader.set_stream(stream);
        for (const Batch& batch : loader) read_later(batch, stream);
      }
      fake_finish();
      CHECK((std::exchange(seen, {}) == on_cpu(dataset)));
    }
  }
}

TEST_CASE_FIXTURE(FakeDevice, "device: memory is not reused before the stream it is released on") {
  void* last_used_on = fake_stream(kOnlyWhenWaitedFor);
  Loader loader(photos.open(), kOnGpu);
  loaderd_batch* batch = nullptr;
  while (check(loaderd_next(loader.get(), nullptr, &batch)) != LOADERD_END) {
    read_later(Batch(batch, last_used_on), last_used_on);
  }
  fake_finish();
  CHECK((seen == on_cpu(photos.open())));
}

TEST_CASE_FIXTURE(FakeDevice, "device: a DLPack tensor names its GPU and outlives the loader") {
  DLManagedTensor* exported = nullptr;
  {
    Loader loader(photos.open(), kOnGpu);
    const Batch batch = *loader.next();
    CHECK(batch["index"].values<int64_t>()[1] == 1);
    CHECK_THROWS_WITH(batch["label"].values<int64_t>(), doctest::Contains("on a GPU"));
    std::array<int64_t, 2> labels{-1, -1};
    batch.read(1, labels.data());
    CHECK((labels == std::array<int64_t, 2>{0, 0}));
    exported = batch.to_dlpack(0);
  }
  const DLTensor& tensor = exported->dl_tensor;
  CHECK((tensor.device.device_type == kDLCUDA && tensor.device.device_id == 1));
  const std::string expected = on_cpu(photos.open()).front();
  fake_read(seen.emplace_back(expected.size(), 0).data(), tensor.data, expected.size(), nullptr);
  exported->deleter(exported);
  CHECK((seen.front() == expected));
}

TEST_CASE_FIXTURE(FakeDevice, "device: a copy has memory of its own, there or on the host") {
  const std::string expected = on_cpu(photos.open()).front();
  for (const char* options : {kOnCpu, kOnGpu}) {
    const Batch batch = *Loader(photos.open(), options).next();
    const Batch there = batch.copy(0);
    const Batch here = there.copy(0, /*to_host=*/true);
    CHECK(there["image"].data != batch["image"].data);
    CHECK(there["image"].device_type == batch["image"].device_type);
    CHECK(here["image"].device_type == LOADERD_CPU);
    CHECK((std::string(static_cast<char*>(here["image"].data), here["image"].bytes) == expected));
  }
}

TEST_CASE_FIXTURE(FakeDevice, "device: a framework's allocator gets every batch back") {
  struct Pool {
    std::map<void*, std::vector<uint8_t>> lent;
    bool is_empty = false;
  } pool;
  loaderd_allocator allocator{
      &pool,
      [](void* context, uint64_t bytes, int32_t device_id, void*) -> void* {
        Pool& own = *static_cast<Pool*>(context);
        if (own.is_empty || device_id != 1) return nullptr;
        std::vector<uint8_t> memory(bytes);
        void* data = memory.data();
        own.lent[data] = std::move(memory);
        return data;
      },
      [](void* context, void* data) { static_cast<Pool*>(context)->lent.erase(data); }};
  Loader loader(photos.open(), kOnGpu, &allocator);
  const Pass expected = on_cpu(photos.open());
  for (const size_t step : {0, 2}) {
    {
      const Batch batch = *loader.next();
      CHECK(std::ranges::equal(pool.lent.at(batch["image"].data), expected[step], {}, {},
                               [](char byte) { return static_cast<uint8_t>(byte); }));
    }
    CHECK(pool.lent.empty());
    pool.is_empty = true;
    CHECK_THROWS_WITH(loader.next(), doctest::Contains("the allocator has no"));
    pool.is_empty = false;
  }
  allocator.free = nullptr;
  CHECK_THROWS_WITH(Loader(photos.open(), kOnGpu, &allocator), doctest::Contains("needs both"));
}

TEST_CASE_FIXTURE(FakeDevice, "device: a wait for a busy GPU keeps to its time limit") {
  fake_settings()->own_pace = kHung;
  Loader loader(photos.open(), kOnGpu);
  while (statistic(loader, "uploaded_bytes") == 0) {
    REQUIRE(loaderd_wait(loader.get(), 5) == LOADERD_PENDING);
  }
  CHECK(loaderd_wait(loader.get(), 5) == LOADERD_PENDING);
  fake_settings()->own_pace = kEager;
  CHECK(loaderd_wait(loader.get(), 60'000) == LOADERD_OK);
}

}  // namespace
}  // namespace loaderd::testing
