"""As much of each recipe as DALI has ops for, on the CPU. It has no Mixup, and draws no masks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.auto_aug import augmentations, rand_augment

from peers.job import MEAN, STD


def to_floats(images: Any, channels: int = 3, **crop: Any) -> Any:
    mean, deviation = ([255 * each for each in values[:channels]] for values in (MEAN, STD))
    return fn.crop_mirror_normalize(
        images, dtype=types.FLOAT, output_layout="CHW", mean=mean, std=deviation, **crop
    )


def between(least: float, most: float) -> Any:
    return fn.random.uniform(range=[least, most])


def chance(probability: float) -> Any:
    return fn.random.coin_flip(probability=probability, dtype=types.BOOL)


def anywhere(side: int) -> dict[str, Any]:
    return {"crop": [side, side], "crop_pos_x": between(0, 1), "crop_pos_y": between(0, 1)}


@pipeline_def(enable_conditionals=True)
def timm(folder: Path) -> Any:
    jpegs, labels = fn.readers.file(file_root=str(folder), shuffle_after_epoch=True)
    images = fn.resize(
        fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0]), size=[224, 224]
    )
    # timm applies each of two changes half of the time.
    images = rand_augment.rand_augment(images, n=1, m=27, shape=[224, 224])
    return to_floats(images, mirror=fn.random.coin_flip()), labels


@pipeline_def(enable_conditionals=True)
def dino(folder: Path, views: list[Any]) -> Any:
    whole = fn.decoders.image(fn.readers.file(file_root=str(folder), shuffle_after_epoch=True)[0])
    results = []
    for side, scale, blurs, solarizes in views:
        view = fn.random_resized_crop(
            whole, size=side, random_area=scale, interp_type=types.INTERP_CUBIC
        )
        if chance(0.8):
            view = fn.color_twist(
                view,
                brightness=between(0.6, 1.4),
                contrast=between(0.6, 1.4),
                saturation=between(0.8, 1.2),
                hue=between(-36, 36),
            )
        if chance(0.2):
            view = fn.hsv(view, saturation=0)
        if chance(blurs):
            view = fn.gaussian_blur(view, sigma=between(0.1, 2))
        if chance(solarizes):
            view = augmentations.solarize(view, magnitude_bin=1, num_magnitude_bins=3)
        results.append(to_floats(view, mirror=fn.random.coin_flip()))
    return tuple(results)


@pipeline_def
def arrays(images: Any, batch_size_again: int) -> Any:
    random = np.random.default_rng(0)
    batch = fn.external_source(
        lambda: images[random.integers(len(images), size=batch_size_again)], layout="HWC"
    )
    side, channels = images.shape[2:]
    padded = fn.crop(batch, crop=[side + 8, side + 8], out_of_bounds_policy="pad")
    return to_floats(padded, channels, mirror=fn.random.coin_flip(), **anywhere(side))


def read_coco(images: Path, file: Path) -> tuple[Any, ...]:
    jpegs, boxes, labels = fn.readers.coco(
        file_root=str(images),
        annotations_file=str(file),
        ratio=True,
        ltrb=True,
        shuffle_after_epoch=True,
    )
    flips = fn.random.coin_flip()
    return fn.decoders.image(jpegs), flips, fn.bb_flip(boxes, horizontal=flips, ltrb=True), labels


@pipeline_def
def multiscale(images: Path, file: Path) -> Any:
    image, flips, *targets = read_coco(images, file)
    shorter = fn.random.uniform(values=list(range(480, 801, 32)))
    return to_floats(
        fn.resize(image, resize_shorter=shorter, max_size=1333), mirror=flips
    ), *targets


@pipeline_def
def lsj(images: Path, file: Path) -> Any:
    """Its boxes do not follow the crop."""
    image, flips, *targets = read_coco(images, file)
    resized = fn.resize(image, resize_longer=between(102, 2048))
    return to_floats(resized, mirror=flips, out_of_bounds_policy="pad", **anywhere(1024)), *targets


class Epoch:
    def __init__(
        self, name: str, count: int, batch_size: int, workers: int, *arguments: Any
    ) -> None:
        arguments += (batch_size,) if name == "arrays" else ()
        self._pipeline = globals()[name](
            *arguments, batch_size=batch_size, num_threads=workers, device_id=None
        )
        self._steps = count // batch_size

    def __iter__(self) -> Iterator[Any]:
        return (self._pipeline.run() for _ in range(self._steps))
