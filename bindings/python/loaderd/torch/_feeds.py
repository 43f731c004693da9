"""Tells the library which batches to make during one pass."""

import itertools
import operator
import pickle
from collections.abc import Callable, Iterable
from typing import Any

from loaderd import _native
from loaderd.torch._generators import Generators, PrivateState, global_generators
from loaderd.torch._stable_hash import stable_hash

_ANY_WORKER = -1
_END = object()


class OwnOrder:
    """The library computes the order itself."""

    def top_up(self) -> None:
        pass


class SamplerFeed:
    """Reads a user's sampler, which resumes by being read again up to the saved position."""

    def __init__(
        self,
        handle: _native.Loader,
        sampler: Iterable[Any],
        batches: bool,
        on_end: Callable[[], None],
    ) -> None:
        self._handle = handle
        self._batches = batches
        self._on_end = on_end
        progress = handle.progress()
        self._to_skip = progress.position
        # How far ahead the sampler is read depends on the workers, so it must not share the
        # trainer's random state.
        generators = Generators({f"sampler {n}": g for n, g in global_generators().items()})
        self._private = PrivateState(generators)
        with self._private:
            generators.seed(_native.Key(progress.seed, progress.epoch, 0, 0, 0))
            self._items = iter(sampler)

    def top_up(self) -> None:
        for _ in range(self._handle.room()):
            with self._private:
                keys = self._read()
            if keys is None:
                self._handle.push_end()
                self._on_end()
                return
            indices = _to_indices(keys)
            self._handle.push(indices, b"" if indices is keys else pickle.dumps(keys), _ANY_WORKER)

    def _read(self) -> list[Any] | None:
        while (item := next(self._items, _END)) is not _END:
            keys = list(item) if self._batches else [item]  # type: ignore[call-overload]
            if self._to_skip == 0:
                return keys
            skipped, keys = keys[: self._to_skip], keys[self._to_skip :]
            self._handle.skip(_to_indices(skipped))
            self._to_skip -= len(skipped)
            if keys:
                return keys
        return None


def _to_indices(keys: list[Any]) -> list[int]:
    """`keys` itself, if they can travel as plain indices."""
    if all(type(key) is int and 0 <= key < 2**63 for key in keys):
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

    def __init__(self, handle: _native.Loader, worker_count: int) -> None:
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

    def count_turn(self, empty: bool) -> None:
        self._empty_turns = self._empty_turns + 1 if empty else 0
        if self._empty_turns == max(1, self._worker_count):
            self._handle.push_end()


Feed = OwnOrder | SamplerFeed | StreamFeed
