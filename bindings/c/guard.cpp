#include "bindings/c/guard.hpp"

#include <cstdlib>
#include <cstring>

#include "loader/base/version.hpp"

namespace loaderd {
namespace {

constexpr loaderd_status status_of(ErrorKind kind) { return -1 - static_cast<int>(kind); }
static_assert(status_of(ErrorKind::argument) == LOADERD_ERROR_ARGUMENT &&
              status_of(ErrorKind::storage) == LOADERD_ERROR_STORAGE);

thread_local std::string last_message;
thread_local const char* last_error = "";

}  // namespace

loaderd_status report_current_error() noexcept {
  try {
    const Error error = current_error();
    last_message = error.what();
    last_error = last_message.c_str();
    return status_of(error.kind());
  } catch (...) {
    last_error = "out of memory";
    return LOADERD_ERROR_RESOURCE;
  }
}

void check_hook(loaderd_status status, const char* hook) {
  if (status >= 0) return;
  const bool known = status >= LOADERD_ERROR_STORAGE;
  fail(known ? static_cast<ErrorKind>(-1 - status) : ErrorKind::internal, "the {} hook failed",
       hook);
}

void give_json(const std::string& text, char** json) {
  given(json, "json");
  char* copy = strdup(text.c_str());
  if (copy == nullptr) throw std::bad_alloc();
  *json = copy;
}

}  // namespace loaderd

const char* loaderd_version() { return loaderd::kRelease; }
const char* loaderd_last_error() { return loaderd::last_error; }
void loaderd_free(char* json) { std::free(json); }
