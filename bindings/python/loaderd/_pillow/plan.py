"""What a deferred image's pixels are to be: a file's, after some steps."""

import contextlib
import functools
import io
from typing import Any, NamedTuple

from PIL import JpegImagePlugin

from loaderd import _native
from loaderd._errors import DataError
from loaderd._pillow import switch
from loaderd._pixels import Allocate, Pixels, allocate_array

# The kinds of `loaderd_step`.
CROP, RESIZE, FLIP, TRANSFORM = range(4)
# Past so many views of one file, it is cheaper to decode all of it once.
_MAX_WINDOWS = 2

Step = tuple[float, ...]


@functools.cache
def _as_bytes() -> _native.Pipeline:
    return _native.Pipeline('{"channels_last": true}')


def _described(array: Any) -> Pixels:
    return Pixels(array, (array.shape[0], array.shape[1], 3, False))


class Source:
    """A plain JPEG, which several images may share, or the pixels that have been made of one."""

    __slots__ = ("_file", "_pixels", "_windows")

    def __init__(self, file: bytes, pixels: Pixels | None = None) -> None:
        self._file, self._pixels, self._windows = file, pixels, 0

    def render(
        self, pipeline: _native.Pipeline, steps: tuple[Step, ...], seed: int, allocate: Allocate
    ) -> Any:
        if self._pixels is None and self._windows < _MAX_WINDOWS:
            result = self._decode(pipeline, steps, seed, allocate)
            if result is not None:
                return result
        return pipeline.render(*self.whole(), steps, seed, allocate)[0]

    def whole(self) -> Pixels:
        if self._pixels is None:
            array = self._decode(_as_bytes(), (), 0, allocate_array)
            self._pixels = self._ask_pillow() if array is None else _described(array)
        return self._pixels

    def _decode(
        self, pipeline: _native.Pipeline, steps: tuple[Step, ...], seed: int, allocate: Allocate
    ) -> Any:
        """None if the scan is damaged, since what comes of that is for Pillow's libjpeg to say."""
        with contextlib.suppress(DataError):
            result, in_lanes = pipeline.render(self._file, None, steps, seed, allocate)
            if in_lanes:
                switch.process.images += self._windows == 0
                self._windows += 1
                return result
        return None

    def _ask_pillow(self) -> Pixels:
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(self._file))
        return Pixels(image.tobytes(), (image.height, image.width, len(image.mode), False))


class Plan(NamedTuple):
    source: Source
    steps: tuple[Step, ...] = ()

    def render(self, pipeline: _native.Pipeline, seed: int, allocate: Allocate) -> Any:
        return self.source.render(pipeline, self.steps, seed, allocate)

    def carried_out(self) -> "Plan":
        """The same pixels as RGB rows, with no step left."""
        pixels = None if self.steps else self.source.whole()
        if pixels is not None and pixels.layout is not None and pixels.layout[2] == 3:
            return self
        return Plan(Source(b"", _described(self.render(_as_bytes(), 0, allocate_array))))
