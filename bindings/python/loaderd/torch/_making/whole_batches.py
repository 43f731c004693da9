"""Decides whether a dataset with `__getitems__` is read a batch or a sample at a time."""

import enum
from collections.abc import Sequence
from typing import Any

from torch.utils.data import StackDataset, Subset

from loaderd._native import Key
from loaderd._sample_rng import current
from loaderd.torch._objects import huggingface
from loaderd.torch._objects.quick_hash import quick_hash
from loaderd.torch._randomness.generators import changed_states
from loaderd.torch._randomness.sample_generators import SampleGenerators

_TRIALS = 3


def batch_readers(dataset: Any) -> list[Any]:
    """Those with a `__getitems__` of their own. torch's wrappers only pass the call on."""
    method = getattr(type(dataset), "__getitems__", None)
    if method is Subset.__getitems__:
        return batch_readers(dataset.dataset)
    if method is StackDataset.__getitems__:
        parts = dataset.datasets
        parts = parts.values() if isinstance(parts, dict) else parts
        return [reader for part in parts for reader in batch_readers(part)]
    return [dataset] if callable(getattr(dataset, "__getitems__", None)) else []


class Reads(enum.Enum):
    SAMPLES = enum.auto()
    BATCHES = enum.auto()
    BATCHES_UNLESS_IT_DRAWS = enum.auto()  # as it may for some rows only


def way_to_read(dataset: Any, generators: SampleGenerators) -> Reads:
    """A Hugging Face transform that draws for each row by itself is given one row at a time.

    One that pads, mixes or draws once for all needs the batch. Trials on fixed rows tell them
    apart, so every worker decides alike.
    """
    readers = batch_readers(dataset)
    if not readers or not all(map(huggingface.has_transform, readers)):
        return Reads.BATCHES if readers else Reads.SAMPLES
    try:
        return _find_by_trials(dataset, generators)
    except Exception:  # it comes up again at its own batch
        return Reads.BATCHES


def _find_by_trials(dataset: Any, generators: SampleGenerators) -> Reads:
    for number in range(1, _TRIALS + 1):
        key, rows = Key(0, 0, number, 0, 0), [0, number * (len(dataset) - 1) // _TRIALS]
        samples, has_drawn = read_batch(dataset, generators, key, rows)
        if generators.find_new():
            return _find_by_trials(dataset, generators)
        if not has_drawn:
            return Reads.BATCHES_UNLESS_IT_DRAWS
        if not is_same_by_rows(dataset, generators, key, rows, samples):
            return Reads.BATCHES
    return Reads.SAMPLES


def read_batch(
    dataset: Any, generators: SampleGenerators, key: Key, rows: Sequence[Any]
) -> tuple[Any, bool]:
    """The samples, and whether making them drew any number."""
    generators.seed(key)
    seeded = generators.all.save()
    samples = dataset.__getitems__(rows)
    return samples, bool(current.made or changed_states(seeded, generators.all.save()))


def is_same_by_rows(
    dataset: Any, generators: SampleGenerators, key: Key, rows: Sequence[Any], samples: Any
) -> bool:
    """Just after `read_batch`: whether a call for each row gives the same, with the same draws."""
    whole, after = quick_hash(samples), generators.all.save()
    generators.seed(key)
    singles = [dataset.__getitems__([row])[0] for row in rows]
    is_same = quick_hash(singles) == whole and not changed_states(after, generators.all.save())
    generators.all.restore(after)
    return is_same
