#pragma once

#include <string>
#include <vector>

#include "loader/sources/shards/format.hpp"

namespace loaderd::shards {

struct TarMember {
  std::string name;
  ByteRange data;             // of its target, for a hard link
  const char* unreadable_as;  // what it is, if it is not a plain file; else null
};

bool is_tar(Bytes head);
// Every member but the folders, of a ustar, GNU or PAX file or of several joined end to end. The
// start of each is added to `content`.
std::vector<TarMember> list_tar(Scanner& shard, Hash& content);

}  // namespace loaderd::shards
