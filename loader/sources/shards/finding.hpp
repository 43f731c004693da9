#pragma once

#include <functional>
#include <optional>

#include "loader/sources/shards/shared_work.hpp"
#include "loader/storage/cache.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd::shards {

// What was learnt by going through a file.
struct Finding {
  std::vector<uint8_t> bytes;
  std::string cache_failure;  // why it could not be kept for the next run, or nothing
};

// The answer that `find` gave to `question` for the file as it now is, from the cache if it is
// there. `find` gets the file's stamp. Absent if another process is at it.
std::optional<Finding> find_once(const Object& file, std::string_view question, const Cache& cache,
                                 const Attempt& attempt,
                                 const std::function<std::vector<uint8_t>(uint64_t)>& find);

// Throws a storage Error unless the file still has this stamp.
void require_unchanged(const Object& file, uint64_t stamp);

}  // namespace loaderd::shards
