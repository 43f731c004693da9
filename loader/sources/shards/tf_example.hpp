#pragma once

#include <string_view>

#include "loader/base/bytes.hpp"
#include "loader/sources/shards/fault.hpp"

// Reads one feature of a serialised tf.Example.
namespace loaderd::shards::tf_example {

bool has_feature(Bytes example, std::string_view key);
// `argument` is the one that gave the key.
OrFault<Bytes> bytes_feature(Bytes example, std::string_view key, std::string_view argument);
OrFault<int64_t> integer_feature(Bytes example, std::string_view key);

}  // namespace loaderd::shards::tf_example
