#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

// Valid only during the `run` that it is passed to, as are the views that it gives.
struct Task {
  loaderd_task* handle;
  loaderd_task_view view;

  std::vector<Key> keys() const { return {view.keys, view.keys + view.key_count}; }

  // Depends on every sample of the batch.
  Key batch_key() const {
    const Key first = view.key_count > 0 ? view.keys[0] : Key{};
    return {first.seed, first.epoch, loaderd_hash(0, view.keys, view.key_count * sizeof(Key)), 0,
            0};
  }

  nb::object allocate(uint64_t bytes) const {
    return memory(detail::get<void*>(loaderd_task_allocate, handle, bytes), bytes);
  }

  void deliver(int32_t sample, const nb::list& buffers) const {
    for (const nb::handle item : buffers) {
      const Buffer buffer(item);
      check(loaderd_task_attach(handle, buffer.data(), buffer.size()));
    }
    check(loaderd_task_deliver(handle, sample));
  }

  nb::list fetch(uint32_t sample) const {
    nb::list buffers;
    void* data = nullptr;
    uint64_t bytes = 0;
    while (check(loaderd_task_fetch(handle, sample, buffers.size(), &data, &bytes)) == LOADERD_OK) {
      buffers.append(memory(data, bytes));
    }
    return buffers;
  }

  static nb::object memory(void* data, uint64_t bytes) {
    return nb::steal(PyMemoryView_FromMemory(static_cast<char*>(data),
                                             static_cast<Py_ssize_t>(bytes), PyBUF_WRITE));
  }
};

// Left by a hook for the call that it interrupts.
thread_local std::exception_ptr hook_exception;
// There nobody waits for a hook's exception, and the worker ends.
bool in_child = false;

template <class Body>
loaderd_status call_hook(void* context, const Body& body) noexcept {
  const GilHeld held;
  try {
    sleep_if_ended([&] { body(nb::handle(static_cast<PyObject*>(context))); });
    return LOADERD_OK;
  } catch (nb::python_error& error) {
    if (in_child) {
      error.restore();
      PyErr_Print();
      _exit(EXIT_FAILURE);
    }
    hook_exception = std::current_exception();
  } catch (...) {
    hook_exception = std::current_exception();
  }
  return LOADERD_ERROR_INTERRUPTED;
}

loaderd_status run(void* context, loaderd_task* task) {
  return call_hook(context, [&](nb::handle work) {
    work.attr("run")(Task{task, detail::get<loaderd_task_view>(loaderd_task_get, task)});
  });
}

loaderd_status launch(void* context, const int32_t* descriptors, size_t count, int32_t* pid) {
  return call_hook(context, [&](nb::handle work) {
    *pid = nb::cast<int32_t>(work.attr("launch")(std::vector(descriptors, descriptors + count)));
  });
}

int32_t fork_worker(void* context) {
  int32_t pid = -1;
  call_hook(context, [&](nb::handle) {
    pid = nb::cast<int32_t>(nb::module_::import_("os").attr("fork")());
  });
  return pid;
}

void start(void* context, uint32_t worker) {
  call_hook(context, [&](nb::handle work) { work.attr("start")(worker); });
}

void stop(void* context) {
  call_hook(context, [](nb::handle work) { work.attr("stop")(); });
}

}  // namespace

loaderd_hooks make_hooks(nb::handle work) {
  // Only the trainer's hooks have a say in it.
  const bool splits = nb::cast<bool>(nb::getattr(work, "splits_first_batch", nb::bool_(false)));
  return {work.ptr(), run, launch, fork_worker, start, stop, splits ? 1 : 0};
}

loaderd_status check_hooked(loaderd_status status) {
  if (status == LOADERD_ERROR_INTERRUPTED && hook_exception) {
    std::rethrow_exception(std::exchange(hook_exception, nullptr));
  }
  return check(status);
}

void bind_task(nb::module_& module) {
  using Self = const Task&;
  nb::class_<Task>(module, "Task")
      .def("keys", &Task::keys)
      .def("batch_key", &Task::batch_key)
      .def("allocate", &Task::allocate)
      .def("put_row",
           [](Self task, size_t number, uint32_t sample, uintptr_t address, uint64_t bytes) {
             return check(loaderd_task_put_row(task.handle, number, sample, to_pointer(address),
                                               bytes)) == LOADERD_OK;
           })
      .def("rows",
           [](Self task, size_t number, uint64_t row_bytes) {
             return Task::memory(
                 detail::get<void*>(loaderd_task_rows, task.handle, number, row_bytes),
                 row_bytes * task.view.key_count);
           })
      .def("count_images",
           [](Self task, uint64_t count) { check(loaderd_task_count_images(task.handle, count)); })
      .def("indices",
           [](Self task) {
             nb::list indices;
             for (const Key& key : std::span(task.view.keys, task.view.key_count))
               indices.append(key.index);
             return indices;
           })
      .def("deliver", &Task::deliver)
      .def("fetch", &Task::fetch)
      .def_prop_ro("first", [](Self task) { return task.view.first; })
      .def_prop_ro("count", [](Self task) { return task.view.count; })
      .def_prop_ro("ends_batch", [](Self task) { return task.view.ends_batch != 0; })
      .def_prop_ro("follows_runs", [](Self task) { return task.view.follows_runs != 0; })
      .def("payload",
           [](Self task) { return nb::bytes(task.view.payload, task.view.payload_bytes); })
      .def("enter",
           [](Self task, int32_t sample) {
             return check(loaderd_task_enter(task.handle, sample)) == LOADERD_OK;
           })
      .def("record",
           [](Self task, uint32_t sample, uint64_t index, uint64_t digest, const char* cause) {
             check(loaderd_task_record(task.handle, sample, index, digest,
                                       *cause == 0 ? nullptr : cause));
           });

  module.def("serve", [](const std::vector<int32_t>& descriptors, nb::handle work) {
    const loaderd_hooks hooks = make_hooks(work);
    in_child = true;
    // Threads that a dataset starts in a worker run while that worker waits for a task.
    const GilReleased released;
    loaderd_serve(descriptors.data(), descriptors.size(), &hooks);
  });
}

}  // namespace loaderd::python
