#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "loader/base/error.hpp"

// Tells a failure of the storage, which may pass, from a fact about a file, which will not.
namespace loaderd {

// Who has to act on this errno from a file system.
ErrorKind kind_of_errno(int code);
// Throws "cannot <action>: <the meaning of errno>".
[[noreturn]] void fail_with_errno(std::string_view action, std::string_view path = "");

// The pauses between the tries of one action.
class Retries {
 public:
  // Returns once the action should be tried again. Throws if `error` is final.
  void wait_after(const Error& error);

 private:
  int tries_ = 0;
};

// Runs `action`, and again while it throws a storage Error, for up to two seconds.
template <class Action>
auto with_retries(const Action& action) {
  for (Retries retries;;) {
    try {
      return action();
    } catch (const Error& error) {
      retries.wait_after(error);
    }
  }
}

// Follows links. Absent only if the storage answers that nothing can be reached there.
std::optional<struct stat> status_of(const std::string& path);

}  // namespace loaderd
