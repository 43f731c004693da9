// Any bytes, as a file of an array, give as many elements as its shape has, or a data Error.

#include "loader/sources/array_file.hpp"
#include "tests/fuzz/support.hpp"

using namespace loaderd;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Scratch<uint8_t> unpacked;
  testing::allow_data_error([&] {
    const StoredArray array = StoredArray::parse({data, size}, unpacked);
    uint64_t count = 1;
    for (const int64_t side : array.shape) count *= side;
    if (count > 0) array.at(count - 1);
  });
  return 0;
}
