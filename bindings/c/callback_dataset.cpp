#include <algorithm>
#include <bit>
#include <cstdio>
#include <ranges>
#include <set>
#include <utility>

#include "bindings/c/guard.hpp"
#include "bindings/c/handles.hpp"
#include "loader/datasets/transformed.hpp"
#include "loader/sources/range.hpp"
#include "loader/storage/errors.hpp"

using namespace loaderd;

namespace {

// A callback that returns this very text blames its storage.
thread_local std::array<char, 1024> storage_failure;

class CallbackTransform final : public Transform {
 public:
  CallbackTransform(std::vector<Field> fields, loaderd_sample_callback callback, void* context)
      : fields_(std::move(fields)), callback_(callback), context_(context) {}

  std::vector<Field> fields(size_t) const override { return fields_; }

  void apply(const Key& key, std::span<const Part>, SampleWriter& writer, Workspace& workspace,
             const Trace* trace) const override {
    if (trace != nullptr && trace->draws != nullptr) return;
    std::vector<void*> places;
    places.reserve(fields_.size());
    for (const Field& field : fields_) places.push_back(writer.place(places.size(), *field.shape));
    workspace.clock.enter(Stage::user_code);
    const loaderd_key c_key = from_key(key);
    with_retries([&] {
      // What the callback leaves unwritten must not show an earlier batch.
      for (const auto [place, field] : std::views::zip(places, fields_)) {
        std::memset(place, 0, field.shape->bytes(field.dtype));
      }
      if (const char* cause = callback_(context_, &c_key, places.data())) {
        throw Error(cause == storage_failure.data() ? ErrorKind::storage : ErrorKind::data, cause);
      }
    });
  }

 private:
  std::vector<Field> fields_;
  loaderd_sample_callback callback_;
  void* context_;
};

Field read_field(const loaderd_field& field) {
  const DType dtype{field.type_code, field.type_bits};
  const char* name = given(field.name, "name");
  if (dtype.bits < 8 || !std::has_single_bit(dtype.bits)) {
    fail(ErrorKind::argument, "the field '{}' must have 8, 16, 32, 64 or 128 bits", name);
  }
  if (dtype.code > DType::floating && dtype != kBfloat16 && dtype != kBool) {
    fail(ErrorKind::argument, "the field '{}' has no type of code {} and {} bits", name, dtype.code,
         dtype.bits);
  }
  if (field.rank < 0) fail(ErrorKind::argument, "the field '{}' has a negative rank", name);
  const Shape shape =
      field.rank == 0 ? Shape{} : Shape(std::span(given(field.shape, "shape"), field.rank));
  Field checked{name, FieldKind::array, dtype, shape};
  // Refuses now what could never fit a batch.
  TensorRecord::describe(checked, shape.stacked(1)).shape.bytes(dtype);
  return checked;
}

void set_meaning(const loaderd_meaning& meaning, Field& field) {
  const auto own_kinds = std::span(kFieldKindNames).first(std::to_underlying(FieldKind::draws));
  const std::string_view name = given(meaning.kind, "kind");
  const auto kind = std::ranges::find(own_kinds, name);
  if (kind == own_kinds.end()) {
    fail(ErrorKind::argument, "the field '{}' cannot be of the kind '{}'; there are {}", field.name,
         name, own_kinds);
  }
  field.kind = static_cast<FieldKind>(kind - own_kinds.begin());
  field.channels_last = meaning.channels_last != 0;
}

}  // namespace

const char* loaderd_storage_failure(const char* cause) {
  if (cause == storage_failure.data()) return cause;
  std::snprintf(storage_failure.data(), storage_failure.size(), "%s",
                cause == nullptr ? "the storage failed" : cause);
  return storage_failure.data();
}

loaderd_status loaderd_dataset_from_callback(uint64_t length, const loaderd_field* fields,
                                             size_t field_count, loaderd_sample_callback callback,
                                             void* context, loaderd_dataset** dataset) {
  return loaderd_dataset_from_callback_as(length, fields, nullptr, field_count, callback, context,
                                          dataset);
}

loaderd_status loaderd_dataset_from_callback_as(uint64_t length, const loaderd_field* fields,
                                                const loaderd_meaning* meanings, size_t field_count,
                                                loaderd_sample_callback callback, void* context,
                                                loaderd_dataset** dataset) {
  return guard([&] {
    given(dataset, "dataset");
    if (length == 0 || length > INT64_MAX) {
      fail(ErrorKind::argument, "the length must be from 1 to 2^63 - 1, not {}", length);
    }
    std::vector<Field> checked;
    std::set<std::string> names{"index", "valid"};
    for (const loaderd_field& field : std::span(given(fields, "fields"), field_count)) {
      checked.push_back(read_field(field));
      if (meanings != nullptr) set_meaning(*meanings++, checked.back());
      if (!names.insert(field.name).second) {
        fail(ErrorKind::argument, "a batch already has a tensor called '{}'", field.name);
      }
    }
    *dataset = new loaderd_dataset{{std::make_shared<Transformed>(
        std::make_unique<Range>(Schema{length}),
        std::make_unique<CallbackTransform>(std::move(checked), given(callback, "callback"),
                                            context))}};
  });
}
