#pragma once

#include <stdexcept>
#include <string>

#include "loader/base/formatted.hpp"

namespace loaderd {

// Who has to act on an error. The C ABI turns each kind into a status.
enum class ErrorKind {
  argument,     // a description, option or call is wrong
  data,         // a sample or a dataset cannot be read
  state,        // a saved state does not fit this loader
  worker,       // a sample kills or stalls its workers
  resource,     // the system refused memory, descriptors or processes
  device,       // the GPU is absent or failed
  interrupted,  // the caller's own code asked to stop; the same call can be made again
  internal,     // a fault in loaderd
  storage,      // the storage failed, or its files changed under the run; no sample is at fault
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// The exception being handled, as an Error.
Error current_error();

[[noreturn]] void throw_error(ErrorKind kind, std::string_view format, std::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(ErrorKind kind, std::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(kind, format.get(), std::make_format_args(arguments...));
}

}  // namespace loaderd
