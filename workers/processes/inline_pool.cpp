#include "workers/processes/pool.hpp"
#include "workers/protocol/scheduler.hpp"

namespace loaderd {
namespace {

class InlinePool final : public Pool {
 public:
  InlinePool(std::span<Slot> slots, std::shared_ptr<Producer> producer)
      : slots_(slots), producer_(std::move(producer)) {}

  void submit(const Job& job) override { scheduler_.submit(job); }
  std::optional<Completion> take_completion() override { return scheduler_.take_completion(); }

  bool wait(int) override {
    if (!assignment_) assignment_ = scheduler_.assign();
    if (!assignment_) return true;
    // An interrupted task stays assigned, and is redone by the next call.
    producer_->perform(assignment_->task, slots_[assignment_->task.slot], current_);
    assignment_.reset();
    scheduler_.task_done(0);
    return true;
  }

 private:
  std::span<Slot> slots_;
  std::shared_ptr<Producer> producer_;
  Scheduler scheduler_{1};
  std::optional<Scheduler::Assignment> assignment_;
  CurrentSample current_;
};

}  // namespace

std::unique_ptr<Pool> make_inline_pool(std::span<Slot> slots, std::shared_ptr<Producer> producer) {
  return std::make_unique<InlinePool>(slots, std::move(producer));
}

}  // namespace loaderd
