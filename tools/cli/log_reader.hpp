#pragma once

#include <compare>
#include <deque>
#include <filesystem>
#include <loaderd.hpp>
#include <map>
#include <optional>
#include <vector>

#include "json.hpp"

namespace loaderd::cli {

struct Place {
  uint64_t epoch = 0;
  uint64_t position = 0;

  friend auto operator<=>(Place, Place) = default;
};

// A log's header and the steps below it: what one rank delivered between two restarts.
struct Stretch {
  struct Step {
    Place first;
    uint64_t count = 0;
    std::streamoff offset = 0;  // of its line
    const Stretch* stretch = nullptr;
  };

  std::filesystem::path file;
  Json header;
  uint64_t time_ns = 0;
  std::vector<Step> steps;
};

struct LoggedSample {
  Place place;
  uint64_t step = 0;
  Key key{};
  uint64_t digest = 0;
  const Stretch* stretch = nullptr;
};

// One order of samples. Ranks that loaderd shards share one, and any others each have their own.
struct Lane {
  std::vector<Stretch::Step> steps;  // by place
  // Up to here every rank had written, so a sample that is absent was never delivered.
  std::optional<Place> settled;
};

// The digest log of all ranks of a run, with the last word on each place. It keeps only where the
// steps lie, since a long run's samples do not fit in memory.
class Log {
 public:
  static bool is_at(const std::filesystem::path& path);
  explicit Log(const std::filesystem::path& path);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  const std::map<uint64_t, Lane>& lanes() const { return lanes_; }
  // The latest one. Null if nothing was delivered.
  Json header() const { return stretches_.empty() ? Json() : stretches_.back().header; }
  // What a reader should know about the log itself.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void read_file(const std::filesystem::path& path);
  void drop_what_was_redone();
  void gather_lanes();

  std::deque<Stretch> stretches_;  // by time
  std::map<uint64_t, Lane> lanes_;
  std::vector<std::string> notes_;
};

// Goes through a lane's samples by place.
class LaneReader {
 public:
  explicit LaneReader(const Lane& lane) : steps_(lane.steps) { pop(); }

  // Nothing at the end.
  const std::optional<LoggedSample>& front() const { return front_; }
  void pop();

 private:
  std::span<const Stretch::Step> steps_;
  std::deque<LoggedSample> pending_;
  std::optional<LoggedSample> front_;
};

}  // namespace loaderd::cli
