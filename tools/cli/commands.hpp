#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace loaderd::cli {

// What was typed. A flag that is absent leaves the choice to the description or to the command.
struct Flags {
  std::optional<std::string> data;
  std::optional<std::string> other;  // what `diff` compares `data` with
  std::optional<std::string> pipeline;
  std::optional<uint64_t> workers;
  std::optional<uint64_t> batch_size;
  std::optional<uint64_t> seed;
  std::optional<bool> shuffle;
  std::optional<std::string> device;
  std::optional<bool> device_decode;
  std::optional<uint64_t> epochs;
  std::optional<uint64_t> samples;
  bool json = false;

  double seconds = 3;
  bool no_digest = false;

  std::string output = "preview.png";
  bool force = false;
};

// As diff(1) and grep(1) do, the status tells a finding from a failure to look.
enum ExitCode : int { kFine = 0, kFound = 1, kTrouble = 2 };

ExitCode bench(const Flags& flags);
ExitCode verify(const Flags& flags);
ExitCode diff(const Flags& flags);
ExitCode preview(const Flags& flags);
ExitCode check_samples(const Flags& flags);

}  // namespace loaderd::cli
