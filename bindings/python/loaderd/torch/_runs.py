"""Cuts a torchvision transform into runs of steps that the library does exactly as it would."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import PIL.Image
import torch
from torchvision import tv_tensors

from loaderd._errors import ArgumentError, DataError
from loaderd._pillow import deferred, plugin
from loaderd._pipeline import Pipeline, is_file, read_file
from loaderd._pixels import allocate_array
from loaderd._torch_tensors import allocate_image, to_pixels
from loaderd.torch._torchvision_internals import ImageClassification
from loaderd.torch._translate import Translation, name_of, steps_of

# They may take something other than an image.
_TAKE_ANYTHING = ("", "Lambda")


class Run(NamedTuple):
    pipeline: Pipeline
    end: int  # the number of the step after it
    result_type: type


class Runs:
    """What a Python step gives is known only once it has run, so runs are found on the way."""

    def __init__(self, transform: Any) -> None:
        self._transform = transform
        self.steps = list(steps_of(transform))
        self._found: dict[tuple[int, type], Run | None] = {}
        self._watched = [(each, _snapshot(each)) for each in _settings_in(transform)]

    def are_those_of(self, transform: Any) -> bool:
        """A script may change a step between epochs, as for progressive resizing."""
        try:
            return transform is self._transform and all(a == b for a, b in self._watched)
        except (ValueError, RuntimeError):  # another array or tensor in the place of one
            return False

    def apply(self, image: Any) -> Any:
        number = 0
        if is_file(image) and self._begins_with_an_image():
            image, number = self._open(read_file(image))
        while number < len(self.steps):
            run = self.at(number, _type_for_run(image))
            result = None if run is None else _try(run, _prepared(image))
            if run is not None and result is not None:
                image, number = result, run.end
                continue
            # If the run failed, its own steps say why.
            for step in self.steps[number : run.end if run else number + 1]:
                image, number = step(image), number + 1
        return image

    def _begins_with_an_image(self) -> bool:
        first = self.steps[0] if self.steps else None
        return type(first) is ImageClassification or name_of(first) not in _TAKE_ANYTHING

    def _open(self, file: bytes) -> tuple[Any, int]:
        run = self.at(0, PIL.Image.Image)
        if run is not None and (result := _try(run, file)) is not None:
            return result, run.end
        return _prepared(PIL.Image.open(io.BytesIO(file))).convert("RGB"), 0

    def at(self, start: int, image_type: type | None) -> Run | None:
        if image_type is None:
            return None
        if (start, image_type) not in self._found:
            self._found[start, image_type] = self._find(start, image_type)
        return self._found[start, image_type]

    def _find(self, start: int, image_type: type) -> Run | None:
        best = None
        for end in range(start + 1, len(self.steps) + 1):
            try:
                translation = Translation(self.steps[start:end], image_type)
                is_pil = translation.image_type is PIL.Image.Image
                pipeline = Pipeline(translation.ops, channels_last=is_pil)
            except ArgumentError:
                break
            if translation.caveats:
                break
            # Crops and flips alone cost less than the pixels' way there and back.
            if is_pil != (image_type is PIL.Image.Image) or not translation.only_copies:
                best = Run(pipeline, end, translation.image_type)
        return best

    def describe(self) -> Iterator[str]:
        start = 0
        image_type: type = PIL.Image.Image
        while start < len(self.steps):
            run = self.at(start, image_type)
            steps = self.steps[start : run.end if run else start + 1]
            names = (getattr(step, "__name__", type(step).__name__) for step in steps)
            yield f"{'native' if run else 'Python'}: {', '.join(names)}"
            start, image_type = start + len(steps), run.result_type if run else image_type


def _prepared(image: Any) -> Any:
    if isinstance(image, torch.Tensor):
        return to_pixels(image)
    if getattr(image, "tile", None) and plugin.is_usable():
        deferred.defer(image)
    image.load()
    return image


def _try(run: Run, image: Any) -> Any:
    is_pil = run.result_type is PIL.Image.Image
    try:
        result = run.pipeline._render(image, None, allocate_array if is_pil else allocate_image)
    except DataError:
        return None
    if not is_pil:
        return result if run.result_type is torch.Tensor else result.as_subclass(run.result_type)
    picture = PIL.Image.frombytes("RGB", (result.shape[1], result.shape[0]), result)
    picture.info = dict(getattr(image, "info", {}))
    return picture


def _type_for_run(image: Any) -> type | None:
    """None unless the library holds such an image: three channels of bytes."""
    if isinstance(image, PIL.Image.Image):
        is_plain = image.mode == "RGB" and 0 not in image.size
        return PIL.Image.Image if is_plain and torch.get_default_dtype() is torch.float32 else None
    if type(image) not in (torch.Tensor, tv_tensors.Image) or image.dtype is not torch.uint8:
        return None
    is_plain = image.is_cpu and image.ndim == 3 and image.shape[0] == 3 and image.numel() > 0
    return type(image) if is_plain else None


def _settings_in(transform: Any) -> Iterator[Any]:
    if isinstance(transform, list | tuple | torch.nn.Sequential | torch.nn.ModuleList):
        yield vars(transform) if isinstance(transform, torch.nn.Module) else transform
        for step in transform:
            yield from _settings_in(step)
    elif name_of(transform) or type(transform) is ImageClassification:
        yield vars(transform)
        yield from _settings_in(getattr(transform, "transforms", None))


def _snapshot(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings[:]
    return {k: v.copy() if type(v) in (list, dict) and v else v for k, v in settings.items()}
