"""Cuts a transform into runs of steps that the library does exactly as the transform would."""

import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import PIL.ExifTags
import PIL.Image
import torch
from torchvision import tv_tensors

from loaderd._description import to_plain
from loaderd._errors import ArgumentError, DataError
from loaderd._pillow import deferred, plugin
from loaderd._pipeline import Pipeline, has_random_op, is_file, op_names, read_file
from loaderd._pixels import allocate_array
from loaderd._torch_tensors import allocate_image, to_pixels
from loaderd.torch._settings_watch import SettingsWatch, is_known
from loaderd.torch._translate import Translation, name_of, steps_of
from loaderd.torch._translate_timm import timm_name

# Ops that only move pixels. Pillow does these by methods that a deferred image merely notes.
_NOTED = {
    "CenterCrop",
    "RandomAffine",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomPerspective",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomVerticalFlip",
    "Resize",
    "ResizeKeepRatio",
    "ScaleJitter",
}
_MOVES = _NOTED | {"CenterCropOrPad", "Pad", "RandomCropOrPad", "RandomZoomOut"}
_MODES = {1: "L", 3: "RGB"}


class Form(NamedTuple):
    """Of an image that the library can hold, which is one of bytes."""

    type: type
    channels: int


class Run(NamedTuple):
    pipeline: Pipeline
    end: int  # the number of the step after it
    result: Form


_RGB = Form(PIL.Image.Image, 3)


class Runs:
    """What a Python step gives is known only once it has run, so runs are found on the way."""

    def __init__(self, transform: Any) -> None:
        self.watch = SettingsWatch(transform)
        self.steps = list(steps_of(transform))
        self._found: dict[tuple[int, Form], Run | None] = {}
        self._ops = list(map(_ops_of, self.steps))
        self._is_noted = [
            timm_name(step) == "TrimBorder" or (bool(ops) and _NOTED.issuperset(op_names(ops)))
            for step, ops in zip(self.steps, self._ops, strict=True)
        ]
        self._own_draws_end = self._find_end_of_own_draws()
        self._needs_info = not self._ends_in_tensor()

    def _find_end_of_own_draws(self) -> int:
        """Code gives a mask its image's crop by rewinding the generator, and perhaps by another
        transform. So steps that place the image make their own draws, until one draws a colour.
        """
        end = 0
        for number, step in enumerate(self._ops):
            if has_random_op(step) and not _MOVES.issuperset(op_names(step)):
                break
            end = number + 1 if has_random_op(step) else end
        return end

    def _ends_in_tensor(self) -> bool:
        """With no step before that which could look at an image's `info`."""
        try:
            known = list(
                itertools.takewhile(
                    lambda step: name_of(step) != "Lambda" and is_known(step), self.steps
                )
            )
            return Translation(known).image_type is not PIL.Image.Image
        except ArgumentError:
            return False

    def apply(self, image: Any) -> Any:
        defers = plugin.is_usable()
        if self.takes_as_file(image):
            file = read_file(image)
            image = deferred.over_jpeg(file) if defers and not self._needs_info else None
            image = self.open(file) if image is None else image
        number = 0
        while number < len(self.steps):
            form, end = _form_of(image), number + 1
            if number < self._own_draws_end:
                if defers and form == _RGB and self._is_noted[number]:
                    image = _loaded(image, defers)
                    image = image if deferred.plan_of(image) else deferred.over_pixels(image)
            elif form is not None and (run := self.at(number, form)) is not None:
                # If it fails, its own steps say why.
                result, end = _try(run, _loaded(image, defers)), run.end
                if result is not None:
                    image, number = result, end
                    continue
            for step in self.steps[number:end]:
                image = step(image)
            number = end
        return deferred.settle(image)

    def takes_as_file(self, image: Any) -> bool:
        """A function of the user's may take something other than an image."""
        first = self.steps[0] if self.steps else None
        return is_file(image) and is_known(first) and name_of(first) != "Lambda"

    @staticmethod
    def open(file: Any) -> Any:
        picture = PIL.Image.open(io.BytesIO(read_file(file)))
        return _loaded(picture, plugin.is_usable()).convert("RGB")

    def at(self, start: int, form: Form) -> Run | None:
        if (start, form) not in self._found:
            self._found[start, form] = self._find(start, form)
        return self._found[start, form]

    def _find(self, start: int, form: Form) -> Run | None:
        best = None
        for end in range(start + 1, len(self.steps) + 1):
            try:
                translation = Translation(self.steps[start:end], *form)
                is_pil = translation.image_type is PIL.Image.Image
                pipeline = Pipeline(
                    translation.ops, channels_last=is_pil, mode=_MODES[form.channels]
                )
            except ArgumentError:
                break
            if translation.caveats or translation.is_lenient:
                break
            # Crops and flips alone cost less than the pixels' way there and back.
            if is_pil != (form.type is PIL.Image.Image) or not translation.only_copies:
                best = Run(pipeline, end, Form(translation.image_type, translation.channels or 3))
        return best

    def describe(self) -> Iterator[str]:
        for is_native, steps in itertools.groupby(self._foresee(), key=lambda each: each[0]):
            names = (getattr(step, "__name__", type(step).__name__) for _, step in steps)
            yield f"{'native' if is_native else 'Python'}: {', '.join(names)}"

    def _foresee(self) -> Iterator[tuple[bool, Any]]:
        """Each step, and whether the library makes its pixels if it is given an RGB image."""
        start, form = 0, _RGB
        while start < len(self.steps):
            run = self.at(start, form) if start >= self._own_draws_end else None
            is_native = run is not None or (start < self._own_draws_end and self._is_noted[start])
            steps = self.steps[start : run.end if run else start + 1]
            yield from ((is_native, step) for step in steps)
            start, form = start + len(steps), run.result if run else form


def _ops_of(step: Any) -> Any:
    try:
        return to_plain(Translation(step).ops)
    except ArgumentError:
        return []


def _loaded(image: Any, defers: bool) -> Any:
    if isinstance(image, PIL.Image.Image) and not deferred.plan_of(image):
        if defers:
            deferred.defer(image)
        image.load()
    return image


def _try(run: Run, image: Any) -> Any:
    is_pil = run.result.type is PIL.Image.Image
    info = image.info if is_pil else {}
    # Some steps drop it, and a later one may turn the image by it.
    if "exif" in info and image.getexif().get(PIL.ExifTags.Base.Orientation, 1) != 1:
        return None
    given = to_pixels(image) if isinstance(image, torch.Tensor) else image
    try:
        result = run.pipeline._render(given, None, allocate_array if is_pil else allocate_image)
    except DataError:
        return None
    if not is_pil:
        return result if run.result.type is torch.Tensor else result.as_subclass(run.result.type)
    picture = PIL.Image.frombytes(_MODES[run.result.channels], result.shape[1::-1], result)
    picture.info = dict(info)
    return picture


def _form_of(image: Any) -> Form | None:
    if isinstance(image, PIL.Image.Image):
        if 0 in image.size or torch.get_default_dtype() is not torch.float32:
            return None
        return (
            _RGB if image.mode == "RGB" else Form(PIL.Image.Image, 1) if image.mode == "L" else None
        )
    if type(image) not in (torch.Tensor, tv_tensors.Image) or image.dtype is not torch.uint8:
        return None
    is_plain = image.is_cpu and image.ndim == 3 and image.shape[0] in _MODES and image.numel() > 0
    return Form(type(image), image.shape[0]) if is_plain else None
