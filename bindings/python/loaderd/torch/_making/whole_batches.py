"""Decides whether a dataset with `__getitems__` is read a batch or a sample at a time."""

from typing import Any

from torch.utils.data import StackDataset, Subset

from loaderd._native import Key
from loaderd._sample_rng import current
from loaderd.torch._objects import huggingface
from loaderd.torch._objects.quick_hash import quick_hash
from loaderd.torch._randomness.generators import changed_states
from loaderd.torch._randomness.sample_generators import SampleGenerators

_PARTNERS = 3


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


def reads_by_batch(dataset: Any, generators: SampleGenerators) -> bool:
    """A Hugging Face transform that draws for each row by itself is given one row at a time.

    One that pads or mixes rows needs the batch. Trials on fixed rows tell them apart, so every
    worker decides alike.
    """
    readers = batch_readers(dataset)
    if not readers or not all(map(huggingface.has_transform, readers)):
        return bool(readers)
    try:
        return not _draws_for_each_row(dataset, generators)
    except Exception:  # it comes up again at its own batch
        return True


def _draws_for_each_row(dataset: Any, generators: SampleGenerators) -> bool:
    firsts = set()
    for number in range(1, _PARTNERS + 1):
        rows = [0, number * (len(dataset) - 1) // _PARTNERS]
        generators.seed(Key(0, 0, 0, 0, 0))
        seeded = generators.all.save()
        firsts.add(quick_hash(dataset.__getitems__(rows)[0]))
        if generators.find_new():
            return _draws_for_each_row(dataset, generators)
        if not (current.made or changed_states(seeded, generators.all.save())):
            return False
    return len(firsts) == 1
