"""The `state_dict` and `load_state_dict` of a dataset, a sampler or an iterator."""

import contextlib
import copy
import functools
import inspect
from typing import Any

import torch

from loaderd.torch._objects import plain
from loaderd.torch._objects.quick_hash import quick_hash


def is_stateful(value: Any) -> bool:
    """As torchdata has it. A module's state is its weights."""
    methods = [getattr(type(value), name, None) for name in ("state_dict", "load_state_dict")]
    has_both = all(map(callable, methods))
    return has_both and not isinstance(value, torch.nn.Module) and _needs_no_argument(methods[0])


@functools.lru_cache
def _needs_no_argument(method: Any) -> bool:
    with contextlib.suppress(ValueError):  # an extension's may have no signature
        try:
            inspect.signature(method).bind("self")
        except TypeError:
            return False
    return True


def are_equal(state: Any, other: Any) -> bool:
    """`==` raises on a tensor inside, and knows nothing of most objects."""
    return quick_hash(state) == quick_hash(other)


def save(value: Any) -> Any:
    """A copy, since the object may go on changing what it returned. None if it has no state."""
    return plain.encode(value.state_dict(), copy.deepcopy) if is_stateful(value) else None


def load(value: Any, state: Any) -> None:
    if state is not None and is_stateful(value):
        value.load_state_dict(copy.deepcopy(plain.decode(state)))
