#pragma once

#include <span>

#include "commands.hpp"

namespace loaderd::cli {

// Whether DATA is `module:function`, and no file of that name exists.
bool names_python(const std::optional<std::string>& data);

// Becomes the Python package's version of the command. The interpreter is $LOADERD_PYTHON, which
// the package's own `loaderd` sets, or else python3. `arguments` are those that were typed.
[[noreturn]] void hand_to_python(const char* command, const Flags& flags,
                                 std::span<char*> arguments);

}  // namespace loaderd::cli
