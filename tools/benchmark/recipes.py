"""Runs well-known training recipes under loaderd and torch's DataLoader, in turns.

tools/dev run python tools/benchmark/recipes.py classification IMAGE_FOLDER
tools/dev run python tools/benchmark/recipes.py segmentation IMAGES MASKS
tools/dev run python tools/benchmark/recipes.py timm|dino IMAGE_FOLDER
tools/dev run python tools/benchmark/recipes.py cifar|mnist --samples 50000
tools/dev run python tools/benchmark/recipes.py multiscale[-masks]|lsj[-masks] IMAGES JSON

If DALI is installed, it takes its turns too, with as much of a recipe as it has ops for.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
import torchvision
from other_recipes import MEAN, OTHER_RECIPES, STD, Loaders, link
from PIL import Image
from torch.utils.data import DataLoader, Dataset, default_collate
from torchvision import tv_tensors
from torchvision.transforms import v2

import loaderd
from loaderd import ops

DECODERS: dict[str, Callable[[str], Any]] = {
    "torch, Pillow": lambda path: Image.open(path).convert("RGB"),
    "torch, decode_image": lambda path: tv_tensors.Image(torchvision.io.decode_image(path, "RGB")),
}


def to_floats() -> list[Any]:
    return [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]


def classification(paths: list[Path], root: Path, count: int, workers: int) -> Loaders:
    """The recipe of ResNet-50's IMAGENET1K_V2 weights."""

    def before_normalize(source: Any) -> list[Any]:
        augment = source.TrivialAugmentWide(interpolation="bilinear")
        return [source.RandomResizedCrop(176), source.RandomHorizontalFlip(), augment]

    def mixing(source: Any) -> Any:
        return source.RandomChoice(
            [source.MixUp(alpha=0.2, num_classes=1000), source.CutMix(num_classes=1000)]
        )

    photos = [Path(path) for path, _ in torchvision.datasets.ImageFolder(paths[0]).samples]
    link(photos, root / "class", count)
    ours = [*before_normalize(ops), ops.Normalize(MEAN, STD), ops.RandomErasing(0.1)]
    theirs = v2.Compose([*before_normalize(v2), *to_floats(), v2.RandomErasing(0.1)])
    mix = mixing(v2)
    loaders: Loaders = {
        "loaderd": loaderd.Loader(
            loaderd.ImageFolder(root, ours),
            128,
            True,
            num_workers=workers,
            batch_transform=mixing(ops),
        )
    }
    for name, decode in DECODERS.items():
        loaders[name] = DataLoader(
            torchvision.datasets.ImageFolder(root, theirs, loader=decode),
            128,
            True,
            num_workers=workers,
            collate_fn=lambda batch: mix(*default_collate(batch)),
            persistent_workers=True,
        )
    return loaders


class Pairs(Dataset[Any]):
    def __init__(self, root: Path, decode: Callable[[str], Any], transform: Any) -> None:
        self.pairs = list(
            zip(*(sorted((root / f).iterdir()) for f in ["images", "masks"]), strict=True)
        )
        self.decode, self.transform = decode, transform

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Any:
        image, mask = self.pairs[index]
        image, mask = self.transform(self.decode(str(image)), tv_tensors.Mask(Image.open(mask)))
        return image, mask[0].long()


def segmentation(paths: list[Path], root: Path, count: int, workers: int) -> Loaders:
    """The recipe of the FCN and DeepLab weights."""

    def geometry(source: Any, fill: Any) -> list[Any]:
        crop = source.RandomCrop(480, pad_if_needed=True, fill=fill)
        return [
            source.RandomShortestSize(list(range(260, 1040))),
            source.RandomHorizontalFlip(),
            crop,
        ]

    masks = sorted(paths[1].glob("*.png"))
    link([paths[0] / f"{mask.stem}.jpg" for mask in masks], root / "images", count)
    link(masks, root / "masks", count)
    data = loaderd.Segmentation(
        root / "images", root / "masks", [*geometry(ops, 0), ops.Normalize(MEAN, STD)]
    )
    theirs = v2.Compose([*geometry(v2, {tv_tensors.Mask: 255, "others": 0}), *to_floats()])
    loaders: Loaders = {"loaderd": loaderd.Loader(data, 16, True, num_workers=workers)}
    for name, decode in DECODERS.items():
        loaders[name] = DataLoader(
            Pairs(root, decode, theirs), 16, True, num_workers=workers, persistent_workers=True
        )
    return loaders


def rate(loader: Iterable[Any], count: int) -> float:
    time.sleep(1.5)  # for the loader before to finish what it makes ahead
    ours: Any = loader
    if hasattr(ours, "set_epoch"):
        # Drops the batches made ahead of time, while the other loaders were being timed.
        ours.set_epoch(ours.epoch + 10)
    start = time.perf_counter()
    for _ in loader:
        pass
    return count / (time.perf_counter() - start)


def main() -> None:
    recipes = {"classification": classification, "segmentation": segmentation, **OTHER_RECIPES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=recipes)
    parser.add_argument("paths", type=Path, nargs="*")
    parser.add_argument("--samples", type=int, default=2048, help="in an epoch")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        loaders = recipes[given.recipe](given.paths, Path(root), given.samples, given.workers)
        rates: dict[str, list[float]] = {name: [] for name in loaders}
        for _ in range(given.rounds):
            for name, loader in loaders.items():
                rates[name].append(rate(loader, given.samples))
    for name, found in rates.items():
        median = statistics.median(found)
        ratio = statistics.median(rates["loaderd"]) / median
        spread = f"{min(found):.0f} to {max(found):.0f}"
        print(f"{name:20} {median:6.0f} images/s ({spread}); loaderd is {ratio:.2f}x")


if __name__ == "__main__":
    main()
