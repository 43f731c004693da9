#pragma once

#include <string>
#include <string_view>

// Text that is not UTF-8 comes back as it is.
namespace loaderd::lists {

// The same for texts that look the same: in NFC, with no invisible letters, and with one plain
// space for each inner run of blanks.
std::string as_seen(std::string_view text);
// The same for what may be two spellings of one name: it also ignores letter case, the width of
// letters, quotes and full stops at the ends, and underscores in place of spaces.
std::string folded(std::string_view text);

}  // namespace loaderd::lists
