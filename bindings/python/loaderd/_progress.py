"""What `Loader` and `loaderd.torch.DataLoader` share: epochs, state and statistics."""

import json
from collections.abc import Mapping
from types import TracebackType
from typing import Any, TypeVar

from loaderd import _native
from loaderd._description import to_count, to_json

Self = TypeVar("Self", bound="Progress")


class Digest(int):
    """A 64-bit hash of delivered samples. The ranks' digests add up, modulo 2**64."""

    def __new__(cls, value: int) -> "Digest":
        return super().__new__(cls, value % 2**64)

    def __add__(self, other: int) -> "Digest":
        return Digest(int(self) + int(other))

    __radd__ = __add__

    def __bool__(self) -> bool:
        # Code that rebuilds a loader from its attributes passes this as the argument `digest`.
        return True


class Progress:
    """A loader's place in its data."""

    _handle: _native.Loader
    _digests: bool

    @property
    def epoch(self) -> int:
        """The epoch under way, or between passes the next one."""
        return self._handle.progress().epoch

    @property
    def step(self) -> int:
        """The batches of this epoch that lie behind."""
        return self._handle.progress().step

    @property
    def digest(self) -> Digest | None:
        """A running hash of what was delivered, or None without `digest=True`."""
        return Digest(self._handle.progress().digest) if self._digests else None

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch. A loaded position is kept if this is its epoch."""
        self._handle.set_epoch(to_count("epoch", epoch))

    def state_dict(self) -> dict[str, Any]:
        """The position delivered. It loads under any worker count, batch size and world size."""
        return dict(json.loads(self._handle.save_state()))

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """The next pass goes on from `state`, with its seed.

        With `strict=False` it does so even if the dataset or the pipeline has changed.
        """
        self._handle.load_state(to_json(state), bool(strict))

    def stats(self) -> dict[str, Any]:
        """Time by stage, time waited, restarts, replaced samples and what limits the speed."""
        return dict(json.loads(self._handle.stats()))

    def close(self) -> None:
        """Ends the processes. Batches stay valid, and the state can still be read."""
        self._handle.pause()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()
