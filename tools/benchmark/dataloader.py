"""Runs Python datasets under loaderd.torch and torch's DataLoader, in turns, with equal workers.

tools/dev run python tools/benchmark/dataloader.py IMAGE_FOLDER
"""

import argparse
import collections
import itertools
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.utils import data
from torchvision import datasets, transforms

import loaderd
from loaderd.torch import DataLoader, Pipeline, from_torchvision

BATCH = 64
PHOTOS = int(os.environ.get("PHOTOS", 2048))  # in an epoch
TRAINING = transforms.Compose(
    [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)
Loaders = dict[str, Any]


class ReadyMade(data.Dataset[Any]):
    def __init__(self, shape: tuple[int, ...], distinct: int, length: int) -> None:
        self.tensors = torch.rand(distinct, *shape)
        self.length = length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.tensors[index % len(self.tensors)], index


class OwnPhotos(data.Dataset[Any]):
    """A dataset as most people write one."""

    def __init__(self, samples: list[tuple[str, int]], transform: Any) -> None:
        self.samples, self.transform = samples, transform

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.samples[index]
        return self.transform(Image.open(path).convert("RGB")), label


class OwnPaths(OwnPhotos):
    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.samples[index]
        return self.transform(path), label


def photos(folder: str, length: int) -> data.Subset[Any]:
    """Goes round a small folder, for an epoch long enough to time."""
    files = datasets.ImageFolder(folder, TRAINING)
    return data.Subset(files, [number % len(files) for number in range(length)])


def own(folder: str, transform: Any, kind: type[OwnPhotos] = OwnPhotos) -> OwnPhotos:
    samples = itertools.cycle(datasets.ImageFolder(folder).samples)
    return kind(list(itertools.islice(samples, PHOTOS)), transform)


def by_path(folder: str, transform: Any) -> OwnPhotos:
    return own(folder, transform, OwnPaths if isinstance(transform, Pipeline) else OwnPhotos)


def on_the_hub(folder: str, transform: Any) -> Any:
    """A Hugging Face dataset that holds the files' bytes, as those from its hub do."""
    import datasets as huggingface

    paths, labels = zip(*own(folder, None).samples, strict=True)
    images = [{"bytes": Path(path).read_bytes()} for path in paths]
    rows = huggingface.Dataset.from_dict({"image": images, "label": labels})

    def prepare(batch: dict[str, Any]) -> dict[str, Any]:
        pixels = [transform(image.convert("RGB")) for image in batch["image"]]
        return {"pixel_values": pixels, "label": batch["label"]}

    return rows.cast_column("image", huggingface.Image()).with_transform(prepare)


def with_pipeline(make: Callable[[str, Any], Any], folder: str, workers: int) -> Loaders:
    ours = DataLoader(make(folder, Pipeline(TRAINING)), BATCH, True, num_workers=workers)
    return both(make(folder, TRAINING), workers) | {"loaderd": ours}


def table(shape: tuple[int, ...], length: int) -> data.TensorDataset:
    return data.TensorDataset(torch.rand(length, *shape), torch.arange(length))


def both(dataset: Any, workers: int) -> Loaders:
    kinds = {"loaderd": DataLoader, "torch": data.DataLoader}
    return {name: kind(dataset, BATCH, True, num_workers=workers) for name, kind in kinds.items()}


def resumed(workers: int, batches: int = 500) -> Loaders:
    """A Hugging Face stream, and how to make a loader that goes on after so many batches."""
    import datasets as huggingface
    from torchdata.stateful_dataloader import StatefulDataLoader

    rows = huggingface.Dataset.from_dict({"x": range(100_000)})

    def maker(kind: Any) -> Callable[[], Any]:
        def make() -> Any:
            loader = kind(rows.to_iterable_dataset(8), BATCH, num_workers=workers)
            loader.load_state_dict(state)
            return loader

        first = kind(rows.to_iterable_dataset(8), BATCH, num_workers=workers)
        collections.deque(itertools.islice(first, batches), maxlen=0)
        state = first.state_dict()
        return make

    return {"loaderd": maker(DataLoader), "torchdata": maker(StatefulDataLoader)}


def translated(folder: str, workers: int) -> Loaders:
    native = from_torchvision(photos(folder, 8192))
    return {
        "from_torchvision": DataLoader(native, BATCH, True, num_workers=workers),
        "Loader": loaderd.Loader(native, BATCH, True, num_workers=workers),
    }


def samples_per_second(loader: Any) -> float:
    """Over a whole epoch, with the start of the workers."""
    start = time.perf_counter()
    for _ in loader:
        pass
    rate = len(loader.dataset) / (time.perf_counter() - start)
    if hasattr(loader, "state_dict"):  # ends the prefetching, which would run in the other's turn
        loader._handle.pause()
    return rate


def milliseconds_to_first_batch(loader: Any) -> float:
    start = time.perf_counter()
    batches = iter(loader)
    next(batches)
    return 1000 * (time.perf_counter() - start)


def milliseconds_to_resume(make: Callable[[], Any]) -> float:
    start = time.perf_counter()
    batches = iter(make())
    next(batches)
    return 1000 * (time.perf_counter() - start)


def compare(name: str, loaders: Loaders, measure: Callable[[Any], float], rounds: int) -> None:
    turns = [[measure(loader) for loader in loaders.values()] for _ in range(rounds)]
    medians = [statistics.median(column) for column in zip(*turns, strict=True)]
    figures = ", ".join(f"{who} {value:,.0f}" for who, value in zip(loaders, medians, strict=True))
    ratio = statistics.median(ours / theirs for ours, theirs in turns)
    print(f"{name}, {measure.__name__.replace('_', ' ')}: {figures}; {ratio:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", metavar="WORK")
    arguments = parser.parse_args()
    folder, workers = arguments.folder, arguments.workers
    works: dict[str, tuple[Callable[[], Loaders], Callable[[Any], float]]] = {
        "tensors": (lambda: both(ReadyMade((3, 224, 224), 256, 8192), workers), samples_per_second),
        "rows": (lambda: both(ReadyMade((32,), 100_000, 100_000), workers), samples_per_second),
        "photos": (lambda: both(own(folder, TRAINING), workers), samples_per_second),
        "pipeline": (lambda: with_pipeline(own, folder, workers), samples_per_second),
        "paths": (lambda: with_pipeline(by_path, folder, workers), samples_per_second),
        "hub": (lambda: with_pipeline(on_the_hub, folder, workers), samples_per_second),
        "table-rows-0": (lambda: both(table((32,), 100_000), 0), samples_per_second),
        "table-tensors-0": (lambda: both(table((3, 224, 224), 1024), 0), samples_per_second),
        "rows-0": (lambda: both(ReadyMade((32,), 100_000, 100_000), 0), samples_per_second),
        "tensors-0": (lambda: both(ReadyMade((3, 224, 224), 256, 4096), 0), samples_per_second),
        "translated": (lambda: translated(folder, workers), samples_per_second),
        "start": (lambda: both(own(folder, TRAINING), workers), milliseconds_to_first_batch),
        "resume": (lambda: resumed(workers), milliseconds_to_resume),
    }
    for name in arguments.only or works:
        make, measure = works[name]
        compare(name, make(), measure, arguments.rounds)


if __name__ == "__main__":
    main()
