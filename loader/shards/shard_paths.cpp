#include "loader/shards/shard_paths.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "loader/error.hpp"
#include "loader/sources/text.hpp"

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

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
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
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  const auto stop_if_unreadable = [](const char*, int cause) -> int {
    return cause != ENOENT && cause != ENOTDIR;
  };
  const int status = glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, stop_if_unreadable, &found);
  if (status == GLOB_NOMATCH) fail(ErrorKind::data, "no file matches {}", pattern);
  if (status != 0) fail(ErrorKind::data, "cannot list every folder that {} matches", pattern);
  // By bytes, because glob's own order follows the locale.
  Names paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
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
  Names found;
  for (const Value& item : paths.one_or_many()) {
    for (const std::string& pattern : patterns_in(item.text())) {
      for (const std::string& path : match(pattern)) {
        // Reading all that a folder holds would mix its training and test splits.
        if (fs::is_directory(path)) {
          fail(ErrorKind::argument, "{0} is a folder; name its shards, as in {0}/train-*", path);
        }
        found.push_back(fs::absolute(path));
      }
      check_count(found.size());
    }
  }
  if (found.empty()) paths.reject("a path, a pattern or a list of one or more");
  return found;
}

}  // namespace loaderd::shards
