#include "loader/base/interruption.hpp"

#include <utility>

#include "loader/base/error.hpp"

namespace loaderd {
namespace {

// An answer may have to wait for an interpreter's lock.
constexpr std::chrono::milliseconds kBetweenQuestions(50);

thread_local Interruption* innermost = nullptr;

}  // namespace

Interruption::Interruption(std::function<bool()> wanted)
    : wanted_(std::move(wanted)), outer_(std::exchange(innermost, this)) {}

Interruption::~Interruption() { innermost = outer_; }

void Interruption::check() {
  using std::chrono::steady_clock;
  if (innermost == nullptr || steady_clock::now() < innermost->next_question_) return;
  if (innermost->wanted_()) fail(ErrorKind::interrupted, "interrupted");
  innermost->next_question_ = steady_clock::now() + kBetweenQuestions;
}

}  // namespace loaderd
