"""Pixels on their way into a native pipeline, and memory for those on their way out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# Takes DLPack's type code and bits, a shape, and whether its channels are last. Gives an object
# and the address of its memory.
Allocate = Callable[[int, int, tuple[int, ...], bool], tuple[Any, int]]

BFLOAT_CODE = 4


class Pixels(NamedTuple):
    data: Any  # contiguous bytes
    # Height, width, channels, and whether those come first. None for an encoded file.
    layout: tuple[int, int, int, bool] | None


def pixels_of(picture: Any) -> Pixels:
    """Of a PIL image."""
    if picture.mode == "L":
        return Pixels(picture.tobytes(), (picture.height, picture.width, 1, False))
    picture = picture if picture.mode == "RGB" else picture.convert("RGB")
    # Pillow keeps four bytes a pixel, so this is a plain copy.
    return Pixels(picture.tobytes("raw", "RGBX"), (picture.height, picture.width, 4, False))


def allocate_array(code: int, bits: int, shape: tuple[int, ...], _: bool) -> tuple[Any, int]:
    if code == BFLOAT_CODE:
        import ml_dtypes  # slow to import, and only this type needs it

        array = np.empty(shape, ml_dtypes.bfloat16)
    else:
        array = np.empty(shape, np.uint8 if bits == 8 else f"f{bits // 8}")
    return array, array.__array_interface__["data"][0]
