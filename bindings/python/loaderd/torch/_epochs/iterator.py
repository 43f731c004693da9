"""The iterator of one epoch."""

import contextlib
import warnings
from typing import Any

from loaderd._errors import Error
from loaderd._torch_tensors import is_about_batch, to_batch
from loaderd.torch._epochs.driver import EpochDriver
from loaderd.torch._making.failure import Failure
from loaderd.torch._making.stream_mark import Exhausted
from loaderd.torch._orders.order import LostPlace
from loaderd.torch._torch_internals import pin_memory


class EpochIterator:
    """A class and not a generator, so that it goes on after a batch that raises.

    A signal handler may raise at any call. So a batch stays in `Pass.held`, where a state does not
    count it, until the last statements of `__next__`, which make none.
    """

    def __init__(self, loader: Any, driver: EpochDriver, pins: bool, length: int | None) -> None:
        """`length` is what a stream has said of itself."""
        self._loader = loader  # the driver does not keep it alive
        self._driver = driver
        self._pins = pins
        self._length = length
        self._branch: EpochIterator | None = None
        self._has_retried = False
        self._pass = driver.begin_pass()

    def __iter__(self) -> "EpochIterator":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        run = self._pass
        if not run.is_live:
            return self._next_by_itself()
        while isinstance(batch := self._take(), Exhausted):
            run.held = []
        if isinstance(batch, Failure):
            self._pass_over()
            batch.throw()
        run.deliveries += 1
        run.earlier, run.pending, run.held = run.pending, None, []
        self._has_retried = False
        return batch

    def _take(self) -> Any:
        driver, run = self._driver, self._pass
        driver.make_ready(run)
        if not run.held:
            self._wait()
        if run.held[0] is None:
            driver.end_pass(run)
            raise StopIteration
        try:
            return self._open()
        except LostPlace as lost:
            run.must_go_back, run.held = True, []
            if lost.error is None:
                return Exhausted()
            raise lost.error from lost.error.__cause__
        except Exception:
            # The first time it may be a signal handler's. The second time it is the batch's own.
            if self._has_retried:
                self._pass_over()
            self._has_retried = not self._has_retried
            raise

    def _wait(self) -> None:
        driver, run = self._driver, self._pass
        run.pending, run.has_failed = driver.bookmark(), False
        driver.order.top_up(is_waiting=True)
        gpu = driver.native.gpu
        try:
            driver.handle.next(run.held, gpu.stream() if gpu else 0)
        except Error:
            if driver.handle.places().present != run.pending.place:
                run.must_go_back = driver.setup.is_stream
                self._pass_over()
            raise

    def _pass_over(self) -> None:
        driver, run = self._driver, self._pass
        run.deliveries += 1
        run.held = []
        if not run.must_go_back:
            driver.note_delivery()
        # Unless the user asks for the next one, a state must come back to this batch.
        run.has_failed = True

    def _open(self) -> Any:
        driver, run = self._driver, self._pass
        native, tensors = driver.native, run.held[0]
        assert run.pending is not None
        if native.hooks is None:
            batch = to_batch(tensors)
        else:
            if len(run.held) == 1:
                run.held.append(native.hooks.result([t for t in tensors if not is_about_batch(t)]))
                native.hooks.forget_result()
            batch = driver.dataset_state.accept(run.held[1], run.pending.worker_states)
            batch = driver.order.accept(batch, run.pending.mark)
        if isinstance(batch, Failure) and driver.setup.stands_in and run.deliveries == 0:
            driver.may_stand_in = False  # the user's code needs the trainer, as for CUDA
            raise LostPlace(None)
        driver.note_delivery()
        if isinstance(batch, Failure | Exhausted):
            return batch
        driver.bookkeeping = [tensor for tensor in tensors if is_about_batch(tensor)]
        if self._length is not None and run.deliveries >= self._length:
            self._warn_of_overrun()
        if native.gpu is not None and native.hooks is not None:
            return native.gpu.move(batch)
        return pin_memory(batch) if self._pins else batch  # type: ignore[no-untyped-call]

    def _warn_of_overrun(self) -> None:
        warnings.warn(
            f"Length of IterableDataset {self._driver.setup.dataset} was reported to be "
            f"{self._length}, but {self._pass.deliveries + 1} have been fetched. With several "
            "workers, each copy of it has to keep to its own part; see get_worker_info().",
            stacklevel=5,
        )

    def _next_by_itself(self) -> Any:
        """The loader has moved on, and this goes on from where it was left."""
        run = self._pass
        if run.left_at is not None:
            driver = self._driver.another(run.left_at)
            self._branch = EpochIterator(self._loader, driver, self._pins, self._length)
            run.left_at = None
        if self._branch is None:
            raise StopIteration
        batch = next(self._branch)
        self._driver.branch = self._branch._driver
        self._driver.bookkeeping = self._branch._driver.bookkeeping
        return batch

    def __del__(self) -> None:
        run = getattr(self, "_pass", None)
        if run is not None and run.is_live:
            run.is_live = False
            if not self._driver.setup.persistent_workers:
                with contextlib.suppress(Error):  # in a forked child, the workers are not ours
                    self._driver.native.pause()
