#pragma once

#include <ranges>
#include <string>
#include <string_view>

namespace loaderd {

template <class Texts>
std::string joined(Texts&& texts, std::string_view separator = ", ") {
  return texts | std::views::join_with(separator) | std::ranges::to<std::string>();
}

}  // namespace loaderd
