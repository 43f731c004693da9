#include "loader/storage/errors.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "loader/base/interruption.hpp"

namespace loaderd {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::array kPauses{20ms, 80ms, 320ms, 1280ms};
// Storage that is down would otherwise cost all the pauses for each sample of a batch.
constexpr auto kImpatience = 5s;

constexpr std::array kShortages{EMFILE, ENFILE, ENOMEM};
// Any other is the storage's, since network and FUSE file systems report all sorts.
constexpr std::array kFactsAboutAPath{ENOENT, ENOTDIR, EISDIR, ELOOP, ENAMETOOLONG,
                                      EILSEQ, EACCES,  EPERM,  ENXIO, EINVAL};

}  // namespace

ErrorKind kind_of_errno(int code) {
  if (std::ranges::contains(kShortages, code)) return ErrorKind::resource;
  return std::ranges::contains(kFactsAboutAPath, code) ? ErrorKind::data : ErrorKind::storage;
}

void fail_with_errno(std::string_view action, std::string_view path) {
  const int code = errno;
  fail(kind_of_errno(code), "cannot {}{}{}: {}", action, path.empty() ? "" : " ", path,
       std::generic_category().message(code));
}

void Retries::wait_after(const Error& error) {
  thread_local Clock::time_point impatient_until;
  if (error.kind() != ErrorKind::storage) throw error;
  if (tries_ == std::ssize(kPauses)) {
    impatient_until = Clock::now() + kImpatience;
    fail(ErrorKind::storage, "{}, in {} tries; check the storage, then resume", error.what(),
         tries_ + 1);
  }
  Interruption::check();
  if (Clock::now() >= impatient_until) std::this_thread::sleep_for(kPauses[tries_]);
  ++tries_;
}

std::optional<struct stat> status_of(const std::string& path) {
  return with_retries([&]() -> std::optional<struct stat> {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) return status;
    if (kind_of_errno(errno) != ErrorKind::data) fail_with_errno("look at", path);
    return std::nullopt;
  });
}

}  // namespace loaderd
