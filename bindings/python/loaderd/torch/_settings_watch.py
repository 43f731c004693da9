"""Notices when a script changes a transform between calls, as for progressive resizing."""

from collections.abc import Iterator
from typing import Any

import torch

from loaderd.torch._torchvision_internals import HOOKS, ImageClassification
from loaderd.torch._translate import name_of
from loaderd.torch._translate_timm import timm_name

# Where a step keeps others.
_INNER = ("transforms", "ops", "policy")


class SettingsWatch:
    def __init__(self, transform: Any) -> None:
        self._transform = transform
        self._live = list(_settings_in(transform))
        self._seen = list(map(_snapshot, self._live))
        values = (value for each in self._live if isinstance(each, dict) for value in each.values())
        self._tensors = [value for value in values if isinstance(value, torch.Tensor)]
        self._numbers = [tensor.tolist() for tensor in self._tensors]

    def is_still(self, transform: Any) -> bool:
        try:
            is_same = transform is self._transform and self._live == self._seen
        except (ValueError, RuntimeError):  # another array or tensor in the place of one
            return False
        return is_same and [tensor.tolist() for tensor in self._tensors] == self._numbers


def is_known(step: Any) -> bool:
    return bool(name_of(step) or timm_name(step)) or type(step) is ImageClassification


def _settings_in(transform: Any) -> Iterator[Any]:
    if isinstance(transform, list | tuple | torch.nn.Sequential | torch.nn.ModuleList):
        yield vars(transform) if isinstance(transform, torch.nn.Module) else transform
        for step in transform:
            yield from _settings_in(step)
    elif is_known(transform):
        yield vars(transform)
        for name in _INNER:
            yield from _settings_in(getattr(transform, name, None))


def _snapshot(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings[:]
    return {
        name: value.copy() if name in HOOKS or (type(value) in (list, dict) and value) else value
        for name, value in settings.items()
    }
