"""Trains a small CNN on any number of ranks, with no GPU, and resumes on any other number.

    torchrun --nproc-per-node=4 distributed.py PHOTOS --checkpoint run.pt --stop-after 7
    torchrun --nproc-per-node=2 distributed.py PHOTOS --checkpoint run.pt

Each step prints the indices and a checksum of its global batch. They never depend on the ranks.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torchvision import datasets
from torchvision.transforms import v2

from loaderd.torch import DataLoader

GLOBAL_BATCH = 8
EPOCHS = 2


def make_loader(photos: Path, crop: list[Any], shuffle: bool) -> DataLoader[Any]:
    transform = v2.Compose([*crop, v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    return DataLoader(
        datasets.ImageFolder(photos, transform),
        batch_size=GLOBAL_BATCH // dist.get_world_size(),
        shuffle=shuffle,
        num_workers=1,
        distributed=True,
    )


def gather(value: Any) -> list[Any]:
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def report(**line: Any) -> None:
    if dist.get_rank() == 0:
        print(json.dumps(line), flush=True)


def train(
    model: nn.Module, optimizer: torch.optim.Optimizer, loader: DataLoader[Any]
) -> Iterator[None]:
    """Yields after each step."""
    parallel = nn.parallel.DistributedDataParallel(model)
    for epoch in range(loader.epoch, EPOCHS):
        for images, labels in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(parallel(images), labels)
            loss.backward()
            optimizer.step()

            valid = loader.batch_info["valid"]
            indices = sum(gather(loader.batch_info["index"][valid].tolist()), [])
            checksum = sum(gather(int(images[valid].view(torch.int32).sum())))
            report(epoch=epoch, indices=indices, checksum=checksum, loss=loss.item())
            yield


@torch.no_grad()
def evaluate(model: nn.Module, loader: DataLoader[Any]) -> None:
    # Without shuffling nothing is padded, so each sample counts once.
    totals = torch.zeros(2, dtype=torch.int64)
    for images, labels in loader:
        totals += torch.tensor([len(labels), (model(images).argmax(1) == labels).sum()])
    dist.all_reduce(totals)
    report(evaluated=int(totals[0]), accuracy=float(totals[1] / totals[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with one folder a class")
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--stop-after", type=int, help="steps")
    arguments = parser.parse_args()

    dist.init_process_group("gloo")
    torch.manual_seed(0)
    crop = [v2.RandomResizedCrop(32), v2.RandomHorizontalFlip()]
    loader = make_loader(arguments.photos, crop, shuffle=True)
    layers = [nn.Conv2d(3, 8, 3, stride=2), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(8, len(loader.dataset.classes)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    parts = {"loader": loader, "model": model, "optimizer": optimizer}
    if arguments.checkpoint.exists():
        for name, state in torch.load(arguments.checkpoint).items():
            parts[name].load_state_dict(state)

    for steps, _ in enumerate(train(model, optimizer, loader), 1):
        if steps == arguments.stop_after:
            break
    if dist.get_rank() == 0:  # the loader's state is the same on every rank
        torch.save({name: part.state_dict() for name, part in parts.items()}, arguments.checkpoint)

    evaluate(model, make_loader(arguments.photos, [v2.Resize(36), v2.CenterCrop(32)], False))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
