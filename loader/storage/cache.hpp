#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/base/bytes.hpp"

// The folder in which work on shards is kept between runs. Many processes may use it at once, and
// any of them may be killed at any point: a file in it is either whole or absent.
namespace loaderd {

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;

class Cache {
 public:
  // $LOADERD_CACHE, or `loaderd` in the user's cache folder. It is made when it is first written.
  Cache();

  const std::string& folder() const { return folder_; }
  std::string path(uint64_t key, const char* extension) const;
  // What a Claim stored under this key and stamp, unless it is damaged.
  std::optional<std::vector<uint8_t>> load(uint64_t key, uint64_t stamp) const;

 private:
  std::string folder_;
};

// The right to make a key's files, so that ranks that start together do not repeat each other's
// work. Where the folder takes no locks, it is granted to all.
class Claim {
 public:
  Claim(const Cache& cache, uint64_t key, bool wait);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  // Whether another holds it.
  bool refused() const { return refused_; }
  // Throws as a Draft does.
  void store(uint64_t stamp, Bytes bytes) const;

 private:
  friend class Draft;
  int set_lock(int command, int type) const;

  const Cache& cache_;
  uint64_t key_;
  Stream lock_file_{nullptr, fclose};
  bool exclusive_ = false;
  bool refused_ = false;
};

// A file of the cache that takes its name only once it is whole. Failures are resource Errors.
class Draft {
 public:
  Draft(const Claim& claim, const char* extension, uint64_t least_bytes);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void write(Bytes bytes);
  // Makes the bytes so far outlast a power cut.
  void sync();
  void commit();

 private:
  void require(bool succeeded) const;

  const Cache& cache_;
  std::string final_path_;
  std::string path_;
  Stream stream_{nullptr, fclose};
};

}  // namespace loaderd
