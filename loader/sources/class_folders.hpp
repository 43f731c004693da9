#pragma once

#include <functional>

#include "loader/sources/file_source.hpp"
#include "loader/storage/folder_walk.hpp"

namespace loaderd {

// As a class name: the root itself, for a folder that is not sorted into classes.
inline constexpr const char* kWholeRoot = ".";

// The names in the argument `classes`, or those of the root's folders if it is null.
std::vector<std::string> choose_classes(const Value& given, const std::string& root,
                                        const Listing& listing);

// The files below each class's folder that are samples, in torchvision's order. A warning
// counts the others; `rule` tells the user which are samples.
LabelledFiles list_class_folders(const std::string& root, const Listing& listing,
                                 const std::vector<std::string>& classes,
                                 const std::function<bool(std::string_view)>& is_sample_name,
                                 std::string_view rule);

}  // namespace loaderd
