#include "setup.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

// Enough that one slow sample leaves no worker idle.
constexpr uint64_t kPrefetch = 64;

// The cause, if the next sample cannot be made.
std::optional<std::string> try_next(Loader& loader) {
  const uint64_t position = loader.progress().position;
  try {
    loader.next();
  } catch (const Error& error) {
    const bool passed_over = loader.progress().position != position;
    const bool blames_sample =
        error.status() != LOADERD_ERROR_RESOURCE && error.status() != LOADERD_ERROR_STORAGE;
    if (!passed_over || !blames_sample) throw;
    return error.what();
  }
  return std::nullopt;
}

}  // namespace

// A batch reports only its first failure, so each sample is a batch. Workers make them, so a sample
// that crashes or stalls its decoder is listed too. A mixture's epoch need not hold every sample,
// so its parts are checked instead.
ExitCode check_samples(const Flags& flags) {
  const Setup setup = Setup::read(flags);
  const Json options = alone(Json::object({{"prefetch", kPrefetch}}))
                           .with({{"num_workers", setup.options["num_workers"]},
                                  {"timeout", setup.options["timeout"]},
                                  {"seed", setup.options["seed"]}});
  std::vector<Json> unreadable;
  uint64_t checked = 0;
  uint64_t source = 0;
  for (const Json& part : parts_of(setup.description)) {
    ProgressBar bar("checking");
    const Dataset dataset(part.dump());
    const uint64_t length = dataset.size();
    Loader loader(dataset, options.dump());
    for (uint64_t index = 0; index < length; ++index) {
      if (const auto cause = try_next(loader)) {
        unreadable.push_back(
            Json::object({{"index", index}, {"source", source}, {"error", *cause}}));
        bar.wipe();
        if (!flags.json) say("{}", *cause);
      }
      bar.show(static_cast<double>(index) / static_cast<double>(length));
    }
    checked += length;
    ++source;
  }
  if (flags.json) {
    print_json(Json::object({{"checked", checked}, {"unreadable", Json::list(unreadable)}}));
  } else if (unreadable.empty()) {
    say("All {} samples can be read.", checked);
  } else {
    say("{} of {} samples cannot be read.", unreadable.size(), checked);
  }
  return unreadable.empty() ? kFine : kFound;
}

}  // namespace loaderd::cli
