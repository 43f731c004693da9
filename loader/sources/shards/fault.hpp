#pragma once

#include <expected>
#include <string>

#include "loader/base/error.hpp"

namespace loaderd::shards {

// A part of a record, or what is wrong with that record. A scan keeps the fault in the index, so
// whatever may pass, such as a failed read, is thrown instead.
template <class T>
using OrFault = std::expected<T, std::string>;

template <class... Arguments>
std::unexpected<std::string> fault(std::format_string<const Arguments&...> format,
                                   const Arguments&... arguments) {
  return std::unexpected(formatted(format, arguments...));
}

// Throws the fault as a data Error.
template <class T>
T value_or_throw(const OrFault<T>& part) {
  if (!part) throw Error(ErrorKind::data, part.error());
  return *part;
}

}  // namespace loaderd::shards
