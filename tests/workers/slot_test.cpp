#include <doctest/doctest.h>
#include <sys/resource.h>

#include <set>

#include "tests/support/process.hpp"
#include "workers/protocol/slot_store.hpp"

namespace loaderd::testing {
namespace {

Slot& filled(Slot& slot) {
  slot.fill({.keys = {Key{}}}, {});
  return slot;
}

std::shared_ptr<void> lend_one(SlotStore& store) {
  const uint32_t slot = store.acquire();
  filled(store.slots()[slot]);
  std::shared_ptr<void> lease = store.lend(slot);
  if (!lease) store.release(slot);
  return lease;
}

}  // namespace

TEST_CASE("a slot grows in another process without moving what is in it") {
  Slot slot(shm::Segment::create("test"));
  const std::string_view first = slot.text(filled(slot).store(bytes_of("first")));
  const std::string large(3 << 20, 'x');
  CHECK(
      holds_in_child([&] { return (slot.header().payload = slot.store(bytes_of(large))).bytes; }));
  CHECK((slot.text(slot.header().payload) == large));
  CHECK((first == "first"));
}

TEST_CASE("a slot refuses more than a batch may hold, and stays usable") {
  Slot slot(shm::Segment::create("test"));
  for (const uint64_t bytes : {kMaxBatchBytes, UINT64_MAX}) {
    CHECK_THROWS_WITH_AS(filled(slot).allocate(bytes), doctest::Contains("32 GiB"), Error);
    CHECK(slot.allocate(8).bytes == 8);
  }
}

TEST_CASE("a failure is recorded even with no room for its message") {
  Slot slot(shm::Segment::create("test"));
  Outcome& outcome = filled(slot).header().outcome;
  CHECK(holds_in_child([&] {
    const rlimit nothing{};
    setrlimit(RLIMIT_FSIZE, &nothing);
    slot.fail(outcome, {ErrorKind::data, std::string(1 << 20, 'x')});
    return true;
  }));
  CHECK(outcome.is(Outcome::Status::failed));
  CHECK(outcome.error_kind == ErrorKind::resource);
}

TEST_CASE("the slots that jobs need are never lent") {
  SlotStore store(2);
  std::vector<std::shared_ptr<void>> leases;
  while (auto lease = lend_one(store)) leases.push_back(std::move(lease));
  CHECK(leases.size() == SlotStore::kMaxLent);
  const std::set<uint32_t> jobs{store.acquire(), store.acquire()};
  CHECK(jobs == std::set<uint32_t>{SlotStore::kMaxLent, SlotStore::kMaxLent + 1});
  leases.front().reset();
  CHECK(store.acquire() == 0);
}

}  // namespace loaderd::testing
