"""loaderd.torch.DataLoader on a native dataset."""

from collections.abc import Iterator
from typing import Any

from loaderd.torch import DataLoader
from peers.job import Job
from peers.loaderd_python import make_dataset


def batches(job: Job) -> Iterator[Any]:
    data = make_dataset(job)
    with DataLoader(data, job.batch_size, job.train, num_workers=job.workers) as loader:
        while True:
            for images, _ in loader:
                yield images
