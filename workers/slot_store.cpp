#include "workers/slot_store.hpp"

#include <algorithm>

namespace loaderd {

SlotStore::SlotStore(uint32_t job_count) : owners_(std::make_shared<Owners>(job_count + kMaxLent)) {
  slots_.reserve(owners_->size());
  while (slots_.size() < owners_->size()) slots_.emplace_back(shm::Segment::create("loaderd-slot"));
}

uint32_t SlotStore::acquire() {
  // The lowest, so that the spare ones stay without pages.
  const auto owner = std::find(owners_->begin(), owners_->end(), Owner::nobody);
  if (owner == owners_->end()) fail(ErrorKind::internal, "no slot is free");
  *owner = Owner::job;
  return owner - owners_->begin();
}

std::shared_ptr<void> SlotStore::lend(uint32_t slot) {
  if (std::count(owners_->begin(), owners_->end(), Owner::user) >= kMaxLent) return nullptr;
  (*owners_)[slot] = Owner::user;
  const std::shared_ptr<shm::Mapping> mapping = slots_[slot].mapping();
  mapping->pin();
  return {mapping->data(), [mapping, owners = owners_, slot](void*) {
            mapping->unpin();
            (*owners)[slot] = Owner::nobody;
          }};
}

}  // namespace loaderd
