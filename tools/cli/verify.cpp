#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "blame.hpp"
#include "comparison.hpp"
#include "setup.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

constexpr uint32_t kPhotoCount = 61;
constexpr uint64_t kBatchSize = 16;
constexpr uint64_t kSamples = 1024;
// What is done to a run is done after its first step, so there have to be more.
constexpr uint64_t kMinSteps = 4;
constexpr const char* kDecoderVariable = "LOADERD_JPEG";

enum class Upset { none, resume, kill_worker, kill_coordinator, plain_decoder };

struct Variant {
  std::string name;
  Json::Members options;
  uint64_t world_size = 1;
  Upset upset = Upset::none;
  bool on_device = false;
};

struct Outcome {
  uint64_t digest = 0;
  uint64_t restarts = 0;
};

// While it lives, workers that start leave the lane decoder out.
class PlainDecoder {
 public:
  PlainDecoder() { setenv(kDecoderVariable, "libjpeg", /*replace=*/1); }
  PlainDecoder(const PlainDecoder&) = delete;
  PlainDecoder& operator=(const PlainDecoder&) = delete;
  ~PlainDecoder() { unsetenv(kDecoderVariable); }
};

std::vector<Variant> list_variants(const Flags& flags, uint64_t batch_size, bool can_batch) {
  const uint64_t many = std::max<uint64_t>(flags.workers.value_or(3), 1);
  const uint64_t other_size = can_batch ? batch_size / 2 + (batch_size == 2 ? 2 : 1) : 1;
  const auto workers = [](uint64_t count) { return Json::Members{{"num_workers", count}}; };
  const Json::Members paced{{"num_workers", many}, {"prefetch", uint64_t{1}}};
  const std::string device = flags.device.value_or("cuda");
  std::vector<Variant> variants{
      {"0 workers", workers(0)},
      {"1 worker", workers(1)},
      {formatted("{}, batches of {}", counted(many, "worker"), other_size),
       {{"num_workers", many}, {"batch_size", other_size}}},
      {"2 ranks", workers(2), 2},
      {"5 ranks", workers(1), 5},
      {"stopped, resumed on 3 ranks", workers(1), 3, Upset::resume},
      {"a worker killed", paced, 1, Upset::kill_worker},
      {"the coordinator killed", paced, 1, Upset::kill_coordinator},
  };
  if (std::getenv(kDecoderVariable) == nullptr) {
    variants.push_back({"JPEGs by libjpeg-turbo alone", workers(many), 1, Upset::plain_decoder});
  }
  if (device != "cpu") {
    for (const bool decodes : {false, true}) {
      variants.push_back(
          {.name = (decodes ? "decoded on " : "on ") + device,
           .options = {{"num_workers", many}, {"device", device}, {"device_decode", decodes}},
           .on_device = true});
    }
  }
  return variants;
}

// Runs the variants over the last `samples` of each epoch. The end is where ranks run short.
class Verifier {
 public:
  Verifier(const Setup& setup, const Dataset& dataset, uint64_t samples, uint64_t epochs)
      : setup_(setup), dataset_(dataset), start_(dataset.size() - samples), epochs_(epochs) {}

  // The first variant is what the others are compared with.
  Json judge(const Variant& variant) {
    const Json row = Json::object({{"run", variant.name}});
    if (const auto obstacle = find_obstacle(variant)) {
      return row.with({{"result", "skipped"}, {"detail", *obstacle}});
    }
    const std::string path = folder_.path() / std::to_string(++runs_);
    Outcome outcome;
    try {
      outcome = run(variant, path);
    } catch (const Error& error) {
      if (!reference_) throw;
      return row.with({{"result", "failed"}, {"detail", error.what()}});
    }
    if (!reference_) {
      reference_.emplace(path);
      reference_digest_ = outcome.digest;
    }
    const Log log(path);
    const Comparison comparison = compare(*reference_, log);
    const bool same = outcome.digest == reference_digest_ && !comparison.first &&
                      comparison.only_a + comparison.only_b == 0;
    return row.with({{"result", same ? "same" : "different"},
                     {"digest", hex(outcome.digest)},
                     {"restarts", outcome.restarts},
                     {"detail", comparison.first ? Json(locate(*comparison.first)) : Json()}});
  }

 private:
  // A device that is absent says so when the loader opens. What goes wrong later is a failure.
  std::optional<std::string> find_obstacle(const Variant& variant) const try {
    if (variant.on_device) setup_.load(dataset_, variant.options);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }

