#pragma once

#include <cstdint>
#include <filesystem>

namespace loaderd::cli {

// Writes an ImageFolder of JPEGs that cost about what ImageNet's do to decode. They are the same on
// every run.
void write_photos(const std::filesystem::path& root, uint32_t count);

}  // namespace loaderd::cli
