// Any bytes, as any kind of shard, give records that lie within the file, or a data Error.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "loader/shards/format.hpp"
#include "loader/shards/tf_example.hpp"
#include "tests/fuzz/support.hpp"

using namespace loaderd;
using namespace loaderd::shards;

namespace {

void read_every_record(const Format& format, const File& file) {
  std::atomic<float> fraction_done = 0;
  const Contents contents = scan(format, file, fraction_done);
  Scratch<uint8_t> buffer;
  for (const ByteRange& record : contents.records) {
    if (record.end() > file.size()) std::abort();
    testing::allow_data_error([&] {
      if (format.read_image(file, record, buffer).size() > record.bytes) std::abort();
      if (format.read_label_array(file, record, buffer).size() > record.bytes) std::abort();
    });
  }
  for (const size_t count :
       {contents.labels.size(), contents.texts.size(), contents.names.size()}) {
    if (count != 0 && count != contents.records.size()) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::array formats{
      make_recordio_format(Value::parse("{}", "")),
      make_tfrecord_format(Value::parse(R"({"image": "i", "label": "l", "label_offset": 1})", "")),
      make_webdataset_format(
          Value::parse(R"({"image": null, "label": "cls", "text": "txt"})", ""))};
  static const int memory = memfd_create("shard", 0);
  static const File file(formatted("/proc/self/fd/{}", memory));
  if (ftruncate(memory, 0) != 0 || pwrite(memory, data, size, 0) < 0) std::abort();
  for (const auto& format : formats) {
    testing::allow_data_error([&] { read_every_record(*format, file); });
  }
  // A record's checksums keep changed bytes from reaching these.
  if (tf_example::bytes_feature({data, size}, "i").value_or(Bytes()).size() > size) std::abort();
  if (tf_example::integer_feature({data, size}, "l").error_or("fine").empty()) std::abort();
  return 0;
}
