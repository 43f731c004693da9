"""Tells the library which batches to make during one pass."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from loaderd import _native
from loaderd.torch import _transport
from loaderd.torch._generators import Generators, PrivateState, global_generators
from loaderd.torch._replay import ReplayCheck
from loaderd.torch._samplers import UserSampler
from loaderd.torch._stable_hash import stable_hash
from loaderd.torch._stream_maker import Exhausted, Turn

_ANY_WORKER = -1
_END = object()


class OwnOrder:
    """The library computes the order itself."""

    def top_up(self) -> None:
        pass


class SamplerFeed:
    """Reads a user's sampler, which resumes by being read again up to the saved position."""

    def __init__(
        self, handle: _native.Loader, sampler: UserSampler, batches: bool, replay: ReplayCheck
    ) -> None:
        self._handle = handle
        self._sampler = sampler
        self._batches = batches
        self._replay: ReplayCheck | None = replay
        sampler.begin_pass()
        progress = handle.progress()
        self._to_skip = progress.position
        # How far ahead the sampler is read depends on the workers, so it must not share the
        # trainer's random state.
        generators = Generators({f"sampler {n}": g for n, g in global_generators().items()})
        self._private = PrivateState(generators)
        with self._private:
            generators.seed(_native.Key(progress.seed, progress.epoch, 0, 0, 0))
            self._items = iter(sampler.outermost)

    def top_up(self) -> None:
        try:
            for _ in range(self._handle.room()):
                with self._private:
                    keys = self._read()
                if keys is None:
                    self._handle.push_end()
                    self._sampler.end_pass()
                    return
                indices = _to_indices(keys)
                payload = b"" if indices is keys else _transport.dumps(keys)
                self._handle.push(indices, payload, _ANY_WORKER)
        finally:
            # A sampler that counts its own epochs is not asking the loader to leave this one.
            self._sampler.take_new_epoch()

    def _read(self) -> Any:
        while (item := next(self._items, _END)) is not _END:
            keys = _as_sequence(item) if self._batches else [item]
            if self._replay is not None and len(keys) > 0:
                self._replay.note(_to_index(keys[0]))
                self._replay = None
            if self._to_skip == 0:
                return keys
            skipped, keys = keys[: self._to_skip], keys[self._to_skip :]
            self._handle.skip(_to_indices(skipped))
            self._to_skip -= len(skipped)
            if len(keys) > 0:
                return keys
        return None


def _as_sequence(batch: Any) -> Any:
    """A dataset's `__getitems__` may count on the type that its batch sampler gives."""
    return batch if isinstance(batch, tuple | np.ndarray | torch.Tensor) else list(batch)


def _to_indices(keys: Sequence[Any]) -> list[int]:
    """`keys` itself, if they can travel as plain indices."""
    if type(keys) is list and all(type(key) is int and 0 <= key < 2**63 for key in keys):
        return keys
    return [_to_index(key) for key in keys]


def _to_index(key: Any) -> int:
    try:
        return operator.index(key) % 2**64
    except TypeError:
        return stable_hash(key)


class StreamFeed:
    """Asks the workers of an `IterableDataset` in turn, until none has anything left."""

    _passes = itertools.count()

    def __init__(self, handle: _native.Loader, worker_count: int, replay: ReplayCheck) -> None:
        self._replay = replay
        self._handle = handle
        self._worker_count = worker_count
        self._name = str(next(self._passes)).encode()
        self._turn = handle.progress().position
        self._empty_turns = 0
        for turn in range(self._turn):
            handle.skip([turn])

    def top_up(self) -> None:
        for _ in range(self._handle.room()):
            worker = self._turn % self._worker_count if self._worker_count else _ANY_WORKER
            self._handle.push([self._turn], self._name, worker)
            self._turn += 1

    def open(self, turn: Turn | None) -> tuple[Any, int | None]:
        """The batch and its real rows. A turn that raised is None."""
        batch = None if turn is None else turn.batch
        self._empty_turns = self._empty_turns + 1 if isinstance(batch, Exhausted) else 0
        if self._empty_turns == max(1, self._worker_count):
            self._handle.push_end()
        if turn is None:
            return None, None
        self._replay.note(turn.first, turn.worker)
        return batch, turn.real_rows


Feed = OwnOrder | SamplerFeed | StreamFeed
