"""The `state_dict` and `load_state_dict` of a dataset, a sampler or an iterator."""

import copy
from typing import Any

import torch

from loaderd.torch._objects import plain


def is_stateful(value: Any) -> bool:
    """As torchdata has it. A module's state is its weights."""
    has_both = all(
        callable(getattr(type(value), n, None)) for n in ("state_dict", "load_state_dict")
    )
    return has_both and not isinstance(value, torch.nn.Module)


def save(value: Any) -> Any:
    """A copy, since the object may go on changing what it returned. None if it has no state."""
    return plain.encode(value.state_dict(), copy.deepcopy) if is_stateful(value) else None


def load(value: Any, state: Any) -> None:
    if state is not None and is_stateful(value):
        value.load_state_dict(copy.deepcopy(plain.decode(state)))
