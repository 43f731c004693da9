#include "python_data.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "json.hpp"
#include "terminal.hpp"

namespace loaderd::cli {

bool names_python(const std::optional<std::string>& data) {
  constexpr const char* kForm = "@(+([[:alnum:]_.])|*.py):[[:alpha:]_]*([[:alnum:]_.])";
  constexpr size_t kMaxBytes = 255;
  return data && data->size() <= kMaxBytes && !data->contains("::") &&
         fnmatch(kForm, data->c_str(), FNM_EXTMATCH) == 0 && !std::filesystem::exists(*data);
}

void hand_to_python(const char* command, const Flags& flags, std::span<char*> arguments) {
  const std::vector<Json> typed(arguments.begin(), arguments.end());
  const auto given = [](const auto& flag) { return flag ? Json(*flag) : Json(); };
  const std::string json =
      Json::object(
          {{"command", command},
           {"typed", Json::list(typed)},
           {"is_python", Json::list({names_python(flags.data), names_python(flags.other)})},
           {"data", given(flags.data)},
           {"other", given(flags.other)},
           {"pipeline", given(flags.pipeline)},
           {"workers", given(flags.workers)},
           {"batch_size", given(flags.batch_size)},
           {"seed", given(flags.seed)},
           {"shuffle", given(flags.shuffle)},
           {"device", given(flags.device)},
           {"device_decode", given(flags.device_decode)},
           {"epochs", given(flags.epochs)},
           {"samples", given(flags.samples)},
           {"json", flags.json},
           {"seconds", flags.seconds},
           {"no_digest", flags.no_digest},
           {"output", flags.output},
           {"force", flags.force}})
          .dump();
  const char* chosen = std::getenv("LOADERD_PYTHON");
  const char* python = chosen != nullptr && *chosen != 0 ? chosen : "python3";
  execlp(python, python, "-m", "loaderd.torch._commands", json.c_str(), nullptr);
  fail("a Python dataset needs {}, which cannot be started: {}", python, std::strerror(errno));
}

}  // namespace loaderd::cli
