# Written by tools/stubs.py from the library's catalog.
"""The transforms of native datasets, with torchvision's names and arguments."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, SupportsFloat, SupportsIndex

from loaderd._op import Op as Op

_Step = Op | Mapping[str, Any]

class CenterCrop(Op):
    """Crops the middle, and pads a smaller image with black."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
    ) -> None: ...

class ColorJitter(Op):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    def __init__(
        self,
        brightness: SupportsFloat | Iterable[SupportsFloat] | None = None,
        contrast: SupportsFloat | Iterable[SupportsFloat] | None = None,
        saturation: SupportsFloat | Iterable[SupportsFloat] | None = None,
        hue: SupportsFloat | Iterable[SupportsFloat] | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class CutMix(Op):
    """For `batch_transform`: pastes in a box of the image before, and blends the labels."""

    def __init__(
        self,
        alpha: SupportsFloat = 1.0,
        num_classes: SupportsIndex | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class MixUp(Op):
    """For `batch_transform`: blends each image and label with the one before it."""

    def __init__(
        self,
        alpha: SupportsFloat = 1.0,
        num_classes: SupportsIndex | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class Normalize(Op):
    """Scales pixels to [0, 1], subtracts `mean` and divides by `std`."""

    def __init__(
        self,
        mean: SupportsFloat | Iterable[SupportsFloat],
        std: SupportsFloat | Iterable[SupportsFloat],
        dtype: object = "float32",
        channels_last: bool = False,
        scaling: str = "divide",
    ) -> None: ...

class Pad(Op):
    """Adds `padding` on all sides, or (horizontal, vertical), or (left, top, right, bottom)."""

    def __init__(
        self,
        padding: SupportsIndex | Iterable[SupportsIndex],
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        padding_mode: str = "constant",
    ) -> None: ...

class RandAugment(Op):
    """Applies `num_ops` random changes of shape or colour, each of the same `magnitude`."""

    def __init__(
        self,
        num_ops: SupportsIndex = 2,
        magnitude: SupportsIndex = 9,
        num_magnitude_bins: SupportsIndex = 31,
        interpolation: str | int | Enum = "nearest",
        fill: SupportsFloat | Iterable[SupportsFloat] | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomApply(Op):
    """Applies all of `transforms` with probability `p`, or else none."""

    def __init__(
        self,
        transforms: _Step | Iterable[_Step | Iterable[_Step]],
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomChoice(Op):
    """Applies one of `transforms`, each an op or a list of ops, chosen with the weights `p`."""

    def __init__(
        self,
        transforms: _Step | Iterable[_Step | Iterable[_Step]],
        p: SupportsFloat | Iterable[SupportsFloat] | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomCrop(Op):
    """Crops `size` at a random place, after any padding."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        padding: SupportsIndex | Iterable[SupportsIndex] | None = None,
        pad_if_needed: bool = False,
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        padding_mode: str = "constant",
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomErasing(Op):
    """With probability `p`, sets a random box to `value`, or to normal noise for "random"."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
        scale: SupportsFloat | Iterable[SupportsFloat] = (0.02, 0.33),
        ratio: SupportsFloat | Iterable[SupportsFloat] = (0.3, 3.3),
        value: SupportsFloat | Iterable[SupportsFloat] | str = 0,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomGrayscale(Op):
    """Turns all three channels to grey with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.1,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomHorizontalFlip(Op):
    """Swaps left and right with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomJitter(Op):
    """Adds normal noise of deviation `sigma`, and at most `clip`, to each point's coordinates."""

    def __init__(
        self,
        sigma: SupportsFloat = 0.01,
        clip: SupportsFloat | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomResizedCrop(Op):
    """Crops a random area and aspect ratio, and resizes it to `size`."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        scale: SupportsFloat | Iterable[SupportsFloat] = (0.08, 1.0),
        ratio: SupportsFloat | Iterable[SupportsFloat] = (0.75, 1.3333333333333333),
        interpolation: str | int | Enum = "bilinear",
        antialias: bool = True,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomRotate(Op):
    """Turns a point cloud about an axis, by up to `degrees` either way or by an angle in that
    range."""

    def __init__(
        self,
        degrees: SupportsFloat | Iterable[SupportsFloat] = 180,
        axis: str = "z",
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomScale(Op):
    """Multiplies a point cloud's coordinates by one factor in `scale`."""

    def __init__(
        self,
        scale: SupportsFloat | Iterable[SupportsFloat] = (0.95, 1.05),
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomShortestSize(Op):
    """Resizes the shorter side to one of `min_size`, with the longer at most `max_size`."""

    def __init__(
        self,
        min_size: SupportsIndex | Iterable[SupportsIndex],
        max_size: SupportsIndex | None = None,
        interpolation: str | int | Enum = "bilinear",
        antialias: bool = True,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomVerticalFlip(Op):
    """Swaps top and bottom with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class Resize(Op):
    """Resizes to (height, width), or the shorter side to `size` with the longer at most
    `max_size`."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex] | None,
        interpolation: str | int | Enum = "bilinear",
        max_size: SupportsIndex | None = None,
        antialias: bool = True,
    ) -> None: ...

class ResizeWithPad(Op):
    """Resizes to fit inside `size` with the same aspect ratio, and pads the rest."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        interpolation: str | int | Enum = "bilinear",
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        centering: SupportsFloat | Iterable[SupportsFloat] = (0.5, 0.5),
    ) -> None: ...

class TrivialAugmentWide(Op):
    """Applies one random change of shape or colour, of a random magnitude."""

    def __init__(
        self,
        num_magnitude_bins: SupportsIndex = 31,
        interpolation: str | int | Enum = "nearest",
        fill: SupportsFloat | Iterable[SupportsFloat] | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class Voxelize(Op):
    """Turns points into the voxels of side `size` that hold any, sorted, with their mean
    features."""

    def __init__(
        self,
        size: SupportsFloat | Iterable[SupportsFloat],
    ) -> None: ...
