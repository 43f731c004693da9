"""The iterator of one epoch."""

import contextlib
from typing import TYPE_CHECKING, Any

from torch.utils.data._utils.pin_memory import pin_memory

from loaderd._errors import Error
from loaderd.torch._feeds import Feed, OwnOrder, StreamFeed
from loaderd.torch._native_batches import BOOKKEEPING, to_batch
from loaderd.torch._stream_maker import Exhausted

if TYPE_CHECKING:
    from loaderd.torch._course import Course
    from loaderd.torch._dataloader import DataLoader


class Pass:
    """A class and not a generator, so that it goes on after a batch that raises."""

    def __init__(
        self, loader: "DataLoader[Any]", course: "Course", pins: bool, rivals: int
    ) -> None:
        self._loader = loader
        self._course = course
        self._pins = pins
        self._feed: Feed = OwnOrder()
        self._state: dict[str, Any] | None = None
        self._branch: Pass | None = None
        self.rivals = rivals  # earlier iterators that are waiting to begin the same epoch
        self.place: dict[str, int] = {}
        self.is_live = self.is_stale = self.has_delivered = False

    def start(self, feed: Feed) -> None:
        progress = self._course.handle.progress()
        self.place = {"epoch": progress.epoch, "position": progress.position}
        self._feed, self.is_live, self.is_stale = feed, True, False
        feed.top_up()
        self._course.handle.prefetch()

    def __iter__(self) -> "Pass":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        if not self.is_live:
            return self._next_detached()
        course = self._course
        course.follow_sampler()
        if self.is_stale:
            self.start(course.begin_pass_again())
        course.before_last_batch, course.is_bypassed = self.place, False
        if not self.has_delivered:
            self.has_delivered = True
            course.upcoming = {"epoch": self.place["epoch"] + 1, "position": 0}
        try:
            while isinstance(batch := self._take(), Exhausted):
                pass
        finally:
            self.place = {**self.place, "position": course.handle.progress().position}
        return pin_memory(batch) if self._pins else batch  # type: ignore[no-untyped-call]

    def _take(self) -> Any:
        course, engine = self._course, self._course.engine
        self._feed.top_up()
        tensors = engine.handle.next(engine.gpu.stream() if engine.gpu else 0)
        if tensors is None:
            self.is_live, course.before_last_batch = False, {}
            # Native workers are already making the next epoch's first batches.
            if engine.hooks is not None and not self._loader.persistent_workers:
                engine.pause()
            raise StopIteration
        course.bookkeeping = [tensor for tensor in tensors if tensor.name in BOOKKEEPING]
        if engine.hooks is None:
            return to_batch(engine.order, tensors)
        batch = None
        try:
            batch = engine.hooks.result([t for t in tensors if t.name not in BOOKKEEPING])
        finally:
            if isinstance(self._feed, StreamFeed):
                batch, course.real_rows = self._feed.open(batch)
        return engine.gpu.move(batch) if engine.gpu else batch

    def detach(self, state: dict[str, Any] | None) -> None:
        """The loader has moved on. If this is used again it goes on from `state`, by itself."""
        self.is_live = False
        self._state = state

    def _next_detached(self) -> Any:
        if self._state is not None:
            self._branch = self._course.branch(self._state).begin_pass(self._pins)
            self._state = None
        if self._branch is None:
            raise StopIteration
        batch = next(self._branch)
        self._course.bookkeeping = self._branch._course.bookkeeping
        self._course.is_bypassed = True
        return batch

    def __del__(self) -> None:
        if self.is_live and not self._loader.persistent_workers:
            with contextlib.suppress(Error):  # in a forked child, the workers are not ours
                self._course.engine.pause()
