"""Every private name of torchvision's that this package leans on."""

from typing import Any

from torchvision.transforms import v2
from torchvision.transforms._presets import ImageClassification

__all__ = ["ImageClassification"]


# Of a `torch.nn.Module`.
HOOKS = ("_forward_hooks", "_forward_pre_hooks")


def is_altered(step: Any) -> bool:
    return any(vars(step).get(name) for name in (*HOOKS, "forward"))


def finds_labels_by_default(mixing: Any) -> bool:
    return mixing._labels_getter is v2.MixUp()._labels_getter
