#include "loader/sources/shards/finding.hpp"

#include <filesystem>

#include "loader/sources/shards/format.hpp"

namespace loaderd::shards {

std::optional<Finding> find_once(const Object& file, std::string_view question, const Cache& cache,
                                 const Attempt& attempt,
                                 const std::function<std::vector<uint8_t>(uint64_t)>& find) {
  std::error_code unresolved;
  std::string real_path = std::filesystem::weakly_canonical(file.address(), unresolved);
  if (unresolved) real_path = file.address();
  const uint64_t key = Hash().add(kIndexVersion).add(question).add(real_path).value();
  const uint64_t stamp = file.settled_stamp();
  if (auto kept = cache.load(key, stamp)) return Finding{std::move(*kept)};
  const Claim claim(cache, key, attempt.wait);
  if (claim.refused()) return std::nullopt;
  if (auto kept = cache.load(key, stamp)) return Finding{std::move(*kept)};

  Finding finding{find(stamp)};
  require_unchanged(file, stamp);
  try {
    claim.store(stamp, finding.bytes);
  } catch (const Error& error) {
    finding.cache_failure = error.what();
  }
  return finding;
}

void require_unchanged(const Object& file, uint64_t stamp) {
  if (file.stamp() == stamp) return;
  fail(ErrorKind::storage, "it changed while it was being read; wait until it is all written");
}

}  // namespace loaderd::shards
