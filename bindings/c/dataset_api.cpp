#include <utility>

#include "bindings/c/guard.hpp"
#include "bindings/c/private_writer.hpp"
#include "loader/base/hash.hpp"
#include "loader/base/interruption.hpp"
#include "loader/storage/open_files.hpp"
#include "loaderd_tasks.h"

using namespace loaderd;

namespace {

const Dataset& dataset_of(const loaderd_dataset* dataset) {
  return *given(dataset, "dataset")->shared.dataset;
}

loaderd_batch* make_sample(const Dataset& dataset, const Key& key, const Trace* trace) {
  thread_local Workspace workspace;
  // It outlives the dataset, and the next one may find another file at the same path.
  const std::unique_ptr<OpenFiles, decltype([](OpenFiles* files) { files->close_all(); })> closer(
      &workspace.get<OpenFiles>());
  PrivateWriter writer(dataset.fields(trace == nullptr ? kAllOps : trace->op_count));
  dataset.produce(key, writer, workspace, trace);
  return writer.release();
}

// Runs `body(dataset, key)`, and puts the sample's name before any error.
template <class Body>
loaderd_status with_sample(const loaderd_dataset* handle, const loaderd_key* given_key,
                           const Body& body) {
  return guard([&] {
    const Dataset& dataset = dataset_of(handle);
    const Key key = to_key(given_key);
    dataset.check(key);
    try {
      body(dataset, key);
    } catch (const Error& error) {
      fail(error.kind(), "{}: {}", dataset.name(key), error.what());
    }
  });
}

Report describe(const Field& field) {
  Report shape = Report::from_json("null");
  if (field.shape) {
    const std::span<const int64_t> dimensions = field.shape->dimensions();
    shape = std::vector(dimensions.begin(), dimensions.end());
  }
  return Report()
      .set("name", field.name)
      .set("kind", kFieldKindNames[std::to_underlying(field.kind)])
      .set("channels_last", field.channels_last)
      .set("by_sample", field.join == Join::list)
      .set("type_code", field.dtype.code)
      .set("type_bits", field.dtype.bits)
      .set("shape", shape);
}

}  // namespace

loaderd_status loaderd_dataset_open(const char* description, loaderd_dataset** dataset) {
  return guard([&] {
    given(dataset, "dataset");
    *dataset = new loaderd_dataset{SharedDataset::build(given(description, "description"))};
  });
}

loaderd_status loaderd_dataset_open_until(const char* description, int32_t (*stop)(void* context),
                                          void* context, loaderd_dataset** dataset) {
  return loaderd_dataset_open_over(description, nullptr, 0, stop, context, dataset);
}

loaderd_status loaderd_dataset_open_over(const char* description,
                                         const loaderd_dataset* const* opened, size_t count,
                                         int32_t (*stop)(void* context), void* context,
                                         loaderd_dataset** dataset) {
  return guard([&] {
    given(dataset, "dataset");
    const Interruption interruption(
        [stop = given(stop, "stop"), context] { return stop(context) != 0; });
    std::vector<SharedDataset> parts;
    for (const loaderd_dataset* part : std::span(opened, count)) {
      parts.push_back(part == nullptr ? SharedDataset() : part->shared);
    }
    *dataset = new loaderd_dataset{SharedDataset::build(given(description, "description"), parts)};
  });
}

loaderd_status loaderd_dataset_from_pixels(const char* description, const void* pixels,
                                           size_t bytes, loaderd_dataset** dataset) {
  return guard([&] {
    given(dataset, "dataset");
    const Bytes all(static_cast<const uint8_t*>(given(pixels, "pixels")), bytes);
    *dataset =
        new loaderd_dataset{SharedDataset::build(given(description, "description"), {}, all)};
  });
}

loaderd_status loaderd_dataset_index(const loaderd_dataset* dataset, const void** index,
                                     size_t* bytes) {
  return guard([&] {
    const Bytes own = given(dataset, "dataset")->shared.index_bytes;
    given(bytes, "bytes");
    *given(index, "index") = own.data();
    *bytes = own.size();
  });
}

loaderd_status loaderd_dataset_from_index(const void* index, size_t bytes,
                                          loaderd_dataset** dataset) {
  return guard([&] {
    given(dataset, "dataset");
    const auto* first = static_cast<const uint8_t*>(given(index, "index"));
    *dataset = new loaderd_dataset{SharedDataset::copy({first, bytes})};
  });
}

void loaderd_dataset_close(loaderd_dataset* dataset) { delete dataset; }

loaderd_status loaderd_dataset_length(const loaderd_dataset* dataset, uint64_t* length) {
  return guard([&] { *given(length, "length") = dataset_of(dataset).length(); });
}

loaderd_status loaderd_dataset_info(const loaderd_dataset* handle, char** json) {
  return guard([&] {
    const Dataset& dataset = dataset_of(handle);
    std::vector<Report> fields;
    for (const Field& field : dataset.fields()) fields.push_back(describe(field));
    const auto [data, pipeline] = dataset.fingerprints();
    give_json(Report()
                  .set("length", dataset.length())
                  .set("classes", dataset.classes())
                  .set("fields", fields)
                  .set("group_size", dataset.plan(false)->groups().size)
                  .set("dataset", to_hex(data))
                  .set("pipeline", to_hex(pipeline))
                  .dump(),
              json);
  });
}

loaderd_status loaderd_dataset_targets(const loaderd_dataset* dataset, const int64_t** targets,
                                       uint64_t* count) {
  return guard([&] {
    const std::span<const int64_t> labels = dataset_of(dataset).targets();
    given(count, "count");
    *given(targets, "targets") = labels.data();
    *count = labels.size();
  });
}

loaderd_status loaderd_dataset_sample(const loaderd_dataset* handle, const loaderd_key* given_key,
                                      loaderd_batch** sample) {
  return with_sample(handle, given_key, [&](const Dataset& dataset, const Key& key) {
    given(sample, "sample");
    *sample = make_sample(dataset, key, nullptr);
  });
}

loaderd_status loaderd_dataset_trace(const loaderd_dataset* handle, const loaderd_key* given_key,
                                     size_t op_count, loaderd_batch** sample) {
  return with_sample(handle, given_key, [&](const Dataset& dataset, const Key& key) {
    given(sample, "sample");
    const Trace trace{op_count};
    *sample = make_sample(dataset, key, &trace);
  });
}

loaderd_status loaderd_dataset_explain(const loaderd_dataset* handle, const loaderd_key* given_key,
                                       char** json) {
  return with_sample(handle, given_key, [&](const Dataset& dataset, const Key& key) {
    std::vector<Report> ops;
    const Trace trace{.draws = &ops};
    delete make_sample(dataset, key, &trace);
    give_json(Report().set("source", dataset.name(key)).set("ops", ops).dump(), json);
  });
}

loaderd_status loaderd_dataset_name(const loaderd_dataset* handle, const loaderd_key* given_key,
                                    char** name) {
  return with_sample(handle, given_key, [&](const Dataset& dataset, const Key& key) {
    give_json(dataset.name(key), name);
  });
}

loaderd_status loaderd_random_bits(const loaderd_key* key, const char* name, uint64_t* words,
                                   size_t count) {
  return guard([&] {
    rng::Stream stream(to_key(key), rng::stream_id(given(name, "name")));
    for (uint64_t& word : std::span(given(words, "words"), count)) word = stream.bits();
  });
}
