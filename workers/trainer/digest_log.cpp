#include "workers/trainer/digest_log.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>

#include "loader/base/hash.hpp"
#include "loader/base/log.hpp"
#include "loader/base/version.hpp"
#include "loader/image/pipeline.hpp"
#include "loader/image/pixels/simd.hpp"
#include "workers/trainer/rank_environment.hpp"

namespace loaderd {
namespace {

constexpr std::string_view kMagic = "loaderd-digest-log ";
constexpr int kVersion = 1;
// Whose pixels the ops give. It must change in every release that changes one.
constexpr const char* kPixels = "Pillow 13";

struct Ranks {
  uint64_t rank = 0;
  uint64_t world_size = 1;
};

// A loader that does not shard may still be one of several, unless it was told otherwise.
Ranks find_ranks(const Options& options) {
  if (options.rank_given || options.sharding.world_size > 1) {
    return {options.sharding.rank, options.sharding.world_size};
  }
  if (options.sampler && options.sampler->world_size > 1) {
    return {options.sampler->rank, options.sampler->world_size};
  }
  const auto launcher = find_rank_environment();
  return launcher ? Ranks{launcher->rank, launcher->world_size} : Ranks{};
}

shm::Descriptor open_log(const std::string& path) {
  const int number = open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (number < 0) {
    fail(ErrorKind::argument, "cannot write the digest_log {}: {}", path, std::strerror(errno));
  }
  shm::Descriptor file(number, "open the digest log");
  std::string start(kMagic.size(), '\0');
  const ssize_t count = pread(number, start.data(), start.size(), 0);
  if (count != 0 && start != kMagic) {
    fail(ErrorKind::argument,
         "{} exists and is not a digest log, so it is left alone; give digest_log another path",
         path);
  }
  return file;
}

// In one log, a training and a validation loader would each pass for a rerun of the other. A Python
// dataset or a torch Subset may change between epochs, so there it is no error.
std::shared_ptr<const std::string> claim(const std::string& path, const Identity& identity,
                                         bool may_change) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::weak_ptr<const std::string>> claims;
  const std::lock_guard lock(mutex);
  std::erase_if(claims, [](const auto& entry) { return entry.second.expired(); });
  const std::string data = identity.dataset + identity.pipeline;
  auto& entry = claims[std::filesystem::canonical(path)];
  auto holder = entry.lock();
  if (!holder) entry = holder = std::make_shared<const std::string>(data);
  if (*holder == data) return holder;
  const std::string message =
      formatted("a loader of other data writes to the digest_log {}; give each its own path", path);
  if (!may_change) fail(ErrorKind::argument, "{}", message);
  log::warning("{}", message);
  return holder;
}

// The digests are taken before it, so only this shows that it has changed.
std::string fingerprint_batch_transform(const ProducerOptions& options) {
  if (!options.batch_transform) return "none";
  return to_hex(Pipeline(*options.batch_transform, {Subject::batch}).fingerprint());
}

std::string step_line(const DigestLog::Step& step, std::span<const SampleRecord> samples) {
  std::string line = formatted("step {} {} {}", step.start.epoch, step.number, step.first);
  for (const SampleRecord& sample : samples) {
    line += formatted(" {}", sample.index);
    if (sample.key.source != 0 || sample.key.visit != 0) {
      line += formatted("/{}/{}", sample.key.source, sample.key.visit);
    }
    line += formatted(":{:016x}", sample.digest);
  }
  return line + " end\n";
}

bool append(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(file, text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) text.remove_prefix(count);
  }
  return true;
}

}  // namespace

DigestLog::DigestLog(const Options& options, const SharedDataset& dataset, bool is_native,
                     const Identity& identity) {
  // Appends from several machines to one file are not atomic on NFS.
  const Ranks ranks = find_ranks(options);
  path_ = *options.digest_log + (ranks.rank == 0 ? "" : formatted(".rank{}", ranks.rank));
  file_ = open_log(path_);
  claim_ = claim(path_, identity, /*may_change=*/!is_native || options.data_may_change);
  std::error_code removed;
  settings_.set("loaderd", kRelease)
      .set("pixels", kPixels)
      .set("simd", simd_target())
      .set("rank", ranks.rank)
      .set("world_size", ranks.world_size)
      .set("sharded", options.sharding.world_size > 1)
      .set("order", identity.order)
      .set("length", dataset.dataset->length())
      .set("dataset", identity.dataset)
      .set("pipeline", identity.pipeline)
      .set("batch_transform", fingerprint_batch_transform(options.producer))
      .set("batch_size", options.sharding.batch_size)
      .set("options", Report::from_json(options.json))
      .set("directory", std::filesystem::current_path(removed).string());
  if (is_native && dataset.index) {
    settings_.set("description", Report::from_json(dataset.description));
  }
}

void DigestLog::write(const Step& step, std::span<const SampleRecord> samples) {
  const auto order = [](const Step& each) {
    return std::pair(each.start.epoch, each.start.position);
  };
  const bool goes_on = last_ && last_->seed == step.seed && order(*last_) < order(step);
  const std::string text =
      (goes_on ? "" : line_break_if_torn() + header(step)) + step_line(step, samples);
  last_ = step;
  if (append(file_.number(), text)) return;
  last_.reset();
  if (std::exchange(warned_, true)) return;
  log::warning("the digest_log {} will lack steps: {}", path_, std::strerror(errno));
}

std::string DigestLog::header(const Step& step) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return formatted("{}{} {}\n", kMagic, kVersion,
                   Report(settings_)
                       .set("time_ns", int64_t{std::chrono::nanoseconds(now).count()})
                       .set("seed", step.seed)
                       .set("epoch", step.start.epoch)
                       .set("position", step.start.position)
                       .dump());
}

std::string DigestLog::line_break_if_torn() const {
  struct stat status{};
  char last = '\n';
  const bool torn = fstat(file_.number(), &status) == 0 && status.st_size > 0 &&
                    pread(file_.number(), &last, 1, status.st_size - 1) == 1 && last != '\n';
  return torn ? "\n" : "";
}

}  // namespace loaderd
