"""An SPDL pipeline whose threads each make a batch, with FFmpeg's filters for the geometry."""

import functools
import math
import random
from collections.abc import Iterator
from typing import Any

import spdl.io
import torch
from spdl.pipeline import PipelineBuilder

from peers.job import MEAN, STD, Job

SCALE = 1 / (255 * torch.tensor(STD).view(3, 1, 1))
SHIFT = (torch.tensor(MEAN) / torch.tensor(STD)).view(3, 1, 1)
torch.set_num_threads(1)


def random_crop(width: int, height: int) -> str:
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = (4 / 3) ** random.uniform(-1, 1)
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < w <= width and 0 < h <= height:
            return f"crop={w}:{h}:{random.randint(0, width - w)}:{random.randint(0, height - h)}"
    return "crop={0}:{0}".format(min(width, height))


def decode(path: str, job: Job) -> Any:
    packets = spdl.io.demux_image(path)
    if job.train:
        crop = random_crop(packets.width, packets.height)
    else:
        crop = "crop={0}:{0}".format(min(packets.width, packets.height) * job.size // job.resize)
    flip = ",hflip" if job.train and random.random() < 0.5 else ""
    filters = f"{crop},scale={job.size}:{job.size}:flags=bilinear,format=rgb24{flip}"
    return spdl.io.decode_packets(packets, filter_desc=filters)


def make_batch(samples: list[tuple[str, int]], job: Job) -> tuple[Any, Any]:
    pixels = spdl.io.to_torch(spdl.io.convert_frames([decode(path, job) for path, _ in samples]))
    images = pixels.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
    return images.mul_(SCALE).sub_(SHIFT), torch.tensor([label for _, label in samples])


def order(job: Job) -> Iterator[list[tuple[str, int]]]:
    samples = [(str(path), label) for path, label in job.samples()]
    while True:
        if job.train:
            random.shuffle(samples)
        for start in range(0, len(samples), job.batch_size):
            yield samples[start : start + job.batch_size]


def batches(job: Job) -> Iterator[Any]:
    pipeline = (
        PipelineBuilder()
        .add_source(order(job))
        .pipe(functools.partial(make_batch, job=job), concurrency=job.workers)
        .add_sink(2)
        .build(num_threads=job.workers, max_failures=0)
    )
    with pipeline.auto_stop():
        for images, _ in pipeline:
            yield images
