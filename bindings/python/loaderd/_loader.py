"""The loader of native datasets, with no framework."""

import contextlib
import json
import os
import threading
from collections.abc import Mapping
from typing import Any, Literal

from loaderd import _native
from loaderd._arrays import Arrays, to_arrays
from loaderd._dataset import Dataset, require_native
from loaderd._description import to_json
from loaderd._errors import ArgumentError, Error, StateError
from loaderd._progress import Progress


class Loader(Progress):
    """Batches of a native dataset, as dicts of NumPy arrays. Each `iter()` is one epoch.

    The bytes of a sample depend on the dataset, its transform, `seed`, the epoch and its index, and
    on nothing else. docs/loader.md describes the arguments.
    """

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        seed: int = 0,
        num_workers: int | None = None,
        drop_last: bool = False,
        pad: bool | Literal["equal"] | None = None,
        batch_transform: Any = None,
        prefetch: int | None = None,
        timeout: float | None = 300,
        device: Any = "cpu",
        device_decode: bool = False,
        on_error: str = "raise",
        max_error_rate: float = 0.01,
        digest: bool = False,
        digest_log: str | os.PathLike[str] | None = None,
        distributed: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        options = {
            "batch_size": batch_size,
            "shuffle": shuffle,
            "seed": seed,
            "num_workers": num_workers,
            "drop_last": drop_last,
            "pad": pad,
            "prefetch": prefetch,
            "timeout": timeout,
            "device": device,
            "device_decode": device_decode,
            "on_error": on_error,
            "max_error_rate": max_error_rate,
            "digest": digest,
            "digest_log": digest_log,
            "distributed": distributed,
            "rank": rank,
            "world_size": world_size,
        }
        if batch_transform is not None:
            options["batch_transform"] = batch_transform
        self.dataset = require_native(dataset)
        self.batch_size = batch_size
        self.batch_transform = batch_transform
        self._handle = _native.Loader(dataset._handle, to_json(options), None)
        self._digests = digest or digest_log is not None
        self._pass: object = None
        self._closed = False
        # A pass whose reader may hold batches that no training step has had, and what to do.
        self._read_ahead: tuple[object, str] | None = None
        # What the library has delivered and the user has not got, as after an interrupt.
        self._held: list[list[_native.Tensor] | None] = []

    @property
    def seed(self) -> int:
        return self._handle.progress().seed

    def __len__(self) -> int:
        """This rank's steps in a whole epoch."""
        return self._handle.progress().steps

    def __iter__(self) -> "_Pass":
        if self._closed:
            raise ArgumentError("the loader is closed")
        self._handle.begin_epoch()
        self._pass, self._held = object(), []
        return _Pass(self)

    def state_dict(self) -> dict[str, Any]:
        places = self._handle.places()
        if self._read_ahead and self._read_ahead[0] is self._pass and places.saved[1] > 0:
            raise StateError(self._read_ahead[1])
        return self._state_at(places.earlier if self._held else places.saved)

    def _state_at(self, place: tuple[int, int]) -> dict[str, Any]:
        return dict(json.loads(self._handle.save_state_at(place)))

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        super().load_state_dict(state, strict)
        self._pass, self._held = None, []

    def close(self) -> None:
        self._closed = True
        self._pass = None
        super().close()


class _Pass:
    """One epoch's iterator. It is a class because a generator would end at the first bad batch."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._token = loader._pass
        self._ended = False
        # Without it, a thread that asks just after another met the end would begin the next epoch.
        self._turn = threading.Lock()

    def __iter__(self) -> "_Pass":
        return self

    def __next__(self) -> Arrays:
        loader, taken = self._loader, None
        try:
            with self._turn:
                batch = self._take()
                taken, loader._held = loader._held, []
        except BaseException:
            loader._held = taken or loader._held
            raise
        return batch

    def _take(self) -> Arrays:
        if self._ended:
            raise StopIteration
        if self._loader._pass is not self._token:
            raise ArgumentError(
                "this iterator is out of date: its loader was closed, began another pass or loaded "
                "a state; use two loaders for two passes at once"
            )
        held = self._loader._held
        if not held:
            self._loader._handle.next(held)
        if (tensors := held[0]) is None:
            self._ended = True
            raise StopIteration
        return to_arrays(tensors)

    def __del__(self) -> None:
        if not self._ended and self._loader._pass is self._token:
            with contextlib.suppress(Error):  # in a forked child, the workers are not ours
                self._loader._handle.pause()
