#pragma once

#include <string>
#include <type_traits>

#include "loader/base/error.hpp"
#include "loader/base/key.hpp"
#include "loaderd.h"

// What every function of the C interface shares.
namespace loaderd {

// Keeps the exception being handled for `loaderd_last_error`, and returns its status.
loaderd_status report_current_error() noexcept;
// Throws the error that a hook's status stands for, if it is one.
void check_hook(loaderd_status status, const char* hook);

// Runs `body`, which returns a status or nothing. No exception gets past it.
template <class Body>
loaderd_status guard(const Body& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return LOADERD_OK;
    } else {
      return body();
    }
  } catch (...) {
    return report_current_error();
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) fail(ErrorKind::argument, "'{}' is NULL", name);
  return pointer;
}

// Hands text to the caller, for `loaderd_free`.
void give_json(const std::string& text, char** json);

inline Key to_key(const loaderd_key* key) {
  return {given(key, "key")->seed, key->epoch, key->index, key->visit, key->source};
}
inline loaderd_key from_key(const Key& key) {
  return {key.seed, key.epoch, key.index, key.visit, key.source};
}

}  // namespace loaderd
