#pragma once

#include <span>

// A coordinator forked from the trainer inherits the descriptors and mappings of every open loader,
// and would keep their memory alive. They are tracked so that it can let go of them.
namespace loaderd::shm {

class Mapping;

void track_descriptor(int number);
void untrack_descriptor(int number);
void track_mapping(const Mapping* mapping);
void untrack_mapping(const Mapping* mapping);

// For a forked child. Lets go of all but the `needed` descriptors and the pinned mappings. Their
// numbers and addresses stay taken, so the objects that own them can still be destroyed.
void drop_inherited(std::span<const int> needed);

}  // namespace loaderd::shm
