#include <array>
#include <thread>
#include <utility>

#include "tests/bindings/support.hpp"

namespace loaderd::testing {
namespace {

void check_refused(loaderd_status status, const char* cause,
                   loaderd_status expected = LOADERD_ERROR_ARGUMENT) {
  CHECK(status == expected);
  CHECK(loaderd_last_error() == doctest::Contains(cause));
}

// Makes the call once for each pointer among the arguments, with that one NULL.
template <class... Parameters>
void check_nulls(loaderd_status (*function)(Parameters...),
                 std::type_identity_t<Parameters>... arguments) {
  const auto without = [&]<class T>(T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      const T kept = std::exchange(argument, nullptr);
      check_refused(function(arguments...), "is NULL");
      argument = kept;
    }
  };
  (without(arguments), ...);
}

const char* make_nothing(void*, const Key*, void* const*) { return nullptr; }

loaderd_status open_with(const loaderd_field& field, uint64_t length = 1) {
  loaderd_dataset* dataset = nullptr;
  const loaderd_status status =
      loaderd_dataset_from_callback(length, &field, 1, make_nothing, nullptr, &dataset);
  loaderd_dataset_close(dataset);
  return status;
}

}  // namespace

TEST_CASE("NULL for a dataset or a batch is refused by name") {
  const Dataset dataset = noise(3);
  const Key key{};
  const Batch batch = dataset.sample(key);
  char* json = nullptr;
  uint64_t count = 0;
  const int64_t* targets = nullptr;
  loaderd_dataset* opened = nullptr;
  loaderd_batch* sample = nullptr;
  loaderd_tensor tensor{};
  DLManagedTensor* exported = nullptr;
  check_nulls(loaderd_catalog, &json);
  check_nulls(loaderd_check_op, "{}");
  check_nulls(loaderd_batch_tensor, batch.get(), 0, &tensor);
  check_nulls(loaderd_batch_find, batch.get(), "noise", &tensor);
  check_nulls(loaderd_batch_export, batch.get(), 0, &exported);
  check_nulls(loaderd_batch_select, batch.get(), 0, &sample);
  check_nulls(loaderd_batch_read, batch.get(), 0, &count);
  check_refused(loaderd_batch_use_on(nullptr, nullptr), "'batch'");
  check_nulls(loaderd_dataset_open, "{}", &opened);
  check_nulls(loaderd_dataset_length, dataset.get(), &count);
  check_nulls(loaderd_dataset_info, dataset.get(), &json);
  check_nulls(loaderd_dataset_targets, dataset.get(), &targets, &count);
  check_nulls(loaderd_dataset_sample, dataset.get(), &key, &sample);
  check_nulls(loaderd_dataset_trace, dataset.get(), &key, 0, &sample);
  check_nulls(loaderd_dataset_explain, dataset.get(), &key, &json);
  check_nulls(loaderd_random_bits, &key, "name", &count, 1);
  CHECK((json == nullptr && opened == nullptr && sample == nullptr && exported == nullptr));

  CHECK(loaderd_batch_tensor_count(nullptr) == 0);
  loaderd_batch_release(nullptr, nullptr);
  loaderd_dataset_close(nullptr);
  loaderd_free(nullptr);
}

TEST_CASE("NULL for a loader is refused by name, and costs no batch") {
  const Dataset dataset = noise(3);
  Loader loader(dataset, R"({"num_workers": 0})");
  char* json = nullptr;
  loaderd_progress progress{};
  loaderd_loader* opened = nullptr;
  loaderd_batch* batch = nullptr;
  check_refused(loaderd_open(nullptr, nullptr, nullptr, &opened), "'dataset'");
  check_refused(loaderd_open(dataset.get(), nullptr, nullptr, nullptr), "'loader'");
  check_refused(loaderd_next(nullptr, nullptr, &batch), "'loader'");
  check_refused(loaderd_next(loader.get(), nullptr, nullptr), "'batch'");
  check_nulls(loaderd_begin_epoch, loader.get());
  check_nulls(loaderd_wait, loader.get(), 0);
  check_nulls(loaderd_pause, loader.get());
  check_nulls(loaderd_set_epoch, loader.get(), 1);
  check_nulls(loaderd_get_progress, loader.get(), &progress);
  check_nulls(loaderd_save_state, loader.get(), &json);
  check_nulls(loaderd_load_state, loader.get(), "{}", 1);
  check_nulls(loaderd_stats, loader.get(), &json);
  loaderd_close(nullptr);
  CHECK(loader.progress().position == 0);
}

