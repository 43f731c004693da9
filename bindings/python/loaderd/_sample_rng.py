"""The generator of the sample that a Python dataset is making."""

import threading

import numpy as np

from loaderd import _native
from loaderd._errors import ArgumentError


class _Current(threading.local):
    key: _native.Key | None = None
    made: tuple[_native.Key, "np.random.Generator"] | None = None


current = _Current()


def rng() -> "np.random.Generator":
    """Inside `__getitem__`, the sample's own NumPy generator; inside `collate_fn`, the batch's."""
    key = current.key
    if key is None:
        raise ArgumentError(
            "loaderd.rng() has no sample: call it from __getitem__ or collate_fn, under a "
            "loaderd.torch.DataLoader"
        )
    if current.made is None or current.made[0] is not key:
        philox_key = np.array(key.bits("rng", 2), dtype=np.uint64)
        current.made = (key, np.random.Generator(np.random.Philox(key=philox_key)))
    return current.made[1]
