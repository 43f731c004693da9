"""Ops that you call, one image at a time."""

import contextlib
import functools
import json
import os
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from loaderd import _native
from loaderd._description import to_count, to_json, to_plain
from loaderd._errors import ArgumentError, DataError
from loaderd._pixels import Allocate, Pixels, allocate_array, pixels_of

# The library's own limit for a sample's file.
_MAX_FILE_BYTES = 1 << 30


class Pipeline:
    """Turns an image into an array, or its views, as a dataset with this `transform` would.

    The image is a path, a file's bytes, an open file, a PIL image or a uint8 array of shape
    (height, width, channels). `channels_last` gives that layout when no op is `Normalize`.
    """

    def __init__(
        self,
        transform: Any = None,
        *,
        exif: bool = False,
        load_truncated: bool = False,
        channels_last: bool = False,
        mode: str = "RGB",
    ) -> None:
        options = {"exif": exif, "load_truncated": load_truncated, "channels_last": channels_last}
        self.__setstate__(to_plain({"transform": transform, "mode": mode, **options}))

    def __call__(self, image: Any, seed: int | None = None) -> Any:
        """With no `seed`, the draws follow torch's generator if torch is in use, else `random`."""
        return self._render(image, seed, allocate_array)

    def explain(self, image: Any, seed: int) -> list[dict[str, Any]]:
        """Each op's drawn parameters, for a call with this `seed`."""
        if _is_pil(image):
            image = self._from_pil(image)
        return list(json.loads(self._handle.explain(*_read(image), to_count("seed", seed))))

    def __repr__(self) -> str:
        return f"Pipeline({self.description['transform']})"

    def __getstate__(self) -> dict[str, Any]:
        return self.description

    def __setstate__(self, description: dict[str, Any]) -> None:
        self.description = description
        self._handle = _native.Pipeline(to_json(description))
        self._draws = has_random_op(description["transform"])

    def _render(self, image: Any, seed: int | None, allocate: Allocate) -> Any:
        if seed is None:
            seed = _draw_seed() if self._draws else 0
        seed = to_count("seed", seed)
        if _is_pil(image):
            result = self._render_undecoded(image, seed, allocate)
            if result is not None:
                return result
            image = self._from_pil(image)
        try:
            return self._handle.render(*_read(image), (), seed, allocate)[0]
        except DataError as error:
            if isinstance(image, str | os.PathLike):
                raise DataError(f"{os.fspath(image)}: {error}") from None
            raise

    def _render_undecoded(self, image: Any, seed: int, allocate: Allocate) -> Any:
        from loaderd._pillow import deferred

        if self.description["exif"]:
            return None
        if plan := deferred.plan_of(image):
            return plan.render(self._handle, seed, allocate)
        is_alike = image.format in ("JPEG", "PNG") and image.mode in ("RGB", "L")
        if is_alike and (file := deferred.read_file(image)):
            with contextlib.suppress(DataError):  # Pillow may yet take it
                return self._handle.render(file, None, (), seed, allocate)[0]
        return None

    def _from_pil(self, image: Any) -> Pixels:
        if self.description["exif"]:
            from PIL import ImageOps

            image = ImageOps.exif_transpose(image)
        return pixels_of(image)


def is_file(image: Any) -> bool:
    kinds = (str, os.PathLike, bytes, bytearray, memoryview)
    return isinstance(image, kinds) or hasattr(image, "read")


def _is_pil(image: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(image, pillow.Image)


def _read(image: Any) -> Pixels:
    if isinstance(image, Pixels):
        return image
    if is_file(image):
        return Pixels(read_file(image), None)
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim not in (2, 3):
        form = f" of {image.dtype} {tuple(image.shape)}" if hasattr(image, "dtype") else ""
        raise ArgumentError(
            "an image is a path, bytes, an open file, a PIL image or a uint8 NumPy array of shape "
            f"(height, width, channels), not a {type(image).__name__}{form}"
        )
    height, width, channels = (*image.shape, 1)[:3]
    return Pixels(np.ascontiguousarray(image), (height, width, channels, False))


def read_file(file: Any) -> Any:
    if isinstance(file, str | os.PathLike):
        with open(file, "rb", buffering=0) as opened:
            if (size := os.fstat(opened.fileno()).st_size) > _MAX_FILE_BYTES:
                raise DataError(f"its {size} bytes are past the limit of {_MAX_FILE_BYTES}")
            return opened.read()
    if not hasattr(file, "read"):
        return file
    # As Pillow does, so that a buffer that has just been written, or read, gives its image.
    with contextlib.suppress(AttributeError, OSError):
        file.seek(0)
    if isinstance(content := file.read(), str):
        raise ArgumentError("the file is open as text; open it with 'rb'")
    return content


def _draw_seed() -> int:
    """A loader seeds both generators from the key of the sample that it is making."""
    torch = sys.modules.get("torch")
    if torch is None:
        return random.getrandbits(63)
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_())


@functools.cache
def _random_ops() -> set[str]:
    kinds = json.loads(_native.catalog())["ops"]
    return {kind["name"] for kind in kinds if any(p["name"] == "seed" for p in kind["parameters"])}


def has_random_op(transform: Any) -> bool:
    return not _random_ops().isdisjoint(op_names(transform))


def op_names(transform: Any) -> Iterator[str]:
    """In a description, nested ones included."""
    if isinstance(transform, dict):
        yield transform["op"]
        yield from op_names(transform.get("transforms", transform.get("views")))
    for inner in transform if isinstance(transform, list) else ():
        yield from op_names(inner)
