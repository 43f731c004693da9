#pragma once

#include <string>
#include <utility>

namespace loaderd::shm {

// Throws std::system_error for errno, as "cannot <action>: <cause>".
[[noreturn]] void throw_errno(const std::string& action);

// Owns a descriptor that belongs to a loader's runtime.
class Descriptor {
 public:
  Descriptor() = default;
  // Takes the result of a system call, and throws if it failed to perform `action`.
  Descriptor(int number, const char* action);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  // Sleeps until it is readable, a signal arrives or the time is up.
  bool wait_readable(int timeout_ms) const;

 private:
  int number_ = -1;
};

}  // namespace loaderd::shm
