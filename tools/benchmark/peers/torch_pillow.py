"""torch's DataLoader on Pillow images, as in torch's ImageNet example."""

from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader, RandomSampler
from torchvision import datasets, transforms

from peers.job import ENDLESS_EPOCH, MEAN, STD, Job


def geometry(source: Any, job: Job) -> list[Any]:
    if job.train:
        return [source.RandomResizedCrop(job.size), source.RandomHorizontalFlip()]
    return [source.Resize(job.resize), source.CenterCrop(job.size)]


def make_transform(job: Job) -> Any:
    to_floats = [transforms.ToTensor(), transforms.Normalize(MEAN, STD, inplace=True)]
    return transforms.Compose([*geometry(transforms, job), *to_floats])


def load(data: Any, job: Job) -> Iterator[Any]:
    if job.train:
        sampler = RandomSampler(data, num_samples=ENDLESS_EPOCH)
    else:
        sampler = (position % len(data) for position in range(ENDLESS_EPOCH))
    for images, _ in DataLoader(data, job.batch_size, sampler=sampler, num_workers=job.workers):
        yield images


def batches(job: Job) -> Iterator[Any]:
    return load(datasets.ImageFolder(job.folder, make_transform(job)), job)
