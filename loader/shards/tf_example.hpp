#pragma once

#include <string_view>

#include "loader/bytes.hpp"

// Reads one feature of a serialised tf.Example. Failures are data Errors.
namespace loaderd::shards::tf_example {

Bytes bytes_feature(Bytes example, std::string_view key);
int64_t integer_feature(Bytes example, std::string_view key);

}  // namespace loaderd::shards::tf_example
