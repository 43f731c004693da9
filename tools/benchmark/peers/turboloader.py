"""TurboLoader's fused path, as in its quick start. It sizes its own thread pool."""

import itertools
import tarfile
from collections.abc import Iterator
from typing import Any

import turboloader

from peers.job import Job


def prepare(job: Job) -> None:
    with tarfile.open(job.converted(".tar"), "w", format=tarfile.USTAR_FORMAT) as archive:
        for path, _ in job.samples():
            archive.add(path, path.name)


def batches(job: Job) -> Iterator[Any]:
    with turboloader.DataLoader(
        str(job.converted(".tar")),
        job.batch_size,
        shuffle=job.train,
        transform=turboloader.ImageNetNormalize(),
        image_size=job.size,
        output_format="pytorch",
        train_aug=job.train,
    ) as loader:
        for epoch in itertools.count():
            loader.set_epoch(epoch)
            for images, _ in loader:
                yield images
