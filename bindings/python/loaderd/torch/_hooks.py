"""What the library calls to start Python workers and to have them do a task."""

import gc
import io
import multiprocessing
import multiprocessing.reduction
import multiprocessing.util
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data._utils import worker as torch_worker

from loaderd import _native
from loaderd._sample_rng import current
from loaderd.torch import _device, _transport
from loaderd.torch._collate import keep_out_of_dev_shm
from loaderd.torch._failure import Failure
from loaderd.torch._generators import Generators, PrivateState, global_generators
from loaderd.torch._makers import NO_SAMPLE, Cancelled, MapMaker, seed_as_torch_does
from loaderd.torch._stream_maker import StreamMaker

Maker = MapMaker | StreamMaker


@dataclass
class WorkerHooks:
    """Goes to the coordinator, by fork or by pickle, and from there to each worker."""

    maker: Maker
    worker_count: int
    init_fn: Callable[[int], None] | None
    seed: int
    epoch: int
    uploads: bool
    splits_first_batch: bool = False

    def start(self, worker: int) -> None:
        self._worker = worker
        self._start_failure = None
        seed = seed_as_torch_does(Generators(global_generators()), self.seed, self.epoch, worker)
        torch_worker._worker_info = torch_worker.WorkerInfo(
            id=worker, num_workers=self.worker_count, seed=seed, dataset=self.maker.dataset
        )
        try:
            if self.init_fn is not None:
                self.init_fn(worker)
            self.maker.prepare(in_worker=True)
        except Exception as error:
            self._start_failure = Failure(error)

    def run(self, task: _native.Task) -> None:
        if not task.ends_batch:
            if self._start_failure is None:
                self.maker.make_samples(task)
            return
        pack = _device.pack if self.uploads else _transport.pack
        try:
            if self._start_failure is not None:
                self._start_failure.throw()
            buffers = pack(self.maker.make(task))
        except Cancelled:
            return
        except Exception as error:
            buffers = pack(Failure(error).for_trainer(self._worker))
        task.deliver(NO_SAMPLE, buffers)

    def stop(self) -> None:
        # What `multiprocessing` does when one of its own processes ends, such as flushing queues.
        multiprocessing.util._run_finalizers()  # type: ignore[attr-defined]
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()


def _coordinate(cargo: "_Cargo", descriptors: Sequence["_Descriptor"]) -> None:
    # The thread pool of the trainer did not survive the fork, and sums depend on its size.
    torch.set_num_threads(1)
    keep_out_of_dev_shm()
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

    def __init__(self, splits_first_batch: bool) -> None:
        self.splits_first_batch = splits_first_batch
        self._process: Any = None
        self._result: Any = None

    def begin_pass(self, workers: WorkerHooks, context: Any) -> None:
        self._workers = workers
        self._context = context or multiprocessing
        if workers.worker_count == 0:
            self._private = PrivateState(workers.maker.prepare(in_worker=False))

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
        threads = torch.get_num_threads()
        outer_key = current.key
        try:
            if threads > 1:
                torch.set_num_threads(1)
            with self._private:
                self._result = self._workers.maker.make(task)
        except Exception as error:
            self._result = Failure(error)
        finally:
            current.key = outer_key
            if threads > 1:
                torch.set_num_threads(threads)
        task.deliver(NO_SAMPLE, [])

    def result(self, tensors: Sequence[_native.Tensor]) -> Any:
        """The batch that the library has just delivered as `tensors`."""
        if tensors and self._workers.uploads:
            result = _device.unpack(tensors)
        elif tensors:
            result = _transport.unpack([tensor.numpy() for tensor in tensors])
        else:
            result, self._result = self._result, None
        if isinstance(result, Failure):
            result.throw()
        return result
