"""What the library calls to start Python workers and to have them do a task."""

import contextlib
import gc
import io
import multiprocessing
import multiprocessing.reduction
import multiprocessing.util
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from loaderd import _native
from loaderd._pillow import switch
from loaderd._sample_rng import current
from loaderd.torch import _device
from loaderd.torch._making import transport
from loaderd.torch._making.collate import keep_out_of_dev_shm
from loaderd.torch._making.failure import Cancelled, Failure
from loaderd.torch._making.indexed import NO_SAMPLE, IndexedMaker
from loaderd.torch._making.streams import StreamMaker

Maker = IndexedMaker | StreamMaker


@dataclass
class WorkerHooks:
    """Goes to the coordinator, by fork or by pickle, and from there to each worker."""

    maker: Maker
    uploads: bool

    def start(self, worker: int) -> None:
        self._worker = worker
        self._start_failure = None
        try:
            self.maker.start(worker)
        except Exception as error:
            self._start_failure = Failure(error)

    def run(self, task: _native.Task) -> None:
        with _decoding_for_pillow(task):
            self._run(task)

    def _run(self, task: _native.Task) -> None:
        if not task.ends_batch:
            if self._start_failure is None:
                self.maker.make_samples(task)
            return
        pack = _device.pack if self.uploads else transport.pack
        try:
            if self._start_failure is not None:
                self._start_failure.throw()
            buffers = pack(self.maker.make(task))
        except Cancelled:
            return
        except Exception as error:
            buffers = pack(Failure(error, self._worker))
        task.deliver(NO_SAMPLE, buffers)

    def stop(self) -> None:
        # What `multiprocessing` does when one of its own processes ends, such as flushing queues.
        multiprocessing.util._run_finalizers()  # type: ignore[attr-defined]
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()


def _install_for_pillow() -> None:
    """Unless the user's code has no use for Pillow, or has not imported it yet."""
    if "PIL.Image" in sys.modules and switch.is_allowed():
        from loaderd._pillow import plugin

        plugin.install()


@contextlib.contextmanager
def _decoding_for_pillow(task: _native.Task) -> Iterator[None]:
    if not switch.process.has_plugin:
        _install_for_pillow()
    counted, outer = switch.process.images, switch.thread.makes_samples
    try:
        switch.thread.makes_samples = True
        yield
    finally:
        switch.thread.makes_samples = outer
    if switch.process.images > counted:
        task.count_images(switch.process.images - counted)


def _coordinate(cargo: "_Cargo", descriptors: Sequence["_Descriptor"]) -> None:
    # The thread pool of the trainer did not survive the fork, and sums depend on its size.
    torch.set_num_threads(1)
    keep_out_of_dev_shm()
    switch.process.is_worker = True
    _install_for_pillow()
    # Otherwise each worker's collector would write to, and so copy, every inherited object.
    gc.freeze()
    _native.serve([descriptor.number for descriptor in descriptors], cargo.hooks)


@dataclass
class _Descriptor:
    """Stays open in a process that is spawned with it."""

    number: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _adopt, (multiprocessing.reduction.DupFd(self.number),)


def _adopt(duplicate: Any) -> _Descriptor:
    return _Descriptor(duplicate.detach())


class _Cargo:
    """Hooks on their way to the coordinator."""

    def __init__(self, hooks: WorkerHooks) -> None:
        self.hooks = hooks

    def __reduce__(self) -> tuple[Any, ...]:
        # A torch.Generator pickles to a new tensor, whose descriptor must stay open until the
        # process has been spawned. The pickler's memo sees to that.
        stream = io.BytesIO()
        self._pickler = multiprocessing.reduction.ForkingPickler(stream)
        self._pickler.dump(self.hooks)
        return _unload, (stream.getvalue(),)


def _unload(pickled: bytes) -> _Cargo:
    return _Cargo(pickle.loads(pickled))


class TrainerHooks:
    """Starts the coordinator, or with no workers does the tasks itself."""

    def __init__(self, splits_first_batch: bool, owns_generators: Callable[[], bool]) -> None:
        self.splits_first_batch = splits_first_batch
        self._owns_generators = owns_generators
        self._process: Any = None
        self._result: Any = None

    def begin_pass(self, workers: WorkerHooks) -> None:
        self._workers = workers
        _install_for_pillow()  # here, so that the workers of every pass inherit its check
        self._context = workers.maker.setup.multiprocessing_context or multiprocessing
        if workers.maker.setup.num_workers == 0:
            workers.maker.start_in_trainer()

    def launch(self, descriptors: list[int]) -> int:
        self.reap()
        arguments = (_Cargo(self._workers), [*map(_Descriptor, descriptors)])
        self._process = self._context.Process(target=_coordinate, args=arguments, daemon=True)
        self._process.start()
        return int(self._process.pid)

    def reap(self) -> None:
        """After the library has stopped the coordinator, unless its launch was interrupted."""
        process, self._process = self._process, None
        if process is not None and process.pid is not None:
            process.kill()
            process.join()

    def run(self, task: _native.Task) -> None:
        maker = self._workers.maker
        self._result = maker.take_from_table(task, False) if type(maker) is IndexedMaker else None
        if self._result is None:
            with _decoding_for_pillow(task):
                self._run_users_code(task)
        task.deliver(NO_SAMPLE, [])

    def _run_users_code(self, task: _native.Task) -> None:
        owns_generators = self._owns_generators()
        threads = torch.get_num_threads() if owns_generators else 1
        outer_key = current.key
        try:
            if threads > 1:
                torch.set_num_threads(1)
            with self._workers.maker.in_trainer(owns_generators):
                self._result = self._workers.maker.make(task)
        except Exception as error:
            self._result = Failure(error)
        finally:
            current.key = outer_key
            if threads > 1:
                torch.set_num_threads(threads)

    def result(self, tensors: Sequence[_native.Tensor]) -> Any:
        """The batch that the library has just delivered as `tensors`, or its `Failure`."""
        if not tensors:
            return self._result
        if self._workers.uploads:
            return _device.unpack(tensors)
        return transport.unpack([tensor.numpy() for tensor in tensors])

    def forget_result(self) -> None:
        self._result = None
