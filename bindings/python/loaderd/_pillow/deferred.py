"""Images whose pixels are made only when someone looks at them.

Until then `crop`, `resize`, `transform` and the flips only add steps to a plan, so that the decoder
can skip what they leave out. Any other method asks for `im`, the pixels. That makes them, and turns
the image into one of Pillow's own class for good.
"""

import abc
import io
import weakref
from typing import Any

from PIL import Image, JpegImagePlugin

from loaderd import _native
from loaderd._pillow.plan import CROP, FLIP, RESIZE, TRANSFORM, Plan, Source, Step
from loaderd._pixels import pixels_of

# A longer file has more in it than the picture.
_MAX_FILE_BYTES = 64 << 20
_MAX_RESIZED_PIXELS = 1 << 26
_FLIPS = {
    Image.Transpose.FLIP_LEFT_RIGHT: (1, 0),
    Image.Transpose.FLIP_TOP_BOTTOM: (0, 1),
    Image.Transpose.ROTATE_180: (1, 1),
}
ALL_FILTERS = {
    Image.Resampling.NEAREST: 0,
    Image.Resampling.BILINEAR: 1,
    Image.Resampling.BICUBIC: 2,
    Image.Resampling.LANCZOS: 3,
    Image.Resampling.HAMMING: 4,
    Image.Resampling.BOX: 5,
}
# Those that give the installed Pillow's pixels, in `resize` and in `transform`.
filters: dict[Any, int] = {}
transform_filters: dict[Any, int] = {}
# Within it, Pillow's nearest sampling is in fixed point.
_MAX_COORDINATE = 32_000

_set_class = vars(object)["__class__"].__set__


class _Alike(abc.ABCMeta):
    """Code looks things up by an image's type, as torchvision does for a `fill`."""

    _plain: Any

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._plain

    def __hash__(cls) -> int:
        return hash(cls._plain)


class _Deferred(Image.Image, metaclass=_Alike):
    _plain: Any = Image.Image
    _plan: Plan | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._plain

    @property
    def im(self) -> Any:
        return _make_plain(self).im

    @im.setter
    def im(self, pixels: Any) -> None:
        _drop_plan(self).im = pixels

    def load(self) -> Any:
        if _take_file(self) or _take_file(self, "L"):
            access = vars(self).get("_access", lambda: None)() or _PixelAccess(self)
            self._access = weakref.ref(access)
            return access
        return _make_plain(self).load()

    def close(self) -> None:
        _drop_plan(self).close()

    def __reduce_ex__(self, protocol: Any) -> Any:
        _take_file(self)
        return _make_plain(self).__reduce_ex__(protocol)

    def copy(self) -> Image.Image:
        plan = _take_file(self)
        return _derive(self, plan, self.size) if plan else Image.Image.copy(self)

    def convert(self, mode: str | None = None, *args: Any, **kwargs: Any) -> Image.Image:
        is_plain = mode == "RGB" and not (args or kwargs or "transparency" in self.info)
        if is_plain and (plan := _take_file(self, "L")):
            return _derive(self, plan, self.size)
        return Image.Image.convert(self, mode, *args, **kwargs)

    def crop(self, box: Any = None) -> Image.Image:
        if _are_integers(box, 4) and (plan := _may_crop(self, box) and _take_file(self)):
            return _derive(self, plan, (box[2] - box[0], box[3] - box[1]), (CROP, *box))
        return Image.Image.crop(self, box)

    def resize(self, size: Any, resample: Any = None, *args: Any, **kwargs: Any) -> Image.Image:
        chosen = Image.Resampling.BICUBIC if resample is None else resample
        is_plain = (
            isinstance(chosen, int)
            and chosen in filters
            and _is_size(size)
            and not (args or kwargs)
        )
        if is_plain and (plan := _take_file(self)):
            return _derive(self, plan, tuple(size), (RESIZE, *size, filters[chosen]))
        return Image.Image.resize(self, size, resample, *args, **kwargs)

    def transform(self, size: Any, *args: Any, **kwargs: Any) -> Image.Image:
        step = _is_size(size) and _transform_step(size, *args, **kwargs)
        if step and (plan := _take_file(self)):
            return _derive(self, plan, tuple(size), step)
        return Image.Image.transform(self, size, *args, **kwargs)

    def transpose(self, method: Any) -> Image.Image:
        if isinstance(method, int) and method in _FLIPS and (plan := _take_file(self)):
            return _derive(self, plan, self.size, (FLIP, *_FLIPS[method]))  # type: ignore[index]
        return Image.Image.transpose(self, method)

    def tobytes(self, *args: Any, **kwargs: Any) -> bytes:
        if args or kwargs or not (plan := _take_file(self)):
            return Image.Image.tobytes(self, *args, **kwargs)
        self._plan = plan = plan.carried_out()
        return bytes(plan.source.whole().data)


class _DeferredJpeg(_Deferred, JpegImagePlugin.JpegImageFile):
    _plain = JpegImagePlugin.JpegImageFile


for _kind in (_Deferred, _DeferredJpeg):
    for _name in ("__name__", "__qualname__", "__module__"):
        setattr(_kind, _name, getattr(_kind._plain, _name))


