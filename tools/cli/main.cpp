#include <loaderd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <cmath>
#include <cstring>

#include "commands.hpp"
#include "python_data.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

constexpr const char* kDataHelp =
    "A folder, a list file, a shard or a quoted pattern of shards, a JSON description, or "
    "module:function for a Python dataset";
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

void add_seconds(CLI::App& command, double& seconds) {
  const auto read = [&seconds](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, seconds);
    if (error != std::errc{} || rest != end || !std::isfinite(seconds) || seconds < 0) {
      fail("--seconds must be a number from 0 up, not '{}'", text);
    }
  };
  command
      .add_option_function<std::string>("--seconds", read,
                                        "Time further epochs until this has passed (3)")
      ->type_name("S");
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

void add_workers(CLI::App& command, Flags& flags) {
  add_count(command, "--workers", flags.workers, 0, "Worker processes; by default one a core");
}

void add_shuffle(CLI::App& command, Flags& flags) {
  command.add_flag_callback(
      "--shuffle", [&flags] { flags.shuffle = true; }, "The default, except with --pipeline eval");
  command
      .add_flag_callback(
          "--no-shuffle", [&flags] { flags.shuffle = false; }, "Keep the dataset's own order")
      ->excludes("--shuffle");
}

void add_loader_flags(CLI::App& command, Flags& flags) {
  add_sample_flags(command, flags);
  add_workers(command, flags);
  add_count(command, "--batch-size", flags.batch_size, 1, "Samples in a batch");
  add_count(command, "--epochs", flags.epochs, 1, "Passes over the data");
  add_text(command, "--device", flags.device, "Where batches are delivered: cpu, cuda or cuda:N");
  add_shuffle(command, flags);
}

void add_bench_flags(CLI::App& command, Flags& flags) {
  add_text(command, "DATA", flags.data, std::string(kDataHelp) + kGeneratedHelp);
  add_loader_flags(command, flags);
  command.add_flag_callback(
      "--device-decode", [&flags] { flags.device_decode = true; }, "Decode JPEGs on that GPU");
  add_seconds(command, flags.seconds);
  command.add_flag("--no-digest", flags.no_digest, "Skip the second pass, which takes the digest");
}

void add_verify_flags(CLI::App& command, Flags& flags) {
  add_text(command, "DATA", flags.data, std::string(kDataHelp) + kGeneratedHelp);
  add_loader_flags(command, flags);
  add_count(command, "--samples", flags.samples, 1, "At most this many of each epoch (1024)");
}

void add_diff_flags(CLI::App& command, Flags& flags) {
  add_text(command, "A", flags.data, "A digest log, a JSON description or a dataset")->required();
  add_text(command, "B", flags.other, "Another of the same kind")->required();
  add_loader_flags(command, flags);
}

void add_preview_flags(CLI::App& command, Flags& flags) {
  add_text(command, "DATA", flags.data, kDataHelp)->required();
  add_sample_flags(command, flags);
  add_shuffle(command, flags);
  add_count(command, "--samples", flags.samples, 1, "How many to draw (24)");
  command.add_option("-o,--output", flags.output, "The PNG to write (preview.png)");
  command.add_flag("--force", flags.force, "Replace that file even if it is no contact sheet");
}

void add_check_flags(CLI::App& command, Flags& flags) {
  add_text(command, "DATA", flags.data, kDataHelp)->required();
  add_sample_flags(command, flags);
  add_workers(command, flags);
}

struct Command {
  const char* name;
  const char* summary;
  void (*add_flags)(CLI::App&, Flags&);
  ExitCode (*run)(const Flags&);
};

constexpr Command kCommands[] = {
    {"bench", "Measure speed, CPU time and memory, and take the digest", add_bench_flags, bench},
    {"verify", "Rerun across workers, ranks, a resume, kills and devices", add_verify_flags,
     verify},
    {"diff", "Find the first step, sample and op at which two runs differ", add_diff_flags, diff},
    {"preview", "Draw a contact sheet of augmented samples", add_preview_flags, preview},
    {"check", "List every sample that cannot be read", add_check_flags, check_samples},
};

// What could have stood in the place of an argument that was not understood.
std::string list_choices(const CLI::App& app) {
  std::vector<std::string> choices;
  if (app.get_subcommands().empty()) {
    for (const Command& command : kCommands) choices.emplace_back(command.name);
    return "the commands are " + listed(choices);
  }
  const CLI::App& command = *app.get_subcommands().front();
  for (const CLI::Option* option : command.get_options()) choices.push_back(option->get_name());
  return formatted("{} takes {}", command.get_name(), listed(choices));
}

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
  } catch (const CLI::ExtrasError&) {
    fail("'{}' was not expected; {}", app.remaining(/*recurse=*/true).front(), list_choices(app));
  } catch (const CLI::ParseError& error) {
    fail("{}; see --help", error.what());
  }
  for (const Command& command : kCommands) {
    if (!app.got_subcommand(command.name)) continue;
    if (names_python(flags.data) || names_python(flags.other)) {
      hand_to_python(command.name, flags, std::span(argv, argc).subspan(1));
    }
    return command.run(flags);
  }
  write_text(stderr, app.help());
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
