#pragma once

#include <string_view>

namespace loaderd::lists {

// What a column's heading says of it, in any letter case and with any punctuation.
enum class Heading {
  row_numbers,   // pandas' index
  label,         // such as "label" or "class_id"
  likely_label,  // such as "species", or "V2" and others that a tool made up
  something_else,
};

Heading read_heading(std::string_view text);

}  // namespace loaderd::lists
