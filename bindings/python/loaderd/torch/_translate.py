"""Turns torchvision's v1 and v2 transforms, and timm's, into ops."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
import PIL.Image
import torch
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from loaderd import ops
from loaderd._description import to_plain
from loaderd._errors import ArgumentError
from loaderd.torch import _translate_timm
from loaderd.torch._torchvision_internals import (
    ImageClassification,
    finds_labels_by_default,
    is_altered,
)
from loaderd.torch._translate_timm import arguments_of, timm_name

_FLIPS = ("RandomHorizontalFlip", "RandomVerticalFlip")
_HOLD_OTHERS = ("RandomApply", "RandomChoice")
_MIX_BATCHES = ("CutMix", "MixUp")
# These compute no pixel, so they treat a tensor of bytes as they do a PIL image.
_COPY_PIXELS = (
    *_FLIPS,
    "CenterCrop",
    "Pad",
    "RandomCrop",
    "RandomErasing",
    "SanitizeBoundingBoxes",
)
# The ops of these names take the transform's attributes of the same names.
_SAME_NAME = (
    *_COPY_PIXELS,
    *_HOLD_OTHERS,
    *_MIX_BATCHES,
    "AugMix",
    "AutoAugment",
    "ColorJitter",
    "GaussianBlur",
    "Grayscale",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomAutocontrast",
    "RandomChannelPermutation",
    "RandomEqualize",
    "RandomGrayscale",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomZoomOut",
    "Resize",
    "ScaleJitter",
    "TrivialAugmentWide",
)
_UNLIKE_V2 = {
    v1.AugMix: "computes on tensors",
    v1.AutoAugment: "solarizes",
    v1.RandAugment: "solarizes",
    v1.TrivialAugmentWide: "solarizes",
}
_TIMM_CONVERSIONS = {"MaybeToTensor": v1.ToTensor, "MaybePILToTensor": v1.PILToTensor}


class Translation:
    """Of a transform that is given a PIL image, or else bytes in a tensor of `image_type`.

    `channels` is None if they are not known. Raises an `ArgumentError` that names the first step
    that has no op.
    """

    def __init__(
        self, transform: Any, image_type: type = PIL.Image.Image, channels: int | None = 3
    ) -> None:
        self.ops: list[ops.Op] = []
        self.caveats: dict[str, str] = {}
        # Whether torchvision would raise an error, or give another type, where the ops do not.
        self.is_lenient = False
        self.image_type, self.channels = image_type, channels
        self.dtype = torch.uint8
        self._scaling: str | None = None  # of a conversion to floats that has no op yet
        for step in _flatten(transform):
            self._add(step)
        self._normalize(0, 1)

    @property
    def only_copies(self) -> bool:
        return all(op.description["op"] in _COPY_PIXELS for op in self.ops)

    @property
    def _is_tensor(self) -> bool:
        return self.image_type is not PIL.Image.Image

    def _add(self, step: Any) -> None:
        if conversion := _TIMM_CONVERSIONS.get(timm_name(step)):
            step = v2.ToPureTensor() if self._is_tensor else conversion()
        name = name_of(step)
        self.is_lenient |= self._is_doubtful(step, name)
        if self.image_type is tv_tensors.Image and type(step) is getattr(v1, name, None):
            self.image_type = torch.Tensor
        if name == "ToImage":
            self.image_type = tv_tensors.Image
        elif name == "PILToTensor" or (name == "ToPureTensor" and self._is_tensor):
            self.image_type = torch.Tensor
        elif name == "ToTensor":
            if self._is_tensor:
                _refuse(step, "the image is a tensor already")
            self.image_type, self.dtype, self._scaling = torch.Tensor, torch.float32, "divide"
        elif name in ("ToDtype", "ConvertImageDtype"):
            self._convert(step)
        elif name == "Normalize":
            if self._scaling is None:
                _refuse(
                    step,
                    "it must come once, after the conversion to float32 and before any "
                    "RandomErasing whose value is not 0",
                )
            if (
                self.channels == 1
                and max(np.size(to_plain(step.mean)), np.size(to_plain(step.std))) > 1
            ):
                _refuse(step, "it has several means for an image with one channel")
            self._normalize(step.mean, step.std, step)
        elif name not in ("ToPureTensor", "RGB", "ClampBoundingBoxes") and not _keeps_boxes(step):
            made = self._to_ops(step)  # which may first add a Normalize
            self.ops += made
        if name == "RGB" or (name == "Grayscale" and step.num_output_channels == 3):
            self._make_rgb(step)

    def _make_rgb(self, step: Any) -> None:
        if self.channels != 3 and all(op.description["op"] != "Normalize" for op in self.ops):
            self.ops.append(ops.RGB())
        elif self.channels == 1:
            _refuse(step, "it must come before Normalize")
        self.channels = 3

    def _is_doubtful(self, step: Any, name: str) -> bool:
        is_v1 = type(step) is getattr(v1, name, None)
        if not self._is_tensor:
            return name == "RandomErasing"
        by_type = (
            isinstance(getattr(step, "dtype", None), dict) and self.image_type not in step.dtype
        )
        mirrors = getattr(step, "padding_mode", "constant") != "constant"
        is_subclass = self.image_type is tv_tensors.Image
        return name == "PILToTensor" or by_type or mirrors or (is_v1 and is_subclass)

    def _normalize(self, mean: Any, std: Any, step: Any = None) -> None:
        if self._scaling is not None:
            arguments = {"mean": mean, "std": std, "scaling": self._scaling}
            self.ops.append(_make(ops.Normalize, arguments, step))
        self._scaling = None

    def _convert(self, step: Any) -> None:
        if not self._is_tensor:
            _refuse(step, "it needs a tensor; put ToImage() or PILToTensor() before it")
        dtype = self._for_image(step.dtype)
        if dtype in (None, self.dtype):
            return
        if self.dtype == torch.float32 and dtype in (torch.float16, torch.bfloat16):
            self._normalize(0, 1)
            if self.ops[-1].description["op"] != "Normalize":
                _refuse(step, "it must come straight after Normalize")
            self.ops[-1].description["dtype"] = to_plain(dtype)
        elif (self.dtype, dtype) == (torch.uint8, torch.float32) and getattr(step, "scale", True):
            self._scaling = "divide" if type(step) is v1.ConvertImageDtype else "multiply"
        else:
            _refuse(step, "bytes can only be scaled to float32, and that rounded to 16 bits")
        self.dtype = dtype

    def _for_image(self, argument: Any) -> Any:
        """v2 takes some arguments as a dict by the type of the input."""
        if not isinstance(argument, dict):
            return argument
        return argument.get(self.image_type, argument.get("others"))

    def _to_ops(self, step: Any) -> list[ops.Op]:
        name = name_of(step)
        if timm_name(step):
            return self._from_timm(step)
        if name == "Grayscale" and step.num_output_channels in (3, self.channels):
            self._check_place(step, name)
            return [ops.RandomGrayscale(p=1)]
        if name == "Grayscale":
            self.channels = step.num_output_channels
        if name not in _SAME_NAME:
            _refuse(
                step,
                f"the transforms with an op are {', '.join(sorted(_SAME_NAME))}, Normalize and the "
                "conversions to tensors",
            )
        kind = getattr(ops, name)
        arguments = arguments_of(step, kind)
        if name in _HOLD_OTHERS:
            inner = [self._nested(each) for each in step.transforms]
            arguments["transforms"] = inner if name == "RandomChoice" else sum(inner, [])
        elif name in _MIX_BATCHES:
            if not finds_labels_by_default(step):
                _refuse(step, "it has its own labels_getter")
        else:
            self._check_place(step, name)
            self._respell(step, arguments)
        if type(step) is v1.RandomCrop and step.pad_if_needed and step.padding is not None:
            # v1 pads twice, which a mirrored border shows.
            first = v1.Pad(arguments.pop("padding"), step.fill, step.padding_mode)
            return [*self._to_ops(first), _make(kind, arguments, step)]
        return [_make(kind, arguments, step)]

    def _nested(self, transform: Any) -> list[ops.Op]:
        channels = self.channels
        inner = [op for step in _flatten(transform) for op in self._to_ops(step)]
        widens = channels == 1 and any(
            getattr(step, "num_output_channels", 1) == 3 for step in _flatten(transform)
        )
        if widens or self.channels != channels:
            _refuse(transform, "it changes the number of channels of only some images")
        return inner

    def _from_timm(self, step: Any) -> list[ops.Op]:
        if timm_name(step) == "RandomErasing":
            if self.dtype == torch.uint8:
                _refuse(step, "it must follow the conversion to floats")
            self._normalize(0, 1)
        elif self._is_tensor:
            _refuse(step, "it must come before the conversion to a tensor")
        try:
            return _translate_timm.to_ops(step)
        except ArgumentError as error:
            _refuse(step, str(error))

    def _respell(self, step: Any, arguments: dict[str, Any]) -> None:
        """Turns the attributes that a transform keeps in a form of its own back into arguments."""
        if to_plain(arguments.get("interpolation")) == "nearest-exact":
            arguments["interpolation"] = "nearest"
        if type(step) is v2.RandomIoUCrop:
            arguments["sampler_options"] = step.options
        if "fill" in arguments:
            arguments["fill"] = self._for_image(step.fill)
        if not self._is_tensor:
            arguments.pop("antialias", None)  # Pillow always does
        if type(step) is v2.RandomCrop and step.padding is not None:
            left, right, top, bottom = step.padding
            arguments["padding"] = [left, top, right, bottom]
        if type(step) is v2.RandomErasing and step.value is None:
            arguments["value"] = "random"

    def _check_place(self, step: Any, name: str) -> None:
        if self.dtype != torch.uint8:
            if name == "RandomErasing" and not _is_black(step.value):
                self._normalize(0, 1)
            elif not self._passes_as_floats(step, name):
                _refuse(step, "it works on floats here; move it before the conversion to floats")
        elif self._is_tensor and name not in _COPY_PIXELS:
            self.caveats.setdefault(
                "tensor",
                f"{name} is given a tensor here, but loaderd gives the result that torchvision has "
                "for a PIL image, which can differ slightly",
            )
        if difference := _UNLIKE_V2.get(type(step)):
            self.caveats[name] = f"loaderd's {name} follows v2's, which {difference} unlike v1's"

    def _passes_as_floats(self, step: Any, name: str) -> bool:
        """Whether the op gives the same result on the bytes that the floats stand for."""
        pads = name in ("CenterCrop", "Pad") or (
            name == "RandomCrop" and (step.padding is not None or step.pad_if_needed)
        )
        if not pads:
            return name in _COPY_PIXELS
        # Zero is black only until the image is normalised.
        return self._scaling is not None and _is_black(self._for_image(getattr(step, "fill", 0)))


def _keeps_boxes(step: Any) -> bool:
    is_conversion = type(step) is v2.ConvertBoundingBoxFormat
    return is_conversion and str(to_plain(step.format)).upper() == "XYXY"


def _is_black(value: Any) -> bool:
    return value == 0 or (isinstance(value, list | tuple) and not any(value))


def _flatten(transform: Any) -> Iterator[Any]:
    for step in steps_of(transform):
        if type(step) is ImageClassification:  # what `weights.transforms()` returns
            yield v1.Resize(step.resize_size, step.interpolation)
            yield v1.CenterCrop(step.crop_size)
            yield v1.ToTensor()
            yield v1.Normalize(step.mean, step.std)
        else:
            yield step


def steps_of(transform: Any) -> Iterator[Any]:
    """What does the same when called one after another on a lone image."""
    if type(transform) in (v1.Compose, v2.Compose):
        for step in transform.transforms:
            yield from steps_of(step)
    elif type(transform) in (torch.nn.Sequential, list, tuple):
        for step in transform:
            yield from steps_of(step)
    elif transform is not None and type(transform) is not torch.nn.Identity:
        yield transform


def name_of(step: Any) -> str:
    """Empty unless it is torchvision's own class: a subclass could do anything."""
    name = type(step).__name__
    is_own = type(step) in (getattr(v1, name, None), getattr(v2, name, None))
    return name if is_own and not is_altered(step) else ""


def _make(kind: type[ops.Op], arguments: dict[str, Any], step: Any) -> ops.Op:
    try:
        return kind(**arguments)
    except ArgumentError as error:
        _refuse(step, str(error))


def _refuse(step: Any, reason: str) -> NoReturn:
    raise ArgumentError(f"{step!r} has no op: {reason}") from None
