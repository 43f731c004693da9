#include "workers/protocol/slot_store.hpp"

#include <algorithm>
#include <system_error>

namespace loaderd {

SlotStore::SlotStore(uint32_t job_count) : owners_(std::make_shared<Owners>(job_count + kMaxLent)) {
  slots_.reserve(owners_->size());
  while (slots_.size() < owners_->size()) slots_.emplace_back(shm::Segment::create("loaderd-slot"));
}

uint32_t SlotStore::acquire() {
  take_back_returned();
  // The lowest, so that the spare ones stay without pages.
  const auto owner = std::find(owners_->begin(), owners_->end(), Owner::nobody);
  if (owner == owners_->end()) fail(ErrorKind::internal, "no slot is free");
  *owner = Owner::job;
  return owner - owners_->begin();
}

void SlotStore::release(uint32_t slot) {
  loans_.erase(slot);
  (*owners_)[slot] = Owner::nobody;
}

void SlotStore::take_back_returned() {
  for (auto next = loans_.begin(); next != loans_.end();) {
    auto& [slot, watch] = *next++;
    if ((*owners_)[slot] == Owner::forked_children && watch.children_gone()) release(slot);
  }
}

std::shared_ptr<void> SlotStore::lend(uint32_t slot) {
  take_back_returned();
  if (loans_.size() >= kMaxLent) return nullptr;
  try {
    loans_.try_emplace(slot);
  } catch (const std::system_error&) {
    return nullptr;  // A copy needs no descriptors.
  }
  (*owners_)[slot] = Owner::user;
  const std::shared_ptr<shm::Mapping> mapping = slots_[slot].mapping();
  mapping->pin();
  return {mapping->data(), [mapping, owners = owners_, slot](void*) {
            mapping->unpin();
            (*owners)[slot] = Owner::forked_children;
          }};
}

}  // namespace loaderd
