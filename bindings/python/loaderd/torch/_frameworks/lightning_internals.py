"""Every private name of Lightning's that loaderd leans on.

Lightning tells a loader nothing of why it is called, so its fit loop is found on the stack.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from loaderd._errors import Error

T = TypeVar("T")
# From the loader up to Lightning's loop, with room for subclasses of the loader.
_MAX_FRAMES = 20
_PACKAGES = ("lightning.pytorch", "pytorch_lightning")


def _checked(method: Callable[..., T]) -> Callable[..., T]:
    @functools.wraps(method)
    def call(*arguments: Any) -> T:
        try:
            return method(*arguments)
        except AttributeError as error:
            raise Error(
                f"loaderd cannot keep its place under this release of Lightning ({error}); use "
                "Lightning 2.6, or a later loaderd"
            ) from error

    return call


def _has_length(loader: Any) -> bool:
    try:
        len(loader)
    except (TypeError, NotImplementedError):
        return False
    return True


class FitLoop:
    def __init__(self, loop: Any) -> None:
        self._loop = loop
        self.trainer = loop.trainer

    @staticmethod
    def calling(method: str) -> "FitLoop | None":
        """The one whose `method` is calling, if any."""
        frame: Any = sys._getframe(1)
        for _ in range(_MAX_FRAMES):
            if frame is None:
                break
            if frame.f_code.co_name == method:
                loop = frame.f_locals.get("self")
                is_theirs = str(frame.f_globals.get("__name__")).startswith(_PACKAGES)
                if is_theirs and getattr(getattr(loop, "trainer", None), "fit_loop", None) is loop:
                    return FitLoop(loop)
            frame = frame.f_back
        return None

    def callback_class(self) -> Any:
        name = next(name for name in _PACKAGES if type(self._loop).__module__.startswith(name))
        return sys.modules[name].Callback

    @_checked
    def loaders(self) -> list[Any]:
        return list(self._loop._combined_loader.flattened)

    @_checked
    def is_resuming(self) -> bool:
        return bool(self._loop.is_resuming)

    @_checked
    def unloaded_states(self) -> list[tuple[Any, Any]]:
        """It loads none at an epoch's end, or if it had set up its data before the checkpoint."""
        stateful = [each for each in self.loaders() if hasattr(each, "load_state_dict")]
        return list(zip(stateful, self._loop._combined_loader_states_to_load, strict=False))

    @_checked
    def begin_pass_again(self) -> None:
        self._loop._combined_loader_states_to_load = []
        iter(self._loop._data_fetcher)

    @_checked
    def holds_a_batch(self) -> bool:
        """It reads one ahead when there is no length to tell it which batch is the last."""
        if (fetcher := self._loop._data_fetcher) is None:  # `fit` has ended
            return not all(map(_has_length, self.loaders()))
        return fetcher.length is None and getattr(fetcher, "prefetch_batches", 0) == 1

    @_checked
    def has_ended_epoch(self) -> bool:
        """It stops at the length or at `limit_train_batches`, and may never exhaust the loader."""
        return bool(self._loop.epoch_loop.batch_progress.is_last_batch)

    @_checked
    def is_mid_epoch(self) -> bool:
        epochs, batches = self._loop.epoch_progress.current, self._loop.epoch_loop.batch_progress
        return bool(epochs.started > epochs.processed and batches.current.ready > 0)

    @_checked
    def set_batches_done(self, count: int) -> None:
        """It ends an epoch by this count, which was made with the batches of the saved run."""
        done = self._loop.epoch_loop.batch_progress.current
        change = count - done.ready
        for name in ("ready", "started", "processed", "completed"):
            setattr(done, name, getattr(done, name) + change)
