#pragma once

#include <string_view>

#include "loader/bytes.hpp"
#include "loader/shards/fault.hpp"

// Reads one feature of a serialised tf.Example.
namespace loaderd::shards::tf_example {

OrFault<Bytes> bytes_feature(Bytes example, std::string_view key);
OrFault<int64_t> integer_feature(Bytes example, std::string_view key);

}  // namespace loaderd::shards::tf_example
