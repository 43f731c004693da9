#include <algorithm>

#include "diagnosis.hpp"
#include "settings.hpp"
#include "setup.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

constexpr uint64_t kBatchSize = 64;

bool names(const Json& settings, const char* name) {
  return std::ranges::any_of(settings.items(),
                             [&](const Json& one) { return one["name"] == name; });
}

std::vector<Json> gather_notes(const Log& a, const Log& b, const Comparison& comparison,
                               const Json& settings) {
  std::vector<Json> notes;
  const auto add = [&](const char* side, const Log& log, uint64_t extra) {
    for (const std::string& note : log.notes()) {
      notes.emplace_back(formatted("{} {}.", side, note));
    }
    if (extra > 0) notes.emplace_back(formatted("Only {} has {} further samples.", side, extra));
  };
  add("A", a, comparison.only_a);
  add("B", b, comparison.only_b);
  if (comparison.first) return notes;
  if (names(settings, "batch_transform")) {
    notes.emplace_back("The batches differ all the same, because the batch_transform does.");
  }
  if (names(settings, "batch_size") || names(settings, "world_size")) {
    notes.emplace_back("The samples are cut into batches differently, which training can feel.");
  }
  return notes;
}

void print(const Json& result) {
  print_settings(result["settings"]);
  if (result["first"].is_null()) {
    say("The {} samples that both have are equal, and in the same order.",
        result["compared"].count());
  } else {
    say("{} of the {} samples compared differ.", result["differing"].count(),
        result["compared"].count());
    print_diagnosis(result["first"]);
  }
  for (const Json& note : result["notes"].items()) say("{}", note.text());
}

// `whole`: both ran to their end, so a longer one is a different one.
ExitCode report(const Log& a, const Log& b, bool whole, bool as_json) {
  Comparison comparison = compare(a, b);
  if (a.lanes().empty() || b.lanes().empty()) {
    fail("{} holds no step, so nothing was compared", a.lanes().empty() ? "A" : "B");
  }
  if (comparison.compared == 0) fail("A and B have no step in common, so nothing was compared");
  if (!whole && comparison.first) comparison.only_a = comparison.only_b = 0;
  const Json settings = comparison.first && comparison.first->a && comparison.first->b
                            ? compare_settings(comparison.first->a->stretch->header,
                                               comparison.first->b->stretch->header)
                            : compare_settings(a.header(), b.header());
  const bool same = !comparison.first && !names(settings, "batch_transform") &&
                    !(whole && comparison.only_a + comparison.only_b > 0);
  const Json result =
      Json::object({{"same", same},
                    {"compared", comparison.compared},
                    {"differing", comparison.differing},
                    {"settings", settings},
                    {"first", comparison.first ? diagnose(*comparison.first) : Json()},
                    {"notes", Json::list(gather_notes(a, b, comparison, settings))}});
  as_json ? print_json(result) : print(result);
  return same ? kFine : kFound;
}

// A set-up that is run a piece at a time, and writes a log.
class Trial {
 public:
  Trial(Flags flags, const std::string& data, const std::string& log)
      : epochs_(flags.epochs.value_or(1)) {
    flags.data = data;
    const Setup setup = Setup::read(flags);
    const Dataset dataset = setup.open();
    loader_.emplace(setup.load(
        dataset, {{"digest_log", log}, {"batch_size", setup.batch_size(dataset, kBatchSize)}}));
    wanted_ = static_cast<double>(dataset.size()) * static_cast<double>(epochs_);
  }

  void run_until(uint64_t samples, ProgressBar& bar) {
    while (!done() && delivered_ < samples) {
      const std::optional<Batch> batch = next_batch(*loader_);
      batch ? delivered_ += sample_count(*batch) : --epochs_;
      bar.show(static_cast<double>(delivered_) / wanted_);
    }
  }
  bool done() const { return epochs_ == 0; }

 private:
  uint64_t epochs_;
  uint64_t delivered_ = 0;
  double wanted_ = 0;
  std::optional<Loader> loader_;
};

// Returns whether both ran to their end. The pieces grow, since the logs are read after each.
bool run_until_they_differ(const Flags& flags, const std::string& log_a, const std::string& log_b) {
  Trial a(flags, *flags.data, log_a);
  Trial b(flags, *flags.other, log_b);
  const auto differ = [&] { return compare(Log(log_a), Log(log_b)).first.has_value(); };
  for (uint64_t samples = kBatchSize; !a.done() || !b.done(); samples *= 4) {
    if (differ()) return false;
    try {
      ProgressBar bar_a("running A");
      a.run_until(samples, bar_a);
      ProgressBar bar_b("running B");
      b.run_until(samples, bar_b);
    } catch (const Error&) {
      if (!differ()) throw;
      return false;
    }
  }
  return true;
}

}  // namespace

ExitCode diff(const Flags& flags) {
  const bool logs = Log::is_at(*flags.data);
  if (logs != Log::is_at(*flags.other)) {
    fail(
        "{} is a digest log, but {} is absent or something else; give two logs or two descriptions",
        logs ? *flags.data : *flags.other, logs ? *flags.other : *flags.data);
  }
  if (logs) {
    if (flags.pipeline || flags.seed || flags.batch_size || flags.shuffle || flags.epochs) {
      fail("digest logs are compared as they were written, so only --json applies");
    }
    return report(Log(*flags.data), Log(*flags.other), /*whole=*/false, flags.json);
  }
  const ScratchFolder folder;
  const bool whole = run_until_they_differ(flags, folder.path() / "a", folder.path() / "b");
  return report(Log(folder.path() / "a"), Log(folder.path() / "b"), whole, flags.json);
}

}  // namespace loaderd::cli
