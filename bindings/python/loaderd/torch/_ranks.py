"""This process's place among the ranks, and how they share values with no collective.

A collective would hang a rank that alone makes a loader, or alone saves a checkpoint.
"""

import collections
import datetime
import json
import os
import pickle
import sys
import traceback
from typing import Any

import torch.distributed

from loaderd import _native
from loaderd._description import to_json
from loaderd._errors import ArgumentError
from loaderd.torch._torch_internals import process_group_store

PATIENCE = datetime.timedelta(seconds=60)
# A checkpoint that is saved on a signal or an exception must not wait long for a dead rank.
_PATIENCE_TO_COLLECT = datetime.timedelta(seconds=10)

_agreements: collections.Counter[tuple[int, int]] = collections.Counter()


def has_process_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def process_rank() -> tuple[int, int]:
    """The rank and world size, with no collective."""
    if has_process_group():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return _native.launcher_rank()


def collect_on_first_rank(name: str, value: Any) -> list[Any] | None:
    """Each rank's value, for rank 0. None if some rank is not there to give one."""
    if not has_process_group():
        return None
    store, (rank, world_size) = process_group_store(), process_rank()
    keys = [f"loaderd/{name}/{other}" for other in range(1, world_size)]
    if rank > 0:
        store.set(keys[rank - 1], pickle.dumps(value))
        return None
    try:
        store.wait(keys, _PATIENCE_TO_COLLECT)
    except RuntimeError:
        return None
    values = [value, *(pickle.loads(store.get(key)) for key in keys)]
    for key in keys:
        store.delete_key(key)
    return values


class Agreement:
    """Rank 0's value, which it leaves in the process group's store without waiting for anyone.

    The ranks find each other by where in the program they make it, and how often they have been
    there. So a loader that one rank makes for itself disturbs no other.
    """

    def __init__(self, value: Any, rank: int) -> None:
        site = _call_site()
        _agreements[site, rank] += 1
        self._key = f"loaderd/{site:x}/{_agreements[site, rank]}"
        self._value = None
        if rank == 0:
            # Several processes are rank 0 of the data under model parallelism.
            self._value = process_group_store().compare_set(self._key, "", to_json(value))

    def value(self) -> Any:
        if self._value is None:
            store = process_group_store()
            try:
                store.wait([self._key], PATIENCE)
            except RuntimeError as error:
                raise ArgumentError(
                    f"the ranks need one seed, but in {PATIENCE.seconds} s rank 0 has made no "
                    "loader at the place where this one was made; pass the same seed= on every rank"
                ) from error
            self._value = store.get(self._key)
        return json.loads(self._value)


def _call_site() -> int:
    """The calls from the script down. What lies above it depends on how it was launched."""
    calls = []
    for frame, line in traceback.walk_stack(sys._getframe()):
        calls.append((os.path.basename(frame.f_code.co_filename), line))
        if frame.f_code.co_name == "<module>":
            break
    return _native.hash(0, repr(calls).encode())
