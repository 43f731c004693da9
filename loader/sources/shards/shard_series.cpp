#include "loader/sources/shards/shard_series.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/shards/shard_paths.hpp"

namespace loaderd::shards {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kOf = "-of-";

struct NumberedName {
  std::string folder;
  std::string prefix;
  int64_t number;
  size_t width;
  int64_t count;
  std::string rest;  // all that follows the number
  std::string_view pattern;

  static std::optional<NumberedName> parse(const Match& match) {
    const std::filesystem::path path(match.path);
    const std::string name = path.filename();
    const size_t of = name.rfind(kOf);
    if (of == name.npos || of == 0) return std::nullopt;
    const size_t begin = name.find_last_not_of(kDigits, of - 1) + 1;
    const std::string after = name.substr(of + kOf.size());
    const auto number = parse_whole_number(name.substr(begin, of - begin));
    const auto count = parse_whole_number(after.substr(0, after.find_first_not_of(kDigits)));
    if (!number || !count || *number > *count || std::cmp_greater(*count, kMaxShards))
      return std::nullopt;
    return NumberedName{path.parent_path(), name.substr(0, begin), *number, of - begin, *count,
                        name.substr(of),    match.pattern};
  }
};

using Series = std::vector<NumberedName>;

void require_whole(const Series& series) {
  std::set<int64_t> numbers;
  std::map<std::string, const NumberedName*> by_pattern;
  size_t width = SIZE_MAX;
  for (const NumberedName& name : series) {
    numbers.insert(name.number);
    if (name.pattern.find_first_of("*?[") != name.pattern.npos)
      by_pattern.emplace(name.pattern, &name);
    width = std::min(width, name.width);
  }
  // The absent file's path, if a pattern asks for it.
  const auto missed = [&](int64_t number) -> std::optional<std::string> {
    if (numbers.contains(number)) return std::nullopt;
    for (const auto& [pattern, like] : by_pattern) {
      const std::string name = formatted("{}{:0{}}{}", like->prefix, number, width, like->rest);
      if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0)
        return formatted("{}/{}", like->folder, name);
    }
    return std::nullopt;
  };
  const int64_t count = series.front().count;
  std::optional<std::string> missing;
  for (int64_t number = 1; number < count && !missing; ++number) missing = missed(number);
  // Some writers count from 0 and others from 1.
  if (const auto first = missed(0), last = missed(count); !missing && first && last) {
    missing = formatted("{} or {}", *first, *last);
  }
  if (!missing) return;
  fail(ErrorKind::data,
       "{} is missing: only {} of the {} shards are there; fetch the rest, or pass a list of the "
       "files if only these are meant",
       *missing, numbers.size(), count);
}

}  // namespace

void require_whole_series(const std::vector<Match>& matches) {
  std::map<std::pair<std::string, int64_t>, Series> by_name;
  for (const Match& match : matches) {
    if (auto name = NumberedName::parse(match))
      by_name[{name->prefix, name->count}].push_back(*name);
  }
  for (const auto& [name, series] : by_name) {
    // One series may be spread over several disks. Folders that share a number each hold their own.
    std::map<int64_t, std::string_view> folder_of;
    std::map<std::string_view, Series> by_folder;
    bool is_spread = true;
    for (const NumberedName& member : series) {
      is_spread &= folder_of.emplace(member.number, member.folder).first->second == member.folder;
      by_folder[member.folder].push_back(member);
    }
    if (is_spread) by_folder = {{"", series}};
    for (const auto& [folder, members] : by_folder) require_whole(members);
  }
}

}  // namespace loaderd::shards
