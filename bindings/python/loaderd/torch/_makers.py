"""Runs the user's dataset and collate_fn for a task, in a worker or in the trainer."""

import contextlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import StackDataset, Subset, default_collate

from loaderd._dataset import Dataset
from loaderd._native import Key, Task
from loaderd._sample_rng import current
from loaderd.torch import _transport
from loaderd.torch._collate import collate_by_default, has_user_collation
from loaderd.torch._generators import Generators, global_generators
from loaderd.torch._held_generators import used_generators
from loaderd.torch._native_batches import to_sample
from loaderd.torch._stable_hash import stable_hash

NO_SAMPLE = -1


class Cancelled(BaseException):
    """The trainer no longer wants the batch."""


@dataclass
class _Made:
    sample: Any
    index: int
    replaced_because: str = ""


@dataclass
class MapMaker:
    """Makes batches of a dataset with `__getitem__`, each sample under its own key."""

    dataset: Any
    order: Dataset  # chooses replacements
    collate_fn: Callable[[Any], Any]
    batch_transform: Callable[[Any], Any] | None
    batches: bool  # False for `batch_size=None`
    digests: bool
    replaces: bool

    @property
    def splits_first_batch(self) -> bool:
        """Only the default collation is known to need no more of a sample than pickling keeps."""
        plain = self.batches and self.collate_fn is default_collate
        return plain and not _has_own_getitems(self.dataset) and not self.replaces

    def prepare(self, in_worker: bool) -> Generators:
        """In the process that makes the batches. Returns the generators that `make` changes."""
        self._in_worker = in_worker
        self._parts = list(getattr(self.dataset, "python_parts", ())) or [self.dataset]
        self._by_batch = self.batches and _has_own_getitems(self.dataset)
        roots = {"dataset": self.dataset, "collate": (self.collate_fn, self.batch_transform)}
        self._generators = Generators(global_generators() | used_generators(roots))
        return self._generators

    def make_samples(self, task: Task) -> None:
        """Leaves the task's samples in the slot. `make` does any that are missing, or raises."""
        keys, indices = _request(task)
        for number in range(task.first, task.first + task.count):
            if not task.enter(number):
                return
            with contextlib.suppress(Exception):
                sample = self._get(keys[number], indices[number])
                task.deliver(number, _transport.pack(sample))

    def make(self, task: Task) -> Any:
        keys, indices = _request(task)
        if self._by_batch:
            self._seed(task.batch_key())
            samples = self.dataset.__getitems__(indices)
            made = self._describe_batch(samples, keys) if self.digests else []
        elif self.digests or self.replaces:
            made = [self._get_or_replace(task, n, key, indices[n]) for n, key in enumerate(keys)]
            samples = [each.sample for each in made]
        else:
            made = []
            samples = [self._take(task, n, key, indices[n]) for n, key in enumerate(keys)]
        task.enter(NO_SAMPLE)
        # Before collation, which may change the samples.
        digests = [stable_hash((m.index, m.sample)) if self.digests else 0 for m in made]
        batch = self._collate(task, samples)
        for number, each in enumerate(made):
            task.record(number, each.index, digests[number], each.replaced_because)
        return batch

    def _seed(self, key: Key) -> None:
        current.key = key
        self._generators.seed(key)

    def _get(self, key: Key, index: Any) -> Any:
        part = self._parts[key.source if len(self._parts) > 1 else 0]
        if isinstance(part, Dataset):
            return to_sample(part, part._handle.sample(key))
        current.key = key
        self._generators.seed(key)
        return part[index]

    def _take(self, task: Task, number: int, key: Key, index: Any) -> Any:
        if not task.enter(number):
            raise Cancelled
        if task.follows_runs and (buffers := task.fetch(number)):
            # The user's code could keep or change what it is shown, and the task may be redone.
            if self.batch_transform is not None or has_user_collation():
                buffers = [memoryview(bytearray(buffer)) for buffer in buffers]
            return _transport.unpack(buffers)
        return self._get(key, index)

    def _get_or_replace(self, task: Task, number: int, key: Key, index: Any) -> _Made:
        try:
            return _Made(self._take(task, number, key, index), key.index)
        except Exception as error:
            # A shortage of memory would not recur, so it must not change the stream.
            if not self.replaces or isinstance(error, MemoryError) or not _is_position(index, key):
                raise
            cause = f"sample {key.index}: {type(error).__name__}: {error}"
            attempt = 1
            while other := self.order._handle.replacement(key, attempt):
                task.enter(number)
                try:
                    return _Made(self._get(other, other.index), other.index, _printable(cause))
                except MemoryError:
                    raise
                except Exception:
                    attempt += 1
            raise

    @staticmethod
    def _describe_batch(samples: Any, keys: Sequence[Key]) -> list[_Made]:
        if isinstance(samples, list) and len(samples) == len(keys):
            return [_Made(sample, key.index) for sample, key in zip(samples, keys, strict=True)]
        return [_Made(samples, key.index) for key in keys[:1]]

    def _collate(self, task: Task, samples: Any) -> Any:
        plain = self.batches and self.collate_fn is default_collate
        if plain and self.batch_transform is None:
            return collate_by_default(samples, task.allocate if self._in_worker else None)
        # The user's code could keep a tensor, so it is never shown the slot's memory.
        if not self._by_batch:
            self._seed(task.batch_key())
        if plain:
            batch = collate_by_default(samples, None)
        else:
            batch = self.collate_fn(samples if self.batches else samples[0])
        return batch if self.batch_transform is None else self.batch_transform(batch)


def _request(task: Task) -> tuple[list[Key], list[Any]]:
    """The keys, and what the sampler gave for each."""
    keys = task.keys()
    payload = task.payload()
    return keys, pickle.loads(payload) if payload else [key.index for key in keys]


def _is_position(index: Any, key: Key) -> bool:
    return hasattr(index, "__index__") and index == key.index


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _has_own_getitems(dataset: Any) -> bool:
    """torch's wrappers have a `__getitems__` that only passes the call on."""
    method = getattr(type(dataset), "__getitems__", None)
    if method is Subset.__getitems__:
        return _has_own_getitems(dataset.dataset)
    if method is StackDataset.__getitems__:
        parts = dataset.datasets
        return any(map(_has_own_getitems, parts.values() if isinstance(parts, dict) else parts))
    return callable(getattr(dataset, "__getitems__", None))


def seed_as_torch_does(generators: Generators, seed: int, epoch: int, worker: int) -> int:
    """Seeds the global generators for a worker's own use, and returns `WorkerInfo.seed`."""
    generators.seed(Key(seed, epoch, worker, 0, 0))
    worker_seed = base_seed(seed, epoch) + worker
    torch.default_generator.manual_seed(worker_seed)
    return worker_seed


def base_seed(seed: int, epoch: int) -> int:
    """The same in all workers."""
    return Key(seed, epoch, 0, 0, 0).bits("base seed", 1)[0] >> 2
