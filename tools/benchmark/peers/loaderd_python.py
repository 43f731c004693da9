"""loaderd.Loader."""

from collections.abc import Iterator
from typing import Any

import loaderd
from loaderd import ops
from peers.job import MEAN, STD, Job


def make_transform(job: Job) -> list[Any]:
    if job.train:
        geometry = [ops.RandomResizedCrop(job.size), ops.RandomHorizontalFlip()]
    else:
        geometry = [ops.Resize(job.resize), ops.CenterCrop(job.size)]
    return [*geometry, ops.Normalize(MEAN, STD)]


def make_dataset(job: Job) -> loaderd.Dataset:
    return loaderd.ImageFolder(job.folder, make_transform(job))


def load(data: loaderd.Dataset, job: Job) -> Iterator[Any]:
    with loaderd.Loader(data, job.batch_size, job.train, num_workers=job.workers) as loader:
        while True:
            for batch in loader:
                yield batch["image"]


def batches(job: Job) -> Iterator[Any]:
    return load(make_dataset(job), job)
