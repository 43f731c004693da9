// Two threads use the rings and wake-ups as a coordinator and a worker do. ThreadSanitizer reports
// a missing ordering, and a lost wake-up hangs.
#include "shm/ring.hpp"

#include <poll.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "shm/wakeup.hpp"

namespace {

using namespace loaderd::shm;

constexpr uint32_t kCapacity = 4;
constexpr uint32_t kTasks = 10'000;
constexpr std::chrono::microseconds kPause{1};

struct Channel {
  Ring<uint32_t, kCapacity> tasks;
  Ring<uint32_t, kCapacity> done;
  Signal signal;
  Bell bell;
  // Stand for the slots: plain memory that only the rings put in order.
  std::array<uint32_t, kCapacity> requests{};
  std::array<uint32_t, kCapacity> results{};
};

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", what);
  std::abort();
}

void work(Channel& channel) {
  for (uint32_t expected = 0; expected < kTasks;) {
    const uint32_t ticket = channel.signal.ticket();
    const auto task = channel.tasks.pop();
    if (!task) {
      channel.signal.wait(ticket);
      continue;
    }
    require(*task == expected++, "tasks arrive once and in order");
    channel.results[*task % kCapacity] = ~channel.requests[*task % kCapacity];
    require(channel.done.push(*task), "there is room for every answer");
    channel.bell.ring();
  }
}

void coordinate(Channel& channel) {
  for (uint32_t sent = 0, answered = 0; answered < kTasks;) {
    for (; sent < kTasks && sent - answered < kCapacity; ++sent) {
      channel.requests[sent % kCapacity] = 3 * sent;
      require(channel.tasks.push(sent), "there is room for every task");
      channel.signal.notify();
    }
    channel.bell.silence();
    const uint32_t before = answered;
    while (const auto task = channel.done.pop()) {
      require(*task == answered++, "answers arrive once and in order");
      require(channel.results[*task % kCapacity] == ~(3 * *task), "a result is seen whole");
    }
    if (pollfd request{channel.bell.descriptor(), POLLIN, 0}; answered == before) {
      poll(&request, 1, -1);
    }
  }
}

// With no wake-ups, whose own ordering would hide a fault in the ring's.
void stream_through_a_full_ring() {
  Ring<std::array<uint32_t, 2>, kCapacity> ring;
  const std::jthread producer([&] {
    for (uint32_t number = 0; number < kTasks; ++number) {
      while (!ring.push({number, ~number})) std::this_thread::sleep_for(kPause);
    }
  });
  for (uint32_t number = 0; number < kTasks;) {
    if (const auto item = ring.pop()) {
      require(*item == std::array{number, ~number}, "an item is seen whole");
      ++number;
    } else {
      std::this_thread::sleep_for(kPause);
    }
  }
}

void cross_the_counters_end() {
  Ring<uint32_t, kCapacity> ring;
  std::memset(static_cast<void*>(&ring), 0xff, sizeof ring);  // empty, after 2^32 - 1 items
  for (uint32_t item = 0; item < kCapacity; ++item) require(ring.push(item), "it holds them all");
  require(!ring.push(0), "a full ring refuses");
  for (uint32_t item = 0; item < kCapacity; ++item) require(ring.pop() == item, "none is lost");
  require(!ring.pop(), "an empty ring gives nothing");
}

}  // namespace

int main() try {
  cross_the_counters_end();
  stream_through_a_full_ring();
  Channel channel;
  const std::jthread worker(work, std::ref(channel));
  coordinate(channel);
} catch (const std::exception& error) {
  require(false, error.what());
}
