"""torch's DataLoader with decode_image and v2 transforms on uint8, as torchvision advises."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torchvision import datasets, io
from torchvision.transforms import v2

from peers.job import MEAN, STD, Job
from peers.torch_pillow import geometry, load


def batches(job: Job) -> Iterator[Any]:
    to_floats = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
    transform = v2.Compose([*geometry(v2, job), *to_floats])
    decode = partial(io.decode_image, mode="RGB")
    return load(datasets.ImageFolder(job.folder, transform, loader=decode), job)
