"""FFCV's ImageNet pipeline on the CPU. Numba allows it no more threads than cores."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders
from ffcv.fields.rgb_image import IMAGE_MODES
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from PIL import Image

from peers.job import ENDLESS_EPOCH, MEAN, STD, Job

# A JPEG must fit in one page.
PAGE_BYTES = 32 << 20


class UntouchedJpeg(RGBImageField):
    """Stores a file's own bytes, where FFCV's writer would encode the pixels again."""

    def encode(self, destination: Any, path: Path, malloc: Any) -> None:
        jpeg = np.fromfile(path, np.uint8)
        destination["mode"] = IMAGE_MODES["jpg"]
        with Image.open(path) as image:
            destination["width"], destination["height"] = image.size
        destination["data_ptr"], storage = malloc(jpeg.nbytes)
        storage[:] = jpeg


def prepare(job: Job) -> None:
    fields = {"image": UntouchedJpeg(), "label": IntField()}
    writer = DatasetWriter(str(job.converted(".beton")), fields, PAGE_BYTES, num_workers=1)
    writer.from_indexed_dataset(job.samples())


@functools.lru_cache(maxsize=1)  # each loader compiles its pipeline
def make_loader(job: Job) -> Loader:
    size = (job.size, job.size)
    if job.train:
        image = [decoders.RandomResizedCropRGBImageDecoder(size), transforms.RandomHorizontalFlip()]
    else:
        image = [decoders.CenterCropRGBImageDecoder(size, job.size / job.resize)]
    image += [
        transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
    ]
    return Loader(
        str(job.converted(".beton")),
        job.batch_size,
        job.workers,
        os_cache=True,
        order=OrderOption.RANDOM if job.train else OrderOption.SEQUENTIAL,
        indices=np.arange(ENDLESS_EPOCH) % len(job.samples()),
        pipelines={"image": image, "label": [decoders.IntDecoder(), transforms.ToTensor()]},
        custom_fields={"image": RGBImageField},
    )


def batches(job: Job) -> Iterator[Any]:
    epoch = iter(make_loader(dataclasses.replace(job, seconds=0)))
    try:
        for images, _ in epoch:
            yield images
    finally:
        epoch.close()
        epoch.join()
