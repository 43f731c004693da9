#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

// An exiting interpreter ends any daemon thread that asks for the GIL, by unwinding its stack. That
// aborts the process at the first frame that is noexcept or catches everything, as nanobind's
// guards and the C interface do. These guards leave such a thread asleep instead, as Python 3.14
// does.
namespace loaderd::python {

template <class Body>
auto sleep_if_ended(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    sleep_if_ended([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class GilHeld {
 public:
  GilHeld() = default;
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = sleep_if_ended(PyGILState_Ensure);
};

}  // namespace loaderd::python
