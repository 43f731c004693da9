#pragma once

#include <sys/types.h>

#include <filesystem>

namespace loaderd::cli {

// A temporary folder that is removed however this process ends, SIGKILL included.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int lifeline_ = -1;  // a pipe, whose closing tells the janitor to remove the folder
  pid_t janitor_ = -1;
};

}  // namespace loaderd::cli
