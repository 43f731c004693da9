"""Turns torchvision's v1 and v2 transforms into ops."""

import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

import torch
from torchvision import transforms as v1
from torchvision.transforms import v2

from loaderd import ops
from loaderd._errors import ArgumentError

# These give the same result before and after pixels are scaled to floats.
_MOVE_PIXELS = ("RandomHorizontalFlip", "RandomVerticalFlip", "CenterCrop", "RandomCrop")
# The ops of these names take the transform's attributes of the same names.
_SAME_NAME = (
    *_MOVE_PIXELS,
    "ColorJitter",
    "Pad",
    "RandAugment",
    "RandomApply",
    "RandomChoice",
    "RandomErasing",
    "RandomGrayscale",
    "RandomResizedCrop",
    "RandomShortestSize",
    "Resize",
    "TrivialAugmentWide",
)
_PILLOW_FILTERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}


def translate(transform: Any) -> list[ops.Op]:
    translation = _Translation()
    for step in _flatten(transform):
        translation.add(step)
    translation.normalize(0, 1)
    return translation.ops


class _Translation:
    def __init__(self) -> None:
        self.ops: list[ops.Op] = []
        self._is_tensor = False
        self._is_float = False
        self._scaling: str | None = None  # of a conversion to floats that has no op yet
        self._warned = False

    def add(self, step: Any) -> None:
        name = _name_of(step)
        if name in ("PILToTensor", "ToImage"):
            self._is_tensor = True
        elif name in ("ToTensor", "ToDtype", "ConvertImageDtype"):
            self._convert(step, name)
        elif name == "Normalize":
            if self._scaling is None:
                _refuse(step, "it must follow a conversion to floats, and come only once")
            self.normalize(step.mean, step.std)
        elif name not in ("ToPureTensor", "RGB", "Identity"):
            self.ops.append(self._to_op(step))

    def normalize(self, mean: Any, std: Any) -> None:
        if self._scaling is not None:
            self.ops.append(ops.Normalize(mean, std, scaling=self._scaling))
        self._scaling = None

    def _convert(self, step: Any, name: str) -> None:
        dtype = getattr(step, "dtype", torch.float32)
        if dtype == (torch.float32 if self._is_float else torch.uint8):
            return
        if dtype != torch.float32 or not getattr(step, "scale", True):
            _refuse(step, "only a scaled conversion to float32 is known")
        if name != "ToTensor" and not self._is_tensor:
            _refuse(step, "it leaves a PIL image as it is; put ToImage() before it")
        divides = name == "ToTensor" or type(step) is v1.ConvertImageDtype
        self._scaling = "divide" if divides else "multiply"
        self._is_tensor = self._is_float = True

    def _to_op(self, step: Any) -> ops.Op:
        name = _name_of(step)
        if name not in _SAME_NAME:
            _refuse(step, f"the transforms with an op are {', '.join(sorted(_SAME_NAME))}")
        kind = getattr(ops, name)
        arguments = {
            parameter: getattr(step, parameter)
            for parameter in kind.__signature__.parameters
            if hasattr(step, parameter)
        }
        if "transforms" in arguments:
            arguments["transforms"] = [self._nested(inner) for inner in step.transforms]
        else:
            self._check_place(step, name)
        if isinstance(filter_ := arguments.get("interpolation"), int):
            arguments["interpolation"] = _PILLOW_FILTERS.get(filter_, filter_)
        if not self._is_tensor:
            arguments.pop("antialias", None)  # Pillow always does
        try:
            return kind(**arguments)  # type: ignore[no-any-return]
        except ArgumentError as error:
            _refuse(step, str(error))

    def _nested(self, inner: Any) -> ops.Op:
        steps = [self._to_op(step) for step in _flatten(inner)]
        return steps[0] if len(steps) == 1 else ops.RandomApply(steps, p=1)

    def _check_place(self, step: Any, name: str) -> None:
        pads = getattr(step, "padding", None) is not None or getattr(step, "pad_if_needed", False)
        if name == "RandomErasing":
            self.normalize(0, 1)
        elif name in _MOVE_PIXELS and not pads:
            return
        elif self._is_float:
            _refuse(step, "it works on floats here; move it before the conversion to floats")
        elif self._is_tensor and not self._warned:
            self._warned = True
            warnings.warn(
                f"{name} is given a tensor here, but loaderd gives the result that torchvision has "
                "for a PIL image, which can differ slightly",
                stacklevel=2,
            )
        elif type(step) in (v1.RandAugment, v1.TrivialAugmentWide):
            warnings.warn(
                f"loaderd's {name} follows v2's, which solarizes unlike v1's", stacklevel=2
            )


def _flatten(transform: Any) -> Iterator[Any]:
    if type(transform) in (v1.Compose, v2.Compose):
        for step in transform.transforms:
            yield from _flatten(step)
    elif type(transform) is torch.nn.Sequential:
        for step in transform:
            yield from _flatten(step)
    elif transform is not None:
        yield transform


def _name_of(step: Any) -> str | None:
    """None unless it is torchvision's own class: a subclass could do anything."""
    name = type(step).__name__
    return name if type(step) in (getattr(v1, name, None), getattr(v2, name, None)) else None


def _refuse(step: Any, reason: str) -> NoReturn:
    raise ArgumentError(f"from_torchvision cannot translate {step!r}: {reason}") from None