  Outcome run(const Variant& variant, const std::string& log) const {
    const Json options = setup_.options.with(variant.options).with({{"digest_log", log}});
    std::optional<PlainDecoder> decoder;
    if (variant.upset == Upset::plain_decoder) decoder.emplace();
    std::string state;
    Outcome outcome;
    if (variant.upset == Upset::resume) {
      Loader stopped(dataset_, options.with({{"num_workers", uint64_t{2}}}).dump());
      seek(stopped, 0, start_);
      next_batch(stopped);
      state = stopped.save_state();
      outcome.digest = stopped.progress().digest;
    }
    for (uint64_t rank = 0; rank < variant.world_size; ++rank) {
      Loader loader(dataset_,
                    options.with({{"rank", rank}, {"world_size", variant.world_size}}).dump());
      state.empty() ? seek(loader, 0, start_) : loader.load_state(state);
      drain(loader, variant.upset);
      outcome.digest += loader.progress().digest;
      const Json stats = Json::parse(loader.stats());
      outcome.restarts += stats["worker_restarts"].count() + stats["coordinator_restarts"].count();
    }
    return outcome;
  }

  void drain(Loader& loader, Upset upset) const {
    for (loaderd_progress at; (at = loader.progress()).epoch < epochs_;) {
      if (at.position < start_) seek(loader, at.epoch, start_);
      while (next_batch(loader)) {
        if (upset == Upset::kill_worker || upset == Upset::kill_coordinator) {
          const std::vector<Json> pids = Json::parse(loader.stats())["processes"].items();
          const Json& victim = upset == Upset::kill_worker ? pids.back() : pids.front();
          kill(static_cast<pid_t>(victim.count()), SIGKILL);
        }
        upset = Upset::none;
      }
    }
  }

  std::string locate(const Difference& difference) const {
    const LoggedSample& sample = difference.either();
    return formatted("first in epoch {} at position {}: sample {}, {}", sample.place.epoch,
                     sample.place.position, sample.key.index, Subject{dataset_, sample.key}.file());
  }

  const Setup& setup_;
  const Dataset& dataset_;
  uint64_t start_;
  uint64_t epochs_;
  ScratchFolder folder_;
  uint64_t runs_ = 0;
  std::optional<Log> reference_;
  uint64_t reference_digest_ = 0;
};

void print_row(const Json& row) {
  say("{:<30} {:<16}  {}{}", row["run"].text(), row["digest"].is_null() ? "" : row["digest"].text(),
      row["result"].text(), row["detail"].is_null() ? "" : ": " + row["detail"].text());
  std::fflush(stdout);
}

}  // namespace

ExitCode verify(const Flags& flags) {
  Setup setup = Setup::read(flags, kPhotoCount);
  const Dataset dataset = setup.open();
  const uint64_t samples = std::min(flags.samples.value_or(kSamples), dataset.size());
  if (samples == 0) fail("{} has no samples", setup.name);
  const uint64_t usual_size = std::clamp<uint64_t>(samples / kMinSteps, 1, kBatchSize);
  const Json batch_size = setup.batch_size(dataset, usual_size);
  // Which samples drop_last drops depends on the batch size and the world size.
  setup.options = alone(setup.options)
                      .with({{"batch_size", batch_size},
                             {"device", Json()},
                             {"device_decode", Json()},
                             {"drop_last", Json()}});
  // Wrong options, and a device that was asked for but is absent, are refused at once.
  setup.load(dataset, {{"device", flags.device.value_or("cpu")}});
  const uint64_t epochs = flags.epochs.value_or(2);
  if (!flags.json) {
    say("{}: {} of {} samples an epoch, for {}", setup.name, samples, dataset.size(),
        counted(epochs, "epoch"));
    std::fflush(stdout);
  }
  Verifier verifier(setup, dataset, samples, epochs);
  std::vector<Json> rows;
  bool same = true;
  for (const Variant& variant :
       list_variants(flags, static_cast<uint64_t>(batch_size.number()), can_batch(dataset))) {
    const Json& row = rows.emplace_back(verifier.judge(variant));
    same &= row["result"] == "same" || row["result"] == "skipped";
    if (!flags.json) print_row(row);
  }
  if (flags.json) {
    print_json(Json::object({{"same", same},
                             {"samples", samples},
                             {"epochs", epochs},
                             {"digest", rows.front()["digest"]},
                             {"runs", Json::list(rows)}}));
  } else {
    say("{}", same ? "All runs agree." : "The runs do not agree.");
  }
  return same ? kFine : kFound;
}

}  // namespace loaderd::cli
