"""Runs an `IterableDataset`: each worker iterates over its own copy, as in torch."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch.utils.data import IterDataPipe, default_collate
from torch.utils.data._utils.fetch import _IterableDatasetFetcher
from torch.utils.data.graph_settings import apply_random_seed

from loaderd._native import Key, Task
from loaderd._sample_rng import current
from loaderd.torch._collate import collate_by_default
from loaderd.torch._generators import Generators, PrivateState, global_generators
from loaderd.torch._makers import Cancelled, base_seed, seed_as_torch_does
from loaderd.torch._stable_hash import stable_hash


class Exhausted:
    """Stands in for a batch that a worker no longer has."""


class Turn(NamedTuple):
    batch: Any
    worker: int
    first: int  # a hash of the first sample of this worker's stream
    real_rows: int | None  # on all ranks together, if some were repeated to make the shares equal


@dataclass
class StreamMaker:
    """A task's index is its turn: the workers take turns, and the payload names the pass."""

    splits_first_batch: ClassVar[bool] = False

    dataset: Any
    collate_fn: Callable[[Any], Any]
    batch_transform: Callable[[Any], Any] | None
    batch_size: int | None
    drop_last: bool
    worker_count: int
    persistent: bool
    digests: bool
    # Every rank reads the whole stream, and collates its share of each batch.
    rank: int
    world_size: int

    def prepare(self, in_worker: bool) -> Generators:
        self._in_worker = in_worker
        self._generators = Generators(global_generators())
        self._as_initialised = self._generators.save()
        self._pass = b""
        self._made = 0
        return self._generators

    def make_samples(self, task: Task) -> None:
        raise AssertionError("a stream's batches are never split")

    def make(self, task: Task) -> Turn:
        (key,) = task.keys()
        number, worker = divmod(key.index, max(1, self.worker_count))
        if task.payload() != self._pass or number < self._made:
            self._begin(key, worker)
            self._pass = task.payload()
        # After a resume or a death, the way to a batch leads through all before it.
        while self._made < number:
            with contextlib.suppress(Exception):
                self._fetch(task, None)
        batch = self._fetch(task, task.allocate if self._in_worker else None)
        if self.digests and not isinstance(batch, Exhausted):
            task.record(0, key.index, stable_hash(batch), "")
        return Turn(batch, worker, self._first, self._real_rows)

    def _begin(self, key: Key, worker: int) -> None:
        # A fresh worker was seeded before its `worker_init_fn`, which has the last word.
        if self.persistent:
            self._seed_again(key, worker)
        elif not self._in_worker:
            seed_as_torch_does(self._generators, key.seed, key.epoch, worker)
        self._key = current.key = Key(key.seed, key.epoch, worker, 0, 0)
        if isinstance(self.dataset, IterDataPipe):
            shared = torch.Generator().manual_seed(base_seed(key.seed, key.epoch))
            apply_random_seed(self.dataset, shared)
        self._made = self._first = 0
        self._fetcher = _IterableDatasetFetcher(
            self.dataset, self.batch_size is not None, lambda samples: samples, self.drop_last
        )

    def _seed_again(self, key: Key, worker: int) -> None:
        """Workers that `worker_init_fn` seeded alike, to share out one shuffle, stay alike."""
        seed_as_torch_does(self._generators, key.seed, 0, worker)
        untouched = self._generators.save()
        seed_as_torch_does(self._generators, key.seed, key.epoch, worker)
        for name, generator in global_generators().items():
            chosen = stable_hash(self._as_initialised[name])
            if chosen == stable_hash(untouched[name]):
                continue
            if key.epoch == 0:
                Generators({name: generator}).restore(self._as_initialised)
            else:
                Generators({name: generator}).seed(Key(chosen, key.epoch, 0, 0, 0))

    def _fetch(self, task: Task, allocate: Callable[[int], memoryview] | None) -> Any:
        if not task.enter(0):
            raise Cancelled
        current.key = self._key
        self._made += 1
        self._real_rows: int | None = None
        try:
            samples = self._fetcher.fetch(range(self.batch_size or 1))  # type: ignore[no-untyped-call]
        except StopIteration:
            return Exhausted()
        if self._made == 1:
            with contextlib.suppress(Exception):  # a sample need not pickle
                self._first = stable_hash(samples if self.batch_size is None else samples[0])
        if self.world_size == 1:
            return self._collate(samples, allocate)
        # What a rank draws for its share must not move its stream away from the other ranks'.
        with PrivateState(self._generators):
            key, share = self._key, self._made * self.world_size + self.rank
            current.key = Key(key.seed, key.epoch, share, key.index + 1, 0)
            self._generators.seed(current.key)
            return self._collate(self._share(samples), allocate)

    def _share(self, samples: list[Any]) -> list[Any]:
        size = -(-len(samples) // self.world_size)
        if size * self.world_size > len(samples):
            self._real_rows = len(samples)
        return [samples[n % len(samples)] for n in range(size * self.rank, size * (self.rank + 1))]

    def _collate(self, samples: Any, allocate: Callable[[int], memoryview] | None) -> Any:
        if self.batch_size is None or self.collate_fn is not default_collate:
            batch = self.collate_fn(samples)
        else:
            batch = collate_by_default(samples, None if self.batch_transform else allocate)
        return batch if self.batch_transform is None else self.batch_transform(batch)
