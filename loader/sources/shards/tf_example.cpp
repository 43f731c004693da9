#include "loader/sources/shards/tf_example.hpp"

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <set>

#include "loader/base/text.hpp"

namespace loaderd::shards::tf_example {
namespace {

using protozero::pbf_reader;

constexpr auto kNested = protozero::pbf_wire_type::length_delimited;

// Field numbers, from TensorFlow's example.proto and feature.proto.
constexpr uint32_t kFeatures = 1;
constexpr uint32_t kMapEntry = 1;
constexpr uint32_t kEntryKey = 1;
constexpr uint32_t kEntryValue = 2;
constexpr uint32_t kListValue = 1;
enum ListKind : uint32_t { kBytesList = 1, kFloatList = 2, kInt64List = 3 };
constexpr std::array kListNames{"nothing", "bytes", "floats", "integers"};

std::string_view next_text(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

template <class Visit>
void visit_features(Bytes example, const Visit& visit) {
  const std::string_view text = text_of(example);
  for (pbf_reader root(text.data(), text.size()); root.next(kFeatures, kNested);) {
    for (pbf_reader map = root.get_message(); map.next(kMapEntry, kNested);) {
      std::string_view key;
      pbf_reader value;
      for (pbf_reader entry = map.get_message(); entry.next();) {
        if (entry.tag_and_type() == protozero::tag_and_type(kEntryKey, kNested)) {
          key = next_text(entry);
        } else if (entry.tag_and_type() == protozero::tag_and_type(kEntryValue, kNested)) {
          value = entry.get_message();
        } else {
          entry.skip();
        }
      }
      visit(key, value);
    }
  }
}

OrFault<pbf_reader> find_list(Bytes example, std::string_view key, std::string_view argument,
                              ListKind kind) {
  std::optional<pbf_reader> feature;
  visit_features(example, [&](std::string_view name, const pbf_reader& value) {
    if (name == key) feature = value;
  });
  if (!feature) {
    std::set<std::string_view> keys;
    visit_features(example, [&](std::string_view name, const pbf_reader&) { keys.insert(name); });
    return fault("it has no key '{}' for its `{}`{}; its keys are {}", key, argument,
                 kind == kBytesList ? "" : " (which may be None)", quoted_list(keys));
  }
  const bool has_list = feature->next() && feature->wire_type() == kNested;
  const uint32_t found = has_list && feature->tag() <= kInt64List ? feature->tag() : 0;
  if (found != kind) {
    return fault("'{}' holds {}, not {}", key, kListNames[found], kListNames[kind]);
  }
  return feature->get_message();
}

// `read_values` passes each value of one field of the list to its second argument.
template <class T, class ReadValues>
OrFault<T> only_value(Bytes example, std::string_view key, std::string_view argument, ListKind kind,
                      const ReadValues& read_values) {
  T result{};
  size_t count = 0;
  try {
    OrFault<pbf_reader> list = find_list(example, key, argument, kind);
    if (!list) return std::unexpected(list.error());
    while (list->next(kListValue)) {
      read_values(*list, [&](T value) {
        result = value;
        ++count;
      });
    }
  } catch (const protozero::exception& error) {
    return fault("it is not a tf.Example ({})", error.what());
  }
  if (count != 1) return fault("'{}' holds {} values, not one", key, count);
  return result;
}

}  // namespace

bool has_feature(Bytes example, std::string_view key) try {
  bool found = false;
  visit_features(example, [&](std::string_view name, const pbf_reader&) { found |= name == key; });
  return found;
} catch (const protozero::exception&) {
  return false;
}

OrFault<Bytes> bytes_feature(Bytes example, std::string_view key, std::string_view argument) {
  return only_value<Bytes>(example, key, argument, kBytesList,
                           [](pbf_reader& list, const auto& add) {
                             if (list.wire_type() != kNested) return list.skip();
                             add(bytes_of(next_text(list)));
                           });
}

OrFault<int64_t> integer_feature(Bytes example, std::string_view key) {
  return only_value<int64_t>(example, key, "label", kInt64List,
                             [](pbf_reader& list, const auto& add) {
                               if (list.wire_type() == protozero::pbf_wire_type::varint)
                                 return add(list.get_int64());
                               if (list.wire_type() != kNested) return list.skip();
                               for (const int64_t value : list.get_packed_int64()) add(value);
                             });
}

}  // namespace loaderd::shards::tf_example
