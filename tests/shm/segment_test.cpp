#include "shm/segment.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "shm/fork_watch.hpp"
#include "shm/inheritance.hpp"
#include "tests/support/process.hpp"

namespace loaderd::shm {
namespace {

using testing::holds_in_child;

constexpr size_t kBytes = size_t{1} << 16;

struct stat status_of(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return status;
}

Segment reserved_segment() {
  Segment segment = Segment::create("test");
  segment.reserve(0, kBytes);
  return segment;
}

}  // namespace

TEST_CASE("a segment has its pages before they are touched, and never shrinks") {
  const Segment segment = reserved_segment();
  segment.reserve(0, 1);
  CHECK(segment.size() == kBytes);
  CHECK(status_of(segment.descriptor()).st_blocks * 512 >= kBytes);
}

TEST_CASE("a mapping sees another process's writes and outlives its segment") {
  const Mapping mapping(reserved_segment(), kBytes);
  CHECK(holds_in_child([&] { return ++mapping.data()[kBytes - 1] == 1; }));
  CHECK(mapping.data()[kBytes - 1] == 1);
}

TEST_CASE("more memory than there is is refused before any is taken") {
  const Segment segment = Segment::create("test");
  CHECK_THROWS_WITH_AS(segment.reserve(0, size_t{1} << 50), doctest::Contains("MiB available"),
                       std::system_error);
  CHECK(segment.size() == 0);
}

TEST_CASE("a segment never takes the place of a closed standard stream") {
  CHECK(holds_in_child([] {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
    return Segment::create("test").descriptor() > STDERR_FILENO;
  }));
}

TEST_CASE("a child lets go of all that it does not need") {
  const Segment needed = reserved_segment();
  const Segment other = reserved_segment();
  Mapping pinned(other, kBytes);
  pinned.pin();
  pinned.data()[0] = 42;
  const Mapping loose(other, kBytes);
  CHECK(holds_in_child([&] {
    drop_inherited(std::array{needed.descriptor()});
    const bool unreadable = pwrite(needed.descriptor(), loose.data(), 1, 0) < 0;
    return unreadable && pinned.data()[0] == 42 && needed.size() == kBytes &&
           S_ISCHR(status_of(other.descriptor()).st_mode);
  }));
}

TEST_CASE("a fork watch waits for the children of its time only") {
  const auto idle_child = [] {
    const pid_t pid = fork();
    if (pid == 0) {
      for (;;) pause();
    }
    REQUIRE(pid > 0);
    return pid;
  };
  const auto end = [](pid_t pid) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  };
  const pid_t before = idle_child();
  ForkWatch watch;
  const pid_t during = idle_child();
  CHECK(!watch.children_gone());
  const pid_t after = idle_child();
  end(during);
  CHECK(watch.children_gone());
  end(before);
  end(after);
}

}  // namespace loaderd::shm
