#include "shm/inheritance.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "shm/segment.hpp"

namespace loaderd::shm {
namespace {

struct Tracked {
  std::mutex mutex;
  std::set<int> descriptors;
  std::set<const Mapping*> mappings;
};

// Never destroyed: a batch may be released after static destructors have run.
Tracked& tracked() {
  static Tracked* const instance = [] {
    const auto unlock = [] { tracked().mutex.unlock(); };
    auto* created = new Tracked;
    pthread_atfork([] { tracked().mutex.lock(); }, unlock, unlock);
    return created;
  }();
  return *instance;
}

}  // namespace

void track_descriptor(int number) {
  const std::lock_guard lock(tracked().mutex);
  tracked().descriptors.insert(number);
}

void untrack_descriptor(int number) {
  const std::lock_guard lock(tracked().mutex);
  tracked().descriptors.erase(number);
}

void track_mapping(const Mapping* mapping) {
  const std::lock_guard lock(tracked().mutex);
  tracked().mappings.insert(mapping);
}

void untrack_mapping(const Mapping* mapping) {
  const std::lock_guard lock(tracked().mutex);
  tracked().mappings.erase(mapping);
}

void drop_inherited(std::span<const int> needed) {
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
  const std::lock_guard lock(tracked().mutex);
  for (const int number : tracked().descriptors) {
    if (number != nothing.number() && !std::ranges::contains(needed, number)) {
      dup3(nothing.number(), number, O_CLOEXEC);
    }
  }
  for (const Mapping* mapping : tracked().mappings) {
    if (mapping->pinned()) continue;
    constexpr int kPlaceholder = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    if (mmap(mapping->data(), mapping->size(), PROT_NONE, kPlaceholder, -1, 0) == MAP_FAILED) {
      throw_errno("drop an inherited mapping");
    }
  }
}

}  // namespace loaderd::shm
