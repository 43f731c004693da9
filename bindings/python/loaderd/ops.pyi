# Written by tools/stubs.py from the library's catalog.
"""The transforms of native datasets, with torchvision's names and arguments."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, SupportsFloat, SupportsIndex

from loaderd._op import Op as Op

_Step = Op | Mapping[str, Any]

class AugMix(Op):
    """Mixes the image with copies that each get a chain of random changes."""

    def __init__(
        self,
        severity: SupportsIndex = 3,
        mixture_width: SupportsIndex = 3,
        chain_depth: SupportsIndex = -1,
        alpha: SupportsFloat = 1.0,
        all_ops: bool = True,
        interpolation: str | int | Enum = "bilinear",
        fill: SupportsFloat | Iterable[SupportsFloat] | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class AutoAugment(Op):
    """Applies a random pair of changes from the policy imagenet, cifar10 or svhn."""

    def __init__(
        self,
        policy: str | int | Enum = "imagenet",
        interpolation: str | int | Enum = "nearest",
        fill: SupportsFloat | Iterable[SupportsFloat] | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class CenterCrop(Op):
    """Crops the middle, and pads a smaller image with black."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
    ) -> None: ...

class CenterCropOrPad(Op):
    """As timm's: crops the middle, and pads a smaller image."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        padding_mode: str = "constant",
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

class FixedSizeCrop(Op):
    """As in torchvision's lsj preset: crops at a random place, and pads the right and the
    bottom."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        padding_mode: str = "constant",
        seed: SupportsIndex | None = None,
    ) -> None: ...

class GaussianBlur(Op):
    """Blurs with a kernel of `kernel_size` and a random `sigma`."""

    def __init__(
        self,
        kernel_size: SupportsIndex | Iterable[SupportsIndex],
        sigma: SupportsFloat | Iterable[SupportsFloat] = (0.1, 2.0),
        seed: SupportsIndex | None = None,
    ) -> None: ...

