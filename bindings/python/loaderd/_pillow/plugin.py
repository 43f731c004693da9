"""Registers the deferred JPEG with Pillow, as far as it gives the installed Pillow's results."""

import functools
import io
import warnings
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin

from loaderd._pillow import deferred, switch

# Mode and chroma subsampling.
_FORMS = (("RGB", 0), ("RGB", 1), ("RGB", 2), ("L", 0))
_SIZE = (75, 53)
# Each order of the two passes, and an enlargement.
_RESIZED = ((31, 40), (70, 17), (90, 61))
_MATRICES = (
    (0.9, 0.3, -4, -0.2, 1.7, 5.5),
    (1.3, 0, -3.2, 0, 0.7, 4),
    (1, 0.1, -2, 0, 1, 3, 0.004, -0.003),
)
_BICUBIC = 2


def install() -> None:
    """From now on, JPEGs that are opened while a sample is made are deferred."""
    was_installed, switch.process.has_plugin = switch.process.has_plugin, True
    if not was_installed and _agrees_with_pillow():
        factory, accept = Image.OPEN["JPEG"]
        Image.register_open("JPEG", functools.partial(_open, factory), accept)


def is_usable() -> bool:
    return switch.is_allowed() and _agrees_with_pillow() and _methods() == _checked_methods()


def _methods() -> tuple[Any, ...]:
    """A script may patch them at any time."""
    kind = Image.Image
    return kind.convert, kind.copy, kind.crop, kind.resize, kind.transform, kind.transpose


_checked_methods = functools.cache(_methods)


def _open(factory: Any, *arguments: Any) -> Any:
    image = factory(*arguments)
    if (switch.process.is_worker or switch.thread.makes_samples) and is_usable():
        deferred.defer(image)
    return image


@functools.cache
def _agrees_with_pillow() -> bool:
    counted = switch.process.images
    try:
        with warnings.catch_warnings(action="ignore"):
            files = [_make_file(*form) for form in _FORMS]
            _choose_filters(files[0])
            return all(_agree(file, _crop_and_flip) for file in files)
    except Exception:  # a Pillow whose images are built differently
        return False
    finally:
        switch.process.images = counted


def _choose_filters(file: bytes) -> None:
    for resample, number in deferred.ALL_FILTERS.items():
        deferred.filters[resample] = number
        resizes = (functools.partial(_resize, size, resample) for size in _RESIZED)
        if not all(_agree(file, resize) for resize in resizes):
            del deferred.filters[resample]
        deferred.transform_filters[resample] = number
        transforms = (functools.partial(_transform, data, resample) for data in _MATRICES)
        if number > _BICUBIC or not all(_agree(file, transform) for transform in transforms):
            del deferred.transform_filters[resample]


def _make_file(mode: str, subsampling: int) -> bytes:
    values = np.arange(_SIZE[0] * _SIZE[1] * len(mode))
    file = io.BytesIO()
    image = Image.frombytes(mode, _SIZE, (values * values // 7 % 251).astype(np.uint8).tobytes())
    image.save(file, "JPEG", quality=90, subsampling=subsampling)
    return file.getvalue()


def _crop_and_flip(image: Image.Image) -> Image.Image:
    return image.crop((9, 7, *_SIZE)).transpose(Image.Transpose.ROTATE_180)


def _resize(size: tuple[int, int], resample: Image.Resampling, image: Image.Image) -> Image.Image:
    return image.resize(size, resample)


def _transform(
    data: tuple[float, ...], resample: Image.Resampling, image: Image.Image
) -> Image.Image:
    method = Image.Transform.AFFINE if len(data) == 6 else Image.Transform.PERSPECTIVE
    return image.transform((40, 30), method, data, resample, fillcolor=(1, 2, 3))


def _agree(file: bytes, change: Any) -> bool:
    ours, theirs = (JpegImagePlugin.JpegImageFile(io.BytesIO(file)) for _ in range(2))
    deferred.defer(ours)
    made = [change(image.convert("RGB")) for image in (ours, theirs)]
    return bool(made[0] == made[1]) and ours == theirs and type(ours) is type(theirs)
