#include "loader/sources/shards/shared_work.hpp"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <optional>
#include <ranges>

#include "loader/base/error.hpp"
#include "loader/base/interruption.hpp"

namespace loaderd::shards {
namespace {

// More than a small machine's cores, since slow storage leaves them waiting.
constexpr size_t kThreads = 8;
constexpr std::chrono::milliseconds kProgressInterval(250);

struct Task {
  std::atomic<float> fraction_done{0};
  bool done = false;
  std::optional<Error> error;
};

// A line on the terminal that is written over, and is gone at the end.
class ProgressLine {
 public:
  ProgressLine(const char* activity, const std::vector<Task>& tasks)
      : activity_(activity), tasks_(tasks) {}
  ~ProgressLine() {
    if (shown_) fputs("\r\033[K", stderr);
  }

  void show() {
    if (isatty(STDERR_FILENO) == 0) return;
    double done = 0;
    for (const Task& task : tasks_) done += task.fraction_done;
    shown_ = true;
    fprintf(stderr, "\rloaderd: %s: %d%%", activity_, static_cast<int>(100 * done / tasks_.size()));
  }

 private:
  const char* activity_;
  const std::vector<Task>& tasks_;
  bool shown_ = false;
};

void wait_for_all(const std::vector<std::future<void>>& threads, ProgressLine& progress) {
  for (const auto& thread : threads) {
    while (thread.wait_for(kProgressInterval) == std::future_status::timeout) {
      Interruption::check();
      progress.show();
    }
  }
}

}  // namespace

void share_work(const std::string& activity, const std::vector<std::string>& paths,
                const std::function<bool(const Attempt&)>& work) {
  std::vector<Task> tasks(paths.size());
  ProgressLine progress(activity.c_str(), tasks);
  for (const bool wait : {false, true}) {
    std::atomic<size_t> next = 0;
    std::atomic<bool> abandoned = false;
    const auto take_tasks = [&] {
      const Interruption interruption([&] { return abandoned.load(); });
      for (size_t shard; (shard = next++) < tasks.size();) {
        Task& task = tasks[shard];
        try {
          task.done = task.done || work({shard, wait, task.fraction_done});
          if (task.done) task.fraction_done = 1;
        } catch (...) {
          task.error = current_error();
          next = tasks.size();
        }
      }
    };
    std::vector<std::future<void>> threads(std::min(kThreads, tasks.size()));
    for (auto& thread : threads) thread = std::async(std::launch::async, take_tasks);
    try {
      wait_for_all(threads, progress);
    } catch (...) {
      next = tasks.size();
      abandoned = true;
      throw;
    }
    for (const auto [path, task] : std::views::zip(paths, tasks)) {
      if (task.error) fail(task.error->kind(), "{}: {}", path, task.error->what());
    }
  }
}

}  // namespace loaderd::shards
