#include <loaderd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>

#include "commands.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

constexpr const char* kDataHelp =
    "A folder, a list file, a shard or a quoted pattern of shards, or a JSON description";
constexpr const char* kGeneratedHelp = "; without it, generated JPEGs";

// CLI11 would read 010 as octal, and take -1 for 2^64 - 1.
template <class Target>
void add_count(CLI::App& command, const std::string& name, Target& target, uint64_t least,
               const std::string& help) {
  const auto read = [&target, name, least](const std::string& text) {
    uint64_t count = 0;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, count);
    if (error != std::errc{} || rest != end || count < least) {
      fail("{} must be a whole number from {} up, not '{}'", name, least, text);
    }
    target = count;
  };
  command.add_option_function<std::string>(name, read, help)->type_name("N");
}

CLI::Option* add_text(CLI::App& command, const std::string& name,
                      std::optional<std::string>& target, const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&target](const std::string& text) { target = text; }, help);
}

void add_sample_flags(CLI::App& command, Flags& flags) {
  add_text(command, "--pipeline", flags.pipeline,
           "The ops; by default the description's own, and for a path train")
      ->type_name("train|eval|FILE");
  add_count(command, "--seed", flags.seed, 0, "Decides the order and the augmentation (0)");
  command.add_flag("--json", flags.json, "Print one JSON object");
}

void add_loader_flags(CLI::App& command, Flags& flags) {
  add_sample_flags(command, flags);
  add_count(command, "--workers", flags.workers, 0, "Worker processes (the usable cores)");
  add_count(command, "--batch-size", flags.batch_size, 1, "Samples in a batch");
  add_count(command, "--epochs", flags.epochs, 1, "Passes over the data (1)");
  add_text(command, "--device", flags.device, "Where batches are delivered (cpu)");
  command.add_flag_function(
      "--shuffle,!--no-shuffle", [&flags](int64_t votes) { flags.shuffle = votes > 0; },
      "Shuffle; the default except with --pipeline eval");
}

void add_bench_flags(CLI::App& command, Flags& flags) {
  add_text(command, "DATA", flags.data, std::string(kDataHelp) + kGeneratedHelp);
  add_loader_flags(command, flags);
  command.add_option("--seconds", flags.seconds, "Time further epochs until this has passed (3)")
      ->check(CLI::Range(0.0, 1e6).description(""));
  command.add_flag("--no-digest", flags.no_digest, "Skip the second pass, which takes the digest");
}

struct Command {
  const char* name;
  const char* summary;
  void (*add_flags)(CLI::App&, Flags&);
  ExitCode (*run)(const Flags&);
};

constexpr Command kCommands[] = {
    {"bench", "Measure speed, CPU time and memory, and take the digest", add_bench_flags, bench},
};

int run(int argc, char** argv) {
  CLI::App app("A multi-process data loader whose bytes never depend on who made them.", "loaderd");
  app.set_version_flag("--version", std::string("loaderd ") + loaderd_version());
  app.require_subcommand(0, 1);
  Flags flags;
  for (const Command& command : kCommands) {
    command.add_flags(*app.add_subcommand(command.name, command.summary), flags);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail("{}; see --help", error.what());
  }
  for (const Command& command : kCommands) {
    if (app.got_subcommand(command.name)) return command.run(flags);
  }
  fmt::print(stderr, "{}", app.help());
  return kTrouble;
}

}  // namespace
}  // namespace loaderd::cli

int main(int argc, char** argv) try {
  const int status = loaderd::cli::run(argc, argv);
  if (std::fflush(stdout) != 0) loaderd::cli::fail("cannot print: {}", std::strerror(errno));
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "loaderd: %s\n", loaderd::cli::printable(error.what()).c_str());
  return loaderd::cli::kTrouble;
}
