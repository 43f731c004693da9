// Any bytes, as any kind of shard, give records that lie within the file, or a data Error.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <ranges>

#include "loader/sources/shards/format.hpp"
#include "loader/sources/shards/tf_example.hpp"
#include "tests/fuzz/support.hpp"

using namespace loaderd;
using namespace loaderd::shards;

namespace {

void read_every_record(const Format& format, size_t wanted, const Object& file) {
  std::atomic<float> fraction_done = 0;
  const Contents contents = scan(format, file, fraction_done);
  const size_t others = contents.other_parts.size() / std::max<size_t>(contents.records.size(), 1);
  if (others * contents.records.size() != contents.other_parts.size()) std::abort();
  std::vector<Part> parts(wanted + (contents.has_text || contents.label_array_length > 0 ? 1 : 0));
  for (const auto [number, record] : std::views::enumerate(contents.records)) {
    if (record.end() > file.size()) std::abort();
    testing::allow_data_error([&] {
      format.read(file, record, std::span(contents.other_parts).subspan(number * others, others),
                  parts);
      if (parts.front().bytes.size() > record.bytes) std::abort();
      if (parts.back().bytes.size() > file.size()) std::abort();
    });
  }
  for (const size_t count : {contents.labels.size(), contents.names.size()}) {
    if (count != 0 && count != contents.records.size()) std::abort();
  }
}

std::pair<std::unique_ptr<Format>, size_t> make(const char* description, bool has_mask) {
  const auto [kind, arguments] =
      Registry<FormatKind>::registered().resolve(Value::parse(description, ""));
  std::vector<WantedPart> wanted{
      {"image", FieldKind::image, arguments.has("image") ? arguments["image"] : arguments}};
  if (has_mask) wanted.push_back({"mask", FieldKind::mask, Value::parse(R"("png")", "")});
  return {kind.make(arguments, wanted), wanted.size()};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::array formats{
      make(R"({"dataset": "RecordIO"})", false),
      make(R"({"dataset": "TFRecord", "image": "i", "label": "l", "label_offset": 1})", false),
      make(R"({"dataset": "TFRecord", "image": "i"})", true),
      make(R"({"dataset": "WebDataset"})", false), make(R"({"dataset": "WebDataset"})", true)};
  static const int memory = memfd_create("shard", 0);
  static const auto file = open_object(formatted("/proc/self/fd/{}", memory));
  if (ftruncate(memory, 0) != 0 || pwrite(memory, data, size, 0) < 0) std::abort();
  for (const auto& [format, wanted] : formats) {
    testing::allow_data_error([&] { read_every_record(*format, wanted, *file); });
  }
  // A record's checksums keep changed bytes from reaching these.
  if (tf_example::bytes_feature({data, size}, "i", "image").value_or(Bytes()).size() > size)
    std::abort();
  if (tf_example::integer_feature({data, size}, "l").error_or("fine").empty()) std::abort();
  return 0;
}