TEST_CASE("what is out of range is refused") {
  const Photos photos;
  const Dataset dataset = photos.open();
  const Key first{};
  const Key beyond{.index = Photos::kCount};
  const Batch batch = dataset.sample(first);
  const Loader loader(dataset);
  loaderd_batch* sample = nullptr;
  loaderd_tensor tensor{};
  check_refused(loaderd_dataset_sample(dataset.get(), &beyond, &sample), "index 23");
  check_refused(loaderd_batch_tensor(batch.get(), 2, &tensor), "no tensor 2");
  check_refused(loaderd_batch_find(batch.get(), "mask", &tensor), "it has image, label");
  check_refused(loaderd_set_epoch(loader.get(), UINT64_MAX), "epoch");
}

TEST_CASE("text that is not the JSON asked for is refused") {
  const Dataset dataset = noise(3);
  const Loader loader(dataset);
  loaderd_dataset* other_dataset = nullptr;
  loaderd_loader* other_loader = nullptr;
  for (const char* text :
       {"", "{", "[]", "null", "7", "\"\xff\"", "\"\\", R"({"x": 1e999})", "{} {}"}) {
    CAPTURE(text);
    check_refused(loaderd_dataset_open(text, &other_dataset), "the description");
    check_refused(loaderd_open(dataset.get(), text, nullptr, &other_loader), "options");
    check_refused(loaderd_load_state(loader.get(), text, 0), "state", LOADERD_ERROR_STATE);
  }
}

TEST_CASE("a callback's fields are checked when the dataset is made") {
  constexpr std::array<int64_t, 9> kHuge{1 << 30, 1 << 30, 1 << 30};
  constexpr int64_t kNegative = -1;
  CHECK(open_with({"x", LOADERD_FLOAT, 32}) == LOADERD_OK);
  check_refused(open_with({"x", LOADERD_FLOAT, 32}, 0), "length");
  check_refused(open_with({nullptr, LOADERD_FLOAT, 32}), "'name'");
  check_refused(open_with({"index", LOADERD_INT, 64}), "already has");
  check_refused(open_with({std::string(64, 'x').c_str(), LOADERD_INT, 8}), "longer than");
  check_refused(open_with({"x", LOADERD_INT, 12}), "bits");
  check_refused(open_with({"x", 99, 32}), "code 99");
  check_refused(open_with({"x", LOADERD_INT, 8, -1}), "negative rank");
  check_refused(open_with({"x", LOADERD_INT, 8, 1, nullptr}), "'shape'");
  check_refused(open_with({"x", LOADERD_INT, 8, 1, &kNegative}), "negative dimension");
  check_refused(open_with({"x", LOADERD_INT, 8, 3, kHuge.data()}), "32 GiB");
  check_refused(open_with({"x", LOADERD_INT, 8, 9, kHuge.data()}), "the limit is 8");
}

TEST_CASE("opening a dataset can be stopped") {
  const char* description = R"({"dataset": "ImageFolder", "root": "."})";
  loaderd_dataset* dataset = nullptr;
  check_refused(loaderd_dataset_open_until(description, nullptr, nullptr, &dataset), "'stop'");
  const auto stop = [](void*) { return 1; };
  check_refused(loaderd_dataset_open_until(description, stop, nullptr, &dataset), "interrupted",
                LOADERD_ERROR_INTERRUPTED);
  CHECK(dataset == nullptr);
  CHECK(Photos().open().size() == Photos::kCount);
}

TEST_CASE("each thread has its own last error") {
  loaderd_catalog(nullptr);
  std::thread([] { check_refused(loaderd_pause(nullptr), "'loader'"); }).join();
  CHECK(loaderd_last_error() == doctest::Contains("'json'"));
}

}  // namespace loaderd::testing
