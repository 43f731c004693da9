#include "loader/sources/shards/shard_paths.hpp"

#include <dirent.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <ranges>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/shards/shard_series.hpp"
#include "loader/storage/errors.hpp"

namespace loaderd::shards {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

void check_count(uint64_t count) {
  if (count > kMaxShards)
    fail(ErrorKind::argument, "`paths` names more than {} shards", kMaxShards);
}

// What stands between a pair of braces: "08..11" or "train,val". None if it is neither.
Names alternatives(std::string_view inside) {
  if (const auto ends = split(inside, ".."); ends.size() == 2) {
    const auto first = parse_whole_number(ends[0]);
    const auto last = parse_whole_number(ends[1]);
    if (first && last && *first >= 0 && *last >= 0) {
      check_count(std::abs(*last - *first));
      const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
      const size_t width =
          std::ranges::any_of(ends, is_padded) ? std::max(ends[0].size(), ends[1].size()) : 1;
      Names numbers;
      for (int64_t step = 0; step <= std::abs(*last - *first); ++step) {
        numbers.push_back(formatted("{:0{}}", *first + (*first < *last ? step : -step), width));
      }
      return numbers;
    }
  }
  const auto words = split(inside, ",");
  return words.size() > 1 ? Names(words.begin(), words.end()) : Names();
}

Names expand_braces(std::string_view rest) {
  Names names{""};
  while (!rest.empty()) {
    const size_t close = std::min(rest.find('}'), rest.size());
    const size_t open = close < rest.size() ? rest.rfind('{', close) : rest.npos;
    Names choices;
    if (open != rest.npos) choices = alternatives(rest.substr(open + 1, close - open - 1));
    const std::string_view literal = rest.substr(0, choices.empty() ? close + 1 : open);
    if (choices.empty()) choices.emplace_back();
    check_count(names.size() * choices.size());
    Names longer;
    for (const std::string& name : names) {
      for (const std::string& choice : choices) {
        longer.push_back(formatted("{}{}{}", name, literal, choice));
      }
    }
    names = std::move(longer);
    rest.remove_prefix(std::min(close + 1, rest.size()));
  }
  return names;
}

bool exists(const std::string& path) { return status_of(path).has_value(); }

// glob takes a failed readdir for the end of a folder, and a failed stat for an absent file.
thread_local int storage_errno = 0;

template <auto kCall, class... Arguments>
auto noting_failure(Arguments... arguments) {
  errno = 0;
  const auto result = kCall(arguments...);
  if (errno != 0 && kind_of_errno(errno) != ErrorKind::data) storage_errno = errno;
  return result;
}

Names glob_once(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  found.gl_opendir = [](const char* path) -> void* { return noting_failure<opendir>(path); };
  found.gl_readdir = [](void* folder) {
    return noting_failure<readdir>(static_cast<DIR*>(folder));
  };
  found.gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
  found.gl_stat = noting_failure<stat, const char*, struct stat*>;
  found.gl_lstat = noting_failure<lstat, const char*, struct stat*>;
  const auto stop_if_unreadable = [](const char*, int cause) -> int {
    return cause != ENOENT && cause != ENOTDIR;
  };
  storage_errno = 0;
  const int status =
      glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE | GLOB_ALTDIRFUNC, stop_if_unreadable, &found);
  errno = storage_errno;
  if (errno != 0) fail_with_errno("list the files that match", pattern);
  if (status == GLOB_NOMATCH) fail(ErrorKind::data, "no file matches {}", pattern);
  if (status != 0) fail(ErrorKind::data, "cannot list every folder that {} matches", pattern);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

Names match(const std::string& pattern) {
  if (exists(pattern)) return {pattern};
  if (pattern.contains("://") || pattern.starts_with("pipe:")) {
    fail(ErrorKind::argument,
         "{} is not a file; shards are read in place, so download or mount them first", pattern);
  }
  if (pattern.contains("**")) {
    fail(ErrorKind::argument, "{} has `**`; write one `*/` for each level of folders", pattern);
  }
  Names paths = with_retries([&] { return glob_once(pattern); });
  // By bytes, because glob's own order follows the locale.
  std::ranges::sort(paths);
  return paths;
}

Names patterns_in(const std::string& text) {
  if (exists(text)) return {text};
  Names patterns;
  for (const std::string_view piece : split(text, "::")) {
    std::ranges::move(expand_braces(piece), std::back_inserter(patterns));
    check_count(patterns.size());
  }
  return patterns;
}

}  // namespace

std::vector<std::string> expand_paths(const Value& paths) {
  std::vector<Match> found;
  for (const Value& item : paths.one_or_many()) {
    for (const std::string& pattern : patterns_in(item.text())) {
      for (const std::string& path : match(pattern)) {
        // Reading all that a folder holds would mix its training and test splits.
        if (const auto status = status_of(path); status && S_ISDIR(status->st_mode)) {
          fail(ErrorKind::argument, "{0} is a folder; name its shards, as in {0}/train-*", path);
        }
        found.push_back({fs::absolute(path), fs::path(pattern).filename()});
      }
      check_count(found.size());
    }
  }
  if (found.empty()) paths.reject("a path, a pattern or a list of one or more");
  require_whole_series(found);
  return {std::from_range, found | std::views::transform(&Match::path)};
}

}  // namespace loaderd::shards
