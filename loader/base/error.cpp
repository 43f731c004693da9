#include "loader/base/error.hpp"

#include <system_error>

namespace loaderd {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::resource, "out of memory"};
  } catch (const std::system_error& error) {
    return {ErrorKind::resource, error.what()};
  } catch (const std::exception& error) {
    return {ErrorKind::internal, error.what()};
  } catch (...) {
    return {ErrorKind::internal, "an exception of unknown type"};
  }
}

void throw_error(ErrorKind kind, std::string_view format, std::format_args arguments) {
  throw Error(kind, format_arguments(format, arguments));
}

}  // namespace loaderd
