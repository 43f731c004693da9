#include "loader/storage/storage.hpp"

#include <map>

#include "loader/base/error.hpp"

namespace loaderd {
namespace {

std::map<std::string_view, const Storage*>& storages() {
  static std::map<std::string_view, const Storage*> by_scheme;
  return by_scheme;
}

std::string_view scheme_of(std::string_view address) {
  const size_t slash = address.find('/');
  const bool has_one = slash > 0 && slash != address.npos && address.substr(slash - 1, 3) == "://";
  return has_one ? address.substr(0, slash - 1) : "";
}

}  // namespace

Storage::Registration::Registration(const char* scheme, const Storage& storage) {
  storages()[scheme] = &storage;
}

const Storage& Storage::of(std::string_view address) {
  const auto found = storages().find(scheme_of(address));
  if (found != storages().end()) return *found->second;
  fail(ErrorKind::argument,
       "{} is not a path; data is read in place, so download or mount it first", address);
}

}  // namespace loaderd
