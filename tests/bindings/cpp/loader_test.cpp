#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <ranges>

#include "tests/bindings/support.hpp"

namespace loaderd::testing {
namespace {

static_assert(std::ranges::input_range<Loader>);

std::string options(int workers, int batch_size) {
  return R"({"shuffle": true, "seed": 7, "num_workers": )" + std::to_string(workers) +
         R"(, "batch_size": )" + std::to_string(batch_size) + "}";
}

void check_pass_equals_samples(const Dataset& dataset, Loader& loader, uint64_t epoch) {
  const Rows rows = read_pass(loader);
  CHECK(rows.size() == dataset.size());
  for (const auto& [index, bytes] : rows) {
    const Batch sample = dataset.sample({7, epoch, static_cast<uint64_t>(index)});
    const Tensor tensor = sample.tensors().front();
    CHECK((bytes == std::string_view(static_cast<char*>(tensor.data), tensor.bytes)));
  }
}

}  // namespace

TEST_CASE("each range-for is an epoch of the dataset's own samples") {
  const Photos photos;
  for (const Dataset& dataset : {photos.open(), noise(23)}) {
    for (const int workers : {0, 1, 3}) {
      Loader loader(dataset, options(workers, 2 + workers));
      for (const uint64_t epoch : {0, 1}) check_pass_equals_samples(dataset, loader, epoch);
      CHECK(statistic(loader, "worker_restarts") + statistic(loader, "coordinator_restarts") == 0);
    }
  }
}

TEST_CASE("a pipeline gives a file what a dataset gives it, and takes pixels too") {
  const Photos photos;
  std::ifstream stream(photos.file(3), std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  const auto bytes_in = [](const Batch& batch) {
    return std::string(static_cast<char*>(batch["image"].data), batch["image"].bytes);
  };
  const Key key{7, 1, 3};
  const Pipeline pipeline(Photos::kTransform);
  const std::string expected = bytes_in(photos.open().sample(key));
  CHECK((bytes_in(pipeline(std::as_bytes(std::span(file)), key)) == expected));

  const Batch whole = Pipeline("[]")(std::as_bytes(std::span(file)), key);
  const Tensor planes = whole["image"];
  loaderd_image image{planes.data,
                      planes.bytes,
                      static_cast<int32_t>(planes.shape[1]),
                      static_cast<int32_t>(planes.shape[2]),
                      3,
                      1};
  CHECK((bytes_in(pipeline(image, key)) == expected));
  CHECK(pipeline.explain(image, key).contains("top"));
  image.bytes -= 1;
  CHECK_THROWS_WITH(pipeline(image, key), doctest::Contains("pixels must be"));
  image.height = -1;
  CHECK_THROWS_AS(pipeline(image, key), Error);
}

TEST_CASE("a view takes only the batches that it gives or drops") {
  Loader loader(noise(23), options(0, 2));
  Rows rows;
  for (const Batch& batch : loader | std::views::take(3)) append(batch, rows);
  CHECK(rows.size() == 6);
  CHECK(loader.progress().position == 6);
  for (const Batch& batch : loader | std::views::drop(2) | std::views::take(1)) append(batch, rows);
  CHECK(rows.size() == 8);
  CHECK(loader.progress().position == 6);
}

TEST_CASE("batch ops go by the kinds of a callback's fields, and not by their names") {
  const std::array<int64_t, 3> shape{3, 2, 2};
  const std::array<loaderd_field, 3> fields{{{"label", LOADERD_INT, 64, 0, nullptr},
                                             {"x", LOADERD_FLOAT, 32, 3, shape.data()},
                                             {"y", LOADERD_INT, 64, 0, nullptr}}};
  const auto fill = [](void*, const loaderd_key*, void* const* places) -> const char* {
    *static_cast<int64_t*>(places[0]) = 99;
    *static_cast<int64_t*>(places[2]) = 1;
    return nullptr;
  };
  const char* mixing =
      R"({"num_workers": 0, "batch_transform": {"op": "MixUp", "num_classes": 2}})";
  CHECK_THROWS_WITH(Loader(Dataset(4, fields, fill), mixing),
                    doctest::Contains("no field of the kind 'image'"));
  std::array<loaderd_meaning, 3> meanings{{{"array", 0}, {"image", 0}, {"label", 0}}};
  Loader loader(Dataset(4, fields, meanings.data(), fill), mixing);
  const Batch batch = std::move(*loader.begin());
  CHECK(batch["label"].values<int64_t>()[0] == 99);
  CHECK(batch["y"].values<float>()[1] == doctest::Approx(1));
  CHECK(std::string(batch.meaning(1).kind) == "image");
  meanings[0].kind = "bookkeeping";
  CHECK_THROWS_AS(Dataset(4, fields, meanings.data(), fill), Error);
}

TEST_CASE("a callback's storage failure is tried again, and never replaced") {
  const loaderd_field field{"value", LOADERD_INT, 64, 0, nullptr};
  int failures_left = 2;
  const auto read = [](void* left, const loaderd_key* key, void* const* fields) -> const char* {
    if (key->index == 1 && (*static_cast<int*>(left))-- > 0) return loaderd_storage_failure("down");
    *static_cast<int64_t*>(fields[0]) = static_cast<int64_t>(key->index);
    return nullptr;
  };
  const Dataset dataset(2, {&field, 1}, read, &failures_left);
  Loader loader(dataset, R"({"num_workers": 0, "batch_size": 2, "on_error": "replace"})");
  for (const Batch& batch : loader) CHECK(batch["value"].values<int64_t>()[1] == 1);
  failures_left = 100;
  loaderd_batch* batch = nullptr;
  check(loaderd_begin_epoch(loader.get()));
  CHECK(loaderd_next(loader.get(), nullptr, &batch) == LOADERD_ERROR_STORAGE);
}

TEST_CASE("a saved state goes on in a loader of another shape") {
  const Dataset dataset = noise(23);
  Loader unbroken(dataset, options(0, 1));
  Loader first(dataset, options(2, 4));
  Loader second(dataset, options(1, 3));
  Rows rows;
  for (int step = 0; step < 2; ++step) append(*first.next(), rows);
  second.load_state(first.save_state());
  CHECK(second.progress().position == 8);
  for (const Batch& batch : second) append(batch, rows);
  CHECK((rows == read_pass(unbroken)));
}

TEST_CASE("kept batches outlive later passes and their loader and dataset") {
  std::vector<Batch> kept;
  Rows then;
  {
    Loader loader(noise(40), options(2, 4));
    for (Batch& batch : loader) append(kept.emplace_back(std::move(batch)), then);
    read_pass(loader);
  }
  Rows now;
  for (const Batch& batch : kept) append(batch, now);
  CHECK(now.size() == 40);
  CHECK((now == then));
}

TEST_CASE("a DLPack tensor outlives its batch") {
  Rows rows;
  DLManagedTensor* exported = nullptr;
  {
    Loader loader(noise(40), options(1, 4));
    if (const auto batch = loader.next()) {
      append(*batch, rows);
      exported = batch->to_dlpack(0);
    }
    read_pass(loader);
  }
  REQUIRE(exported != nullptr);
  const DLTensor& tensor = exported->dl_tensor;
  CHECK((tensor.ndim == 2 && tensor.shape[0] == 4 && tensor.device.device_type == kDLCPU));
  CHECK((tensor.dtype.code == kDLUInt && tensor.dtype.bits == 64 && tensor.dtype.lanes == 1));
  CHECK(std::memcmp(tensor.data, rows[0].second.data(), rows[0].second.size()) == 0);
  exported->deleter(exported);
}

TEST_CASE("a bad batch throws, and the pass goes on") {
  const Photos photos;
  Loader loader(photos.open(), R"({"batch_size": 4, "num_workers": 2})");
  std::filesystem::resize_file(photos.file(5), 100);
  const Batch first = *loader.next();
  CHECK_THROWS_AS(first["label"].values<float>(), Error);
  CHECK_THROWS_WITH_AS(first["label"].values<double>(), doctest::Contains("integers"), Error);
  CHECK_THROWS_WITH_AS(loader.next(), doctest::Contains(photos.file(5).c_str()), Error);
  const Batch third = *loader.next();
  CHECK(third["index"].values<int64_t>()[0] == 8);
}

TEST_CASE("a tensor's values and dimensions outlive the view that gave them") {
  Loader loader(noise(8), R"({"batch_size": 4})");
  const Batch batch = *loader.next();
  auto view = std::make_unique<Tensor>(batch["index"]);
  const std::span values = view->values<int64_t>();
  const std::span dimensions = view->dimensions();
  *view = {};
  view.reset();
  CHECK(std::ranges::equal(values, std::array{0, 1, 2, 3}));
  CHECK(std::ranges::equal(dimensions, std::array{4}));
}

}  // namespace loaderd::testing