class _PixelAccess:
    """What `load` returns. Most callers drop it."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self._access: Any = None

    def __getitem__(self, place: Any) -> Any:
        return (self._access or self._open())[place]

    def __setitem__(self, place: Any, color: Any) -> None:
        (self._access or self._open())[place] = color

    def _open(self) -> Any:
        self._access = _make_plain(self._image).load()
        return self._access


def defer(image: Any) -> None:
    """Takes over a JPEG that Pillow has just opened. It leaves any other image alone."""
    if type(image) is JpegImagePlugin.JpegImageFile and image.tile:
        _set_class(image, _DeferredJpeg)


def over_pixels(image: Any) -> Any:
    """A deferred copy of an RGB image."""
    return _derive(image, Plan(Source(b"", pixels_of(image))), image.size)


def over_jpeg(file: bytes) -> Any:
    """As `open` and `convert("RGB")`, with no `info`. None unless that could not fail or warn."""
    size = _native.plain_jpeg_size(file)
    return _derive(None, Plan(Source(file)), size) if size and _is_harmless(size) else None


def settle(image: Any) -> Any:
    return _make_plain(image) if _is_deferred(image) else image


def plan_of(image: Any) -> Plan | None:
    """Present if the image is RGB, and has no pixels yet."""
    return _take_file(image)


def read_file(image: Any) -> bytes | None:
    """All of the file of an image that is not loaded yet, unless it is to be loaded otherwise."""
    if not getattr(image, "tile", None) or image.decoderconfig or image.tell() != 0:
        return None
    try:
        size = image.fp.seek(0, io.SEEK_END)
        image.fp.seek(0)
        return bytes(image.fp.read(size)) if size <= _MAX_FILE_BYTES else None
    except Exception:  # Pillow will run into it too, and report it in its own way
        return None


def _is_deferred(image: Any) -> bool:
    return type(type(image)) is _Alike


def _take_file(image: Any, mode: str = "RGB") -> Plan | None:
    """Stands for Pillow's `load`. A file that is taken cannot fail to decode later."""
    if not _is_deferred(image) or image.mode != mode:
        return None
    if image._plan is None:
        file = read_file(image)
        if not (file and _native.plain_jpeg_size(file)):
            _drop_plan(image)
            return None
        image._plan, image.tile, image.readonly = Plan(Source(file)), [], 0
        image.__exit__()  # closes the file if Pillow opened it, as loading does
    return image._plan  # type: ignore[no-any-return]


def _derive(image: Any, plan: Plan, size: tuple[int, ...], *steps: Step) -> Image.Image:
    derived: Any = Image.Image()
    derived._mode, derived._size = "RGB", size
    if image is not None and image.info:
        derived.info = {k: v.copy() if isinstance(v, list) else v for k, v in image.info.items()}
    derived._plan = Plan(plan.source, plan.steps + steps)
    _set_class(derived, _Deferred)
    return derived  # type: ignore[no-any-return]


def _drop_plan(image: Any) -> Any:
    # What `load` gave keeps the pixels that the image has now.
    if (access := vars(image).pop("_access", lambda: None)()) and access._access is None:
        access._open()
    if _is_deferred(image):
        _set_class(image, image._plain)
        vars(image).pop("_plan", None)
    return image


def _make_plain(image: Any) -> Any:
    if (plan := vars(image).get("_plan")) is not None:
        made = Image.frombytes("RGB", image.size, plan.carried_out().source.whole().data)
        is_grey = getattr(image, "layers", None) == 1
        pixels = (made.getchannel(0) if is_grey else made).im
        if "_plan" in vars(image):  # another thread may have been quicker, and have drawn on it
            Image.Image.im.fset(image, pixels)  # type: ignore[attr-defined]
    return _drop_plan(image)


def _are_integers(values: Any, count: int) -> bool:
    return type(values) in (tuple, list) and list(map(type, values)) == [int] * count


def _may_crop(image: Any, box: Any) -> bool:
    left, top, right, bottom = box
    width, height = image.size
    is_inside = 0 <= left < right <= width and 0 <= top < bottom <= height
    return is_inside and _is_harmless(image.size)


def _is_harmless(size: tuple[int, int]) -> bool:
    return Image.MAX_IMAGE_PIXELS is None or size[0] * size[1] <= Image.MAX_IMAGE_PIXELS


def _is_size(size: Any) -> bool:
    return _are_integers(size, 2) and min(size) > 0 and size[0] * size[1] <= _MAX_RESIZED_PIXELS


def _transform_step(
    size: Any,
    method: Any = None,
    data: Any = None,
    resample: Any = 0,
    *others: Any,
    fillcolor: Any = None,
    **named: Any,
) -> Step | None:
    fill = (0, 0, 0) if fillcolor is None else fillcolor
    if others or named or not (isinstance(method, int) and isinstance(resample, int)):
        return None
    if type(data) not in (tuple, list) or not {int, float}.issuperset(map(type, data)):
        return None
    is_affine = method == Image.Transform.AFFINE and len(data) == 6
    if not (
        is_affine or (method == Image.Transform.PERSPECTIVE and len(data) == 8 and any(data[6:]))
    ):
        return None
    is_near = all(abs(value) < _MAX_COORDINATE for value in data) and all(
        abs(data[at] * size[0]) + abs(data[at + 1] * size[1]) + abs(data[at + 2]) < _MAX_COORDINATE
        for at in (0, 3)
    )
    is_color = type(fill) is tuple and _are_integers(fill, 3) and 0 <= min(fill) <= max(fill) < 256
    if not (is_near and is_color and resample in transform_filters):
        return None
    return (TRANSFORM, *size, transform_filters[resample], *fill, *data)
