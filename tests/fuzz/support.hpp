#pragma once

#include "loader/base/error.hpp"

namespace loaderd::testing {

// Any other exception ends the run as a finding.
template <class Body>
void allow_data_error(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
  }
}

}  // namespace loaderd::testing
