"""The iterator of one epoch."""

import contextlib
import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from torch.utils.data._utils.pin_memory import pin_memory

from loaderd._errors import Error
from loaderd.torch._engine import Engine
from loaderd.torch._feeds import Feed, StreamFeed
from loaderd.torch._native_batches import BOOKKEEPING, to_batch
from loaderd.torch._stream_maker import Exhausted

if TYPE_CHECKING:
    from loaderd.torch._dataloader import DataLoader


class Pass:
    """A class and not a generator, so that it goes on after a batch that raises."""

    def __init__(self, loader: "DataLoader[Any]", feed: Feed, pins: bool) -> None:
        self._loader = loader
        self._engine: Engine | None = loader._engine
        self._feed = feed
        self._pins = pins
        self._state: dict[str, Any] | None = None
        self._own_pass: Iterator[Any] = iter(())
        progress = loader._handle.progress()
        self._epoch, self._position = progress.epoch, progress.position

    def __iter__(self) -> "Pass":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        if self._engine is None:
            return self._next_detached()
        engine = self._engine
        self._loader._before_last_batch = {"epoch": self._epoch, "position": self._position}
        try:
            while isinstance(batch := self._take(engine), Exhausted):
                pass
        finally:
            self._position = engine.handle.progress().position
        return pin_memory(batch) if self._pins else batch  # type: ignore[no-untyped-call]

    def _take(self, engine: Engine) -> Any:
        self._feed.top_up()
        tensors = engine.handle.next(engine.gpu.stream() if engine.gpu else 0)
        if tensors is None:
            self._engine = self._loader._before_last_batch = None
            # Native workers are already making the next epoch's first batches.
            if engine.hooks is not None and not self._loader.persistent_workers:
                engine.pause()
            raise StopIteration
        self._loader._bookkeeping = [tensor for tensor in tensors if tensor.name in BOOKKEEPING]
        if engine.hooks is None:
            return to_batch(engine.order, tensors)
        batch = None
        try:
            batch = engine.hooks.result([t for t in tensors if t.name not in BOOKKEEPING])
        finally:
            if isinstance(self._feed, StreamFeed):
                self._feed.count_turn(empty=isinstance(batch, Exhausted))
        return engine.gpu.move(batch) if engine.gpu else batch

    @property
    def is_live(self) -> bool:
        return self._engine is not None

    def detach(self, state: dict[str, Any] | None) -> None:
        """The loader has moved on. If this is used again it goes on from `state`, by itself."""
        self._engine = None
        self._state = state

    def _next_detached(self) -> Any:
        if self._state is not None:
            twin = copy.copy(self._loader)
            twin.load_state_dict(self._state, strict=False)
            self._state = None
            self._own_pass = iter(twin)
        return next(self._own_pass)

    def __del__(self) -> None:
        if self._engine is not None and not self._loader.persistent_workers:
            with contextlib.suppress(Error):  # in a forked child, the workers are not ours
                self._engine.pause()
