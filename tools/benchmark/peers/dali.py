"""DALI's ResNet-50 pipeline on the CPU, which decodes only the random crop."""

from collections.abc import Iterator
from typing import Any

from nvidia.dali import fn, pipeline_def, types

from peers.job import MEAN, STD, Job


@pipeline_def
def make_pipeline(job: Job) -> tuple[Any, Any]:
    jpegs, labels = fn.readers.file(file_root=job.folder, shuffle_after_epoch=job.train)
    if job.train:
        images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0])
        images = fn.resize(images, size=[job.size, job.size])
    else:
        images = fn.resize_crop_mirror(
            fn.decoders.image(jpegs), resize_shorter=job.resize, crop=[job.size, job.size]
        )
    images = fn.crop_mirror_normalize(
        images,
        dtype=types.FLOAT,
        output_layout="CHW",
        mean=[255 * mean for mean in MEAN],
        std=[255 * std for std in STD],
        mirror=fn.random.coin_flip() if job.train else 0,
    )
    return images, labels


def batches(job: Job) -> Iterator[Any]:
    pipeline = make_pipeline(
        job, batch_size=job.batch_size, num_threads=job.workers, device_id=None
    )
    while True:
        yield pipeline.run()[0]
