#pragma once

#include "rng/stream.hpp"

namespace loaderd {

using rng::Key;

}  // namespace loaderd