class Grayscale(Op):
    """Turns the image grey, with one channel or three."""

    def __init__(
        self,
        num_output_channels: SupportsIndex = 1,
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

class PillowBlur(Op):
    """With probability `p`, applies Pillow's GaussianBlur of a random `radius`."""

    def __init__(
        self,
        radius: SupportsFloat | Iterable[SupportsFloat] = (0.1, 2.0),
        p: SupportsFloat = 1.0,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RGB(Op):
    """Gives a grey image three channels."""

    def __init__(
        self,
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

class RandomAdjustSharpness(Op):
    """Multiplies the sharpness by a factor with probability `p`."""

    def __init__(
        self,
        sharpness_factor: SupportsFloat,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomAffine(Op):
    """Turns, shifts, scales and shears by random amounts."""

    def __init__(
        self,
        degrees: SupportsFloat | Iterable[SupportsFloat],
        translate: SupportsFloat | Iterable[SupportsFloat] | None = None,
        scale: SupportsFloat | Iterable[SupportsFloat] | None = None,
        shear: SupportsFloat | Iterable[SupportsFloat] | None = None,
        interpolation: str | int | Enum = "nearest",
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        center: SupportsFloat | Iterable[SupportsFloat] | None = None,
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

class RandomAutocontrast(Op):
    """Stretches each channel to the full range with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomChannelPermutation(Op):
    """Puts the channels in a random order."""

    def __init__(
        self,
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

class RandomCropOrPad(Op):
    """As timm's: crops or pads each side at a random place."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        padding_mode: str = "constant",
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomEqualize(Op):
    """Flattens each channel's histogram with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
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
        count: SupportsIndex | Iterable[SupportsIndex] = 1,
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

class RandomInvert(Op):
    """Inverts every level with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomIoUCrop(Op):
    """Crops a random box that overlaps an object enough, as SSD does."""

    def __init__(
        self,
        min_scale: SupportsFloat = 0.3,
        max_scale: SupportsFloat = 1.0,
        min_aspect_ratio: SupportsFloat = 0.5,
        max_aspect_ratio: SupportsFloat = 2.0,
        sampler_options: SupportsFloat | Iterable[SupportsFloat] | None = None,
        trials: SupportsIndex = 40,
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

class RandomPerspective(Op):
    """With probability `p`, moves each corner inward by a random amount."""

    def __init__(
        self,
        distortion_scale: SupportsFloat = 0.5,
        p: SupportsFloat = 0.5,
        interpolation: str | int | Enum = "bilinear",
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomPhotometricDistort(Op):
    """Changes brightness, contrast, saturation, hue and the channels' order, each with
    probability `p`."""

    def __init__(
        self,
        brightness: SupportsFloat | Iterable[SupportsFloat] = (0.875, 1.125),
        contrast: SupportsFloat | Iterable[SupportsFloat] = (0.5, 1.5),
        saturation: SupportsFloat | Iterable[SupportsFloat] = (0.5, 1.5),
        hue: SupportsFloat | Iterable[SupportsFloat] = (-0.05, 0.05),
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomPosterize(Op):
    """Keeps the highest `bits` of each level with probability `p`."""

    def __init__(
        self,
        bits: SupportsIndex,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomResize(Op):
    """Resizes the shorter side to `min_size` or more, and less than `max_size`."""

    def __init__(
        self,
        min_size: SupportsIndex,
        max_size: SupportsIndex,
        interpolation: str | int | Enum = "bilinear",
        antialias: bool = True,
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

class RandomRotation(Op):
    """Turns counter-clockwise by a random angle within `degrees`."""

    def __init__(
        self,
        degrees: SupportsFloat | Iterable[SupportsFloat],
        interpolation: str | int | Enum = "nearest",
        expand: bool = False,
        center: SupportsFloat | Iterable[SupportsFloat] | None = None,
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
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

class RandomSolarize(Op):
    """Inverts the levels from `threshold` up with probability `p`."""

    def __init__(
        self,
        threshold: SupportsFloat,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomVerticalFlip(Op):
    """Swaps top and bottom with probability `p`."""

    def __init__(
        self,
        p: SupportsFloat = 0.5,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class RandomZoomOut(Op):
    """With probability `p`, puts the image at a random place on a larger canvas."""

    def __init__(
        self,
        fill: SupportsFloat | Iterable[SupportsFloat] = 0,
        side_range: SupportsFloat | Iterable[SupportsFloat] = (1.0, 4.0),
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

class ResizeKeepRatio(Op):
    """As timm's: resizes to cover `size`, or with `longest=1` to fit inside it."""

    def __init__(
        self,
        size: SupportsIndex | Iterable[SupportsIndex],
        longest: SupportsFloat = 0.0,
        interpolation: str | int | Enum = "bilinear",
        random_scale_prob: SupportsFloat = 0.0,
        random_scale_range: SupportsFloat | Iterable[SupportsFloat] = (0.85, 1.05),
        random_scale_area: bool = False,
        random_aspect_prob: SupportsFloat = 0.0,
        random_aspect_range: SupportsFloat | Iterable[SupportsFloat] = (0.9, 1.11),
        seed: SupportsIndex | None = None,
    ) -> None: ...

class ResizeToBucket(Op):
    """Resizes to cover the one of `sizes` that has the nearest aspect ratio, and crops to it."""

    def __init__(
        self,
        sizes: Iterable[Iterable[SupportsIndex]],
        interpolation: str | int | Enum = "bilinear",
        random_crop: bool = False,
        seed: SupportsIndex | None = None,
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

class SanitizeBoundingBoxes(Op):
    """Removes the objects whose boxes have become too small."""

    def __init__(
        self,
        min_size: SupportsFloat = 1.0,
        min_area: SupportsFloat = 1.0,
    ) -> None: ...

class ScaleJitter(Op):
    """Resizes to fit `target_size`, times a random factor within `scale_range`."""

    def __init__(
        self,
        target_size: SupportsIndex | Iterable[SupportsIndex],
        scale_range: SupportsFloat | Iterable[SupportsFloat] = (0.1, 2.0),
        interpolation: str | int | Enum = "bilinear",
        antialias: bool = True,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class TimmAugMix(Op):
    """timm's AugMix, with the defaults of its string augmix."""

    def __init__(
        self,
        changes: Iterable[str] = ...,
        mixture_width: SupportsIndex = 3,
        chain_depth: SupportsIndex = -1,
        alpha: SupportsFloat = 1.0,
        blended: bool = False,
        magnitude: SupportsFloat = 3,
        magnitude_std: SupportsFloat | Iterable[SupportsFloat] | str = "uniform",
        magnitude_max: SupportsFloat = 10,
        translate_const: SupportsFloat = 100,
        translate_pct: SupportsFloat = 0.3,
        interpolation: str | int | Enum = "random",
        fill: SupportsFloat | Iterable[SupportsFloat] = 128,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class TimmMixup(Op):
    """For `batch_transform`: timm's Mixup, which mixes a batch with its reverse and smooths the
    labels."""

    def __init__(
        self,
        mixup_alpha: SupportsFloat = 1.0,
        cutmix_alpha: SupportsFloat = 0.0,
        cutmix_minmax: SupportsFloat | Iterable[SupportsFloat] | None = None,
        prob: SupportsFloat = 1.0,
        switch_prob: SupportsFloat = 0.5,
        mode: str = "batch",
        correct_lam: bool = True,
        label_smoothing: SupportsFloat = 0.1,
        num_classes: SupportsIndex | None = None,
        seed: SupportsIndex | None = None,
    ) -> None: ...

class TimmRandAugment(Op):
    """timm's RandAugment. The defaults are its rand-m9-mstd0.5-inc1."""

    def __init__(
        self,
        changes: Iterable[str] = ...,
        num_layers: SupportsIndex = 2,
        p: SupportsFloat = 0.5,
        weights: SupportsFloat | Iterable[SupportsFloat] | None = None,
        magnitude: SupportsFloat = 9,
        magnitude_std: SupportsFloat | Iterable[SupportsFloat] | str = 0.5,
        magnitude_max: SupportsFloat = 10,
        translate_const: SupportsFloat = 100,
        translate_pct: SupportsFloat = 0.45,
        interpolation: str | int | Enum = "random",
        fill: SupportsFloat | Iterable[SupportsFloat] = 128,
        seed: SupportsIndex | None = None,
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

class Views(Op):
    """Makes one image with each list of ops in `views`, from one decode."""

    def __init__(
        self,
        views: _Step | Iterable[_Step | Iterable[_Step]],
    ) -> None: ...

class Voxelize(Op):
    """Turns points into the voxels of side `size` that hold any, sorted, with their mean
    features."""

    def __init__(
        self,
        size: SupportsFloat | Iterable[SupportsFloat],
    ) -> None: ...
