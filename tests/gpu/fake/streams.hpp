#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "tests/gpu/fake/control.hpp"

namespace loaderd::testing {

// Queues of work with CUDA's rules of order, and no thread of their own.
class Streams {
 public:
  using Work = std::function<void()>;
  // A point in a stream, as an event records it.
  struct Point {
    uintptr_t stream = 0;
    uint64_t steps = 0;
  };

  // `pace` is read at every turn, and must stay valid.
  uintptr_t create(const FakePace* pace) {
    queues_[next_number_] = {.pace = pace};
    return next_number_++;
  }
  explicit Streams(const FakePace* default_pace) { queues_[0] = {.pace = default_pace}; }

  void destroy(uintptr_t stream) { queues_.at(stream).is_destroyed = true; }
  bool is_live(uintptr_t stream) const {
    return queues_.contains(stream) && !queues_.at(stream).is_destroyed;
  }

  void push(uintptr_t stream, Work work, Point after) {
    queues_.at(stream).steps.push_back({std::move(work), after});
    take_turn();
  }
  Point end_of(uintptr_t stream) const {
    const Queue& queue = queues_.at(stream);
    return {stream, queue.done + queue.steps.size()};
  }
  std::vector<Point> ends_of_all() const {
    std::vector<Point> ends;
    for (const auto& [stream, queue] : queues_) {
      if (!queue.steps.empty()) ends.push_back(end_of(stream));
    }
    return ends;
  }
  bool has_passed(Point point) const { return queues_.at(point.stream).done >= point.steps; }

  // Time passes while the host polls.
  bool poll(Point point) {
    if (*queues_.at(point.stream).pace != kHung && random_() % 3 == 0) reach(point);
    return has_passed(point);
  }
  // Runs no more than it must.
  void reach(Point point) {
    Queue& queue = queues_.at(point.stream);
    while (!has_passed(point)) {
      reach(queue.steps.front().after);
      run_step(queue);
    }
  }
  void finish() {
    for (const auto& [stream, queue] : queues_) reach(end_of(stream));
  }

 private:
  struct Step {
    Work work;
    Point after;
  };
  struct Queue {
    const FakePace* pace = nullptr;
    std::deque<Step> steps;
    uint64_t done = 0;
    bool is_destroyed = false;
  };

  static void run_step(Queue& queue) {
    if (const Work& work = queue.steps.front().work) work();
    queue.steps.pop_front();
    ++queue.done;
  }

  void take_turn() {
    for (bool moved = true; moved;) {
      moved = false;
      for (auto& [stream, queue] : queues_) {
        if (queue.steps.empty() || !has_passed(queue.steps.front().after)) continue;
        if (*queue.pace == kEager || (*queue.pace == kRandom && random_() % 2 == 0)) {
          run_step(queue);
          moved = true;
        }
      }
    }
  }

  std::map<uintptr_t, Queue> queues_;
  uintptr_t next_number_ = 16;  // CUDA gives a meaning to the first few
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed)
};

}  // namespace loaderd::testing
