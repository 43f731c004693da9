#include "log_reader.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "loaderd-digest-log ";
constexpr uint64_t kVersion = 1;
constexpr Place kNever{UINT64_MAX, UINT64_MAX};

struct Scanner {
  std::string_view rest;

  bool take(std::string_view text) {
    if (!rest.starts_with(text)) return false;
    rest.remove_prefix(text.size());
    return true;
  }
  template <class Number>
  bool read(Number& number, int base = 10) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number, base);
    rest = {end, rest.end()};
    return error == std::errc{};
  }
};

// Nothing if the line is not a whole step.
std::optional<std::deque<LoggedSample>> parse_step(std::string_view line) {
  Scanner in{line};
  LoggedSample next;
  if (!(in.take("step ") && in.read(next.place.epoch) && in.take(" ") && in.read(next.step) &&
        in.take(" ") && in.read(next.place.position))) {
    return std::nullopt;
  }
  std::deque<LoggedSample> samples;
  for (; !in.take(" end"); ++next.place.position) {
    Key& key = next.key = {.epoch = next.place.epoch};
    if (!in.take(" ") || !in.read(key.index)) return std::nullopt;
    if (in.take("/") && !(in.read(key.source) && in.take("/") && in.read(key.visit))) {
      return std::nullopt;
    }
    if (!in.take(":") || !in.read(next.digest, 16)) return std::nullopt;
    samples.push_back(next);
  }
  if (!in.rest.empty() && in.rest != "\r") return std::nullopt;
  return samples;
}

