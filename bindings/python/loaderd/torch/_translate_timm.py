"""Turns timm's transforms into ops. It does not import timm."""

import math
from collections.abc import Callable
from typing import Any

from loaderd import ops
from loaderd._description import to_plain
from loaderd._errors import ArgumentError

_RANDOM_FILTERS = (["bilinear", "bicubic"], [2, 3])
_NOISES = {"pixel": "random", "rand": "random_color"}


def timm_name(step: Any) -> str:
    """Empty unless it is timm's own class."""
    kind = type(step)
    return kind.__name__ if kind.__module__.startswith("timm.data.") else ""


def to_ops(step: Any) -> list[ops.Op]:
    if (translate := _BY_NAME.get(timm_name(step))) is None:
        raise ArgumentError(f"timm's transforms with an op are {', '.join(_BY_NAME)}")
    return [translate(step)]


def arguments_of(step: Any, kind: type[ops.Op]) -> dict[str, Any]:
    """The attributes of any transform that are named as the op's parameters."""
    return {key: getattr(step, key) for key in kind.__signature__.parameters if hasattr(step, key)}


def _filter(given: Any) -> Any:
    return "random" if to_plain(given) in _RANDOM_FILTERS else given


def _from_attributes(kind: type[ops.Op], step: Any) -> ops.Op:
    arguments = arguments_of(step, kind)
    if "interpolation" in arguments:
        arguments["interpolation"] = _filter(step.interpolation)
    return kind(**arguments)


def _settings(change: Any) -> dict[str, Any]:
    """Of an `AugmentOp`."""
    if timm_name(change) != "AugmentOp":
        raise ArgumentError(f"{change!r} is not timm's own AugmentOp")
    return {
        "p": min(change.prob, 1),
        "magnitude": change.magnitude,
        "magnitude_std": "uniform" if math.isinf(change.magnitude_std) else change.magnitude_std,
        "magnitude_max": change.magnitude_max or 10,
        "translate_const": change.hparams.get("translate_const", 0),
        "translate_pct": change.hparams.get("translate_pct", 0.45),
        "interpolation": _filter(change.kwargs["resample"]),
        "fill": change.kwargs["fillcolor"],
    }


def _shared_settings(changes: Any) -> dict[str, Any]:
    settings = list(map(_settings, changes))
    if not settings or any(each != settings[0] for each in settings):
        raise ArgumentError("its ops must have the same settings")
    return {"changes": [change.name for change in changes], **settings[0]}


def _rand_augment(step: Any) -> ops.Op:
    return ops.TimmRandAugment(
        num_layers=step.num_layers, weights=step.choice_weights, **_shared_settings(step.ops)
    )


def _one_change(change: Any) -> ops.Op:
    return ops.TimmRandAugment(num_layers=1, **_shared_settings([change]))


def _aug_mix(step: Any) -> ops.Op:
    settings = _shared_settings(step.ops)
    if settings.pop("p") != 1:
        raise ArgumentError("its ops must have a prob of 1")
    return ops.TimmAugMix(
        mixture_width=step.width,
        chain_depth=step.depth,
        alpha=step.alpha,
        blended=step.blended,
        **settings,
    )


def _erasing(step: Any) -> ops.Op:
    return ops.RandomErasing(
        step.probability,
        (step.min_area, step.max_area),
        # Rounded, since a description must not depend on the machine's `exp`.
        [round(math.exp(each), 12) for each in step.log_aspect_ratio],
        _NOISES.get(step.mode, 0),
        count=(step.min_count, step.max_count),
    )


def _mixup(step: Any) -> ops.Op:
    if getattr(step, "multi_label", False):
        raise ArgumentError("the op takes one class number a sample")
    arguments = arguments_of(step, ops.TimmMixup)
    return ops.TimmMixup(prob=step.mix_prob if step.mixup_enabled else 0, **arguments)


_BY_NAME: dict[str, Callable[[Any], ops.Op]] = {
    "AugMixAugment": _aug_mix,
    "AugmentOp": _one_change,
    "AutoAugment": lambda step: ops.RandomChoice(
        [list(map(_one_change, each)) for each in step.policy]
    ),
    "CenterCropOrPad": lambda step: _from_attributes(ops.CenterCropOrPad, step),
    "Mixup": _mixup,
    "RandAugment": _rand_augment,
    "RandomCropOrPad": lambda step: _from_attributes(ops.RandomCropOrPad, step),
    "RandomErasing": _erasing,
    "RandomResizedCropAndInterpolation": lambda step: _from_attributes(ops.RandomResizedCrop, step),
    "ResizeKeepRatio": lambda step: _from_attributes(ops.ResizeKeepRatio, step),
    "TrimBorder": lambda step: ops.Pad(-step.border_size),
}