// Nothing if the line is not a whole header.
std::optional<Json> parse_header(std::string_view line, const fs::path& file) {
  Scanner in{line};
  uint64_t version = 0;
  if (!in.take(kMagic) || !in.read(version)) return std::nullopt;
  if (version > kVersion) {
    fail("{} has format version {}, and this loaderd reads up to {}", file.string(), version,
         kVersion);
  }
  try {
    Json header = Json::parse(in.rest);
    for (const char* key : {"rank", "world_size", "time_ns", "seed", "epoch", "position"}) {
      header[key].count();
    }
    // Release 0.1 does not name its pixels.
    return header["pixels"].is_null() ? header.with({{"pixels", "Pillow 12"}}) : header;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool begins_like_a_log(const fs::path& file) {
  std::string start(kMagic.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

// PATH is rank 0's, and PATH.rank1 and so on are the others'.
std::vector<fs::path> rank_files(const fs::path& path) {
  std::vector<fs::path> files;
  const std::string name = path.filename();
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(path.parent_path() / ".", absent)) {
    const std::string other = entry.path().filename();
    if (other.starts_with(name) &&
        fnmatch("?(.rank+([0-9]))", other.c_str() + name.size(), FNM_EXTMATCH) == 0 &&
        entry.is_regular_file(absent)) {
      files.push_back(path.parent_path() / other);
    }
  }
  std::ranges::sort(files);
  return files;
}

Place last_place(const Stretch::Step& step) {
  return {step.first.epoch, step.first.position + step.count - 1};
}

// Returns how many samples lay at or after `cut`.
uint64_t cut_steps(std::vector<Stretch::Step>& steps, Place cut) {
  uint64_t dropped = 0;
  for (Stretch::Step& step : steps) {
    if (last_place(step) < cut) continue;
    const uint64_t kept = step.first < cut ? cut.position - step.first.position : 0;
    dropped += step.count - kept;
    step.count = kept;
  }
  std::erase_if(steps, [](const Stretch::Step& step) { return step.count == 0; });
  return dropped;
}

}  // namespace

bool Log::is_at(const fs::path& path) {
  const auto is_log = [](const fs::path& file) {
    return fs::is_empty(file) || begins_like_a_log(file);
  };
  return std::ranges::any_of(rank_files(path), is_log);
}

Log::Log(const fs::path& path) {
  for (const fs::path& file : rank_files(path)) read_file(file);
  std::ranges::sort(stretches_, {}, &Stretch::time_ns);
  drop_what_was_redone();
  gather_lanes();
}

// A line may be torn only where a writer stopped: at the end, or before a header.
void Log::read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot read {}: {}", path.string(), std::strerror(errno));
  Stretch* stretch = nullptr;
  uint64_t torn = 0;
  std::streamoff offset = 0;
  std::string line;
  for (uint64_t number = 1; std::getline(file, line); ++number, offset += std::ssize(line) + 1) {
    if (const auto header = parse_header(line, path)) {
      // Within a file the order of lines decides, whatever was done to the clock.
      const uint64_t earliest = stretch == nullptr ? 0 : stretch->time_ns + 1;
      stretches_.push_back({path, *header, std::max((*header)["time_ns"].count(), earliest)});
      stretch = &stretches_.back();
      torn = 0;
    } else if (const auto samples = parse_step(line)) {
      if (torn != 0 || stretch == nullptr) {
        fail("line {} of {} is damaged", std::max<uint64_t>(torn, 1), path.string());
      }
      if (!samples->empty()) {
        stretch->steps.push_back({samples->front().place, samples->size(), offset});
      }
    } else if (line.find_first_not_of(" \r") != std::string::npos) {
      torn = number;
    }
  }
}

// A stretch takes the place of all that came before it from its own start on, except for what the
// other ranks of its own job wrote.
void Log::drop_what_was_redone() {
  std::map<uint64_t, Place> by_world;
  std::map<std::pair<uint64_t, uint64_t>, Place> by_rank;
  uint64_t dropped = 0;
  for (size_t number = stretches_.size(); number-- > 0;) {
    Stretch& stretch = stretches_[number];
    const uint64_t world = stretch.header["world_size"].count();
    Place& own = by_rank.try_emplace({world, stretch.header["rank"].count()}, kNever).first->second;
    Place cut = own;
    for (const auto& [other, start] : by_world) {
      if (other != world) cut = std::min(cut, start);
    }
    dropped += cut_steps(stretch.steps, cut);
    own = std::min(own, {stretch.header["epoch"].count(), stretch.header["position"].count()});
    Place& shared = by_world.try_emplace(world, own).first->second;
    shared = std::min(shared, own);
  }
  if (dropped == 0) return;
  notes_.push_back(formatted("leaves out {} samples from before a resume or a rerun", dropped));
}

void Log::gather_lanes() {
  if (stretches_.empty()) return;
  const uint64_t world_size = header()["world_size"].count();
  std::map<uint64_t, Place> reached;  // by rank, in the latest job
  for (const Stretch& stretch : stretches_) {
    if (stretch.steps.empty()) continue;
    const uint64_t rank = stretch.header["rank"].count();
    Lane& lane = lanes_[stretch.header["sharded"].is_true() ? 0 : rank];
    for (const Stretch::Step& step : stretch.steps) {
      lane.steps.emplace_back(step).stretch = &stretch;
    }
    lane.settled = last_place(stretch.steps.back());
    if (stretch.header["world_size"].count() == world_size) reached[rank] = *lane.settled;
  }
  for (auto& [rank, lane] : lanes_) std::ranges::sort(lane.steps, {}, &Stretch::Step::first);
  if (!header()["sharded"].is_true() || reached.empty()) return;
  lanes_[0].settled =
      std::ranges::min_element(reached, {}, &decltype(reached)::value_type::second)->second;
  if (reached.size() == world_size) return;
  lanes_[0].settled.reset();
  notes_.push_back(formatted("holds only {} of its {} ranks", reached.size(), world_size));
}

void LaneReader::pop() {
  if (pending_.empty() && !steps_.empty()) {
    const Stretch::Step& step = steps_.front();
    steps_ = steps_.subspan(1);
    std::string line;
    std::getline(std::ifstream(step.stretch->file, std::ios::binary).seekg(step.offset), line);
    auto samples = parse_step(line);
    if (!samples) fail("{} changed while it was read", step.stretch->file.string());
    pending_ = std::move(*samples);
    pending_.resize(step.count);
    const uint64_t seed = step.stretch->header["seed"].count();
    for (LoggedSample& sample : pending_) {
      sample.key.seed = seed;
      sample.stretch = step.stretch;
    }
  }
  front_.reset();
  if (pending_.empty()) return;
  front_ = pending_.front();
  pending_.pop_front();
}

}  // namespace loaderd::cli
