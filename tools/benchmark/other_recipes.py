"""The recipes of timm, DINO, CIFAR, MNIST and COCO, as torch's users write them and as ours do."""

import functools
import importlib.util
import json
import random
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from PIL import ImageFilter, ImageOps
from torch.utils import data
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader, from_torchvision

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
Loaders = dict[str, Iterable[Any]]


def link(files: list[Path], folder: Path, count: int) -> None:
    """A few files many times over, for an epoch long enough to time."""
    if not files:
        raise SystemExit(f"found no files to time as '{folder.name}'")
    folder.mkdir()
    for number in range(count):
        file = files[number % len(files)]
        (folder / f"{number:06}{file.suffix}").symlink_to(file.resolve())


def link_photos(folder: Path, root: Path, count: int) -> None:
    link(
        [Path(path) for path, _ in torchvision.datasets.ImageFolder(folder).samples],
        root / "class",
        count,
    )


def torchs(dataset: Any, batch_size: int, workers: int, collate_fn: Any = None) -> Iterable[Any]:
    return data.DataLoader(
        dataset,
        batch_size,
        True,
        num_workers=workers,
        collate_fn=collate_fn,
        persistent_workers=True,
    )


def dalis(name: str, count: int, batch_size: int, workers: int, *arguments: Any) -> Loaders:
    if (
        importlib.util.find_spec("nvidia") is None
        or importlib.util.find_spec("nvidia.dali") is None
    ):
        return {}
    from peers import dali_recipes

    return {"DALI": dali_recipes.Epoch(name, count, batch_size, workers, *arguments)}


def timm_recipe(paths: list[Path], root: Path, count: int, workers: int) -> Loaders:
    import timm.data

    link_photos(paths[0], root, count)
    transform = timm.data.create_transform(
        224,
        True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="random",
        re_prob=0.25,
        re_mode="pixel",
    )
    dataset, mix = timm.data.ImageDataset(str(root), transform=transform), timm.data.Mixup(0.8, 1.0)
    return {
        "loaderd": DataLoader(
            from_torchvision(dataset),
            128,
            True,
            num_workers=workers,
            batch_transform=from_torchvision(mix),
        ),
        "torch": torchs(dataset, 128, workers, lambda batch: mix(*data.default_collate(batch))),
        **dalis("timm", count, 128, workers, root),
    }


# The side, the range of areas, and the chances of a blur and of solarizing.
DINO_VIEWS = [
    (224, (0.4, 1.0), 1.0, 0.0),
    (224, (0.4, 1.0), 0.1, 0.2),
    *[(96, (0.05, 0.4), 0.5, 0.0)] * 8,
]


def dino(paths: list[Path], root: Path, count: int, workers: int) -> Loaders:
    def start(source: Any, side: int, scale: tuple[float, float]) -> list[Any]:
        return [
            source.RandomResizedCrop(side, scale, interpolation=v1.InterpolationMode.BICUBIC),
            source.RandomHorizontalFlip(),
            source.RandomApply([source.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            source.RandomGrayscale(0.2),
        ]

    def blur(image: Any) -> Any:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))

    link_photos(paths[0], root, count)
    ours, theirs = [], []
    for side, scale, blurs, solarizes in DINO_VIEWS:
        ours.append(
            [*start(ops, side, scale), ops.PillowBlur(p=blurs), ops.RandomSolarize(128, solarizes)]
        )
        chances = [v1.RandomApply([blur], blurs), v1.RandomApply([ImageOps.solarize], solarizes)]
        theirs.append(
            v1.Compose([*start(v1, side, scale), *chances, v1.ToTensor(), v1.Normalize(MEAN, STD)])
        )
    native = loaderd.ImageFolder(root, [ops.Views(ours), ops.Normalize(MEAN, STD)])
    folder = torchvision.datasets.ImageFolder(root, lambda image: [view(image) for view in theirs])
    return {
        "loaderd": DataLoader(native, 64, True, num_workers=workers),
        "torch": torchs(folder, 64, workers),
        **dalis("dino", count, 64, workers, root, DINO_VIEWS),
    }


def in_memory(
    kind: Any, shape: tuple[int, ...], _: Any, __: Path, count: int, workers: int
) -> Loaders:
    """On noise, since the pixels' values change no time here."""
    images = np.random.default_rng(0).integers(256, size=(count, *shape), dtype=np.uint8)
    channels = images[0].size // (shape[0] * shape[1])
    steps = [
        v1.RandomCrop(shape[0], 4),
        v1.RandomHorizontalFlip(),
        v1.ToTensor(),
        v1.Normalize(MEAN[:channels], STD[:channels]),
    ]
    dataset = kind.__new__(kind)
    vars(dataset).update(
        data=images if channels == 3 else torch.from_numpy(images),
        targets=[0] * count,
        classes=["0"],
        transform=v1.Compose(steps),
        target_transform=None,
    )
    return {
        "loaderd": DataLoader(from_torchvision(dataset), 128, True, num_workers=workers),
        "torch": torchs(dataset, 128, workers),
        **dalis("arrays", count, 128, workers, images.reshape(count, *shape[:2], channels)),
    }


def repeat_coco(images: Path, file: Path, root: Path, count: int) -> Path:
    content = json.loads(file.read_text())
    objects = [each for each in content["annotations"] if not each["iscrowd"]]
    labelled = {each["image_id"] for each in objects}
    present = [
        each
        for each in content["images"]
        if each["id"] in labelled and (images / each["file_name"]).exists()
    ]
    content["images"], content["annotations"] = [], []
    for number in range(count):
        image = present[number % len(present)]
        content["images"].append(image | {"id": number})
        for each in objects:
            if each["image_id"] == image["id"]:
                content["annotations"].append(
                    each | {"id": len(content["annotations"]), "image_id": number}
                )
    (root / "coco.json").write_text(json.dumps(content))
    return root / "coco.json"


def coco(
    preset: str, masks: bool, paths: list[Path], root: Path, count: int, workers: int
) -> Loaders:
    """The presets of torchvision's detection reference, with v2's RandomCrop in lsj."""
    file = repeat_coco(paths[0], paths[1], root, count)
    geometry: list[Any] = [v2.RandomShortestSize(list(range(480, 801, 32)), 1333)]
    if preset == "lsj":
        fill = {tv_tensors.Mask: 0, "others": (123, 117, 104)}
        geometry = [
            v2.ScaleJitter((1024, 1024)),
            v2.RandomCrop(1024, pad_if_needed=True, fill=fill),
        ]
    floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    transform = v2.Compose(
        [
            *geometry,
            v2.RandomHorizontalFlip(),
            *floats,
            v2.SanitizeBoundingBoxes(),
            v2.ToPureTensor(),
        ]
    )
    theirs = torchvision.datasets.wrap_dataset_for_transforms_v2(
        torchvision.datasets.CocoDetection(paths[0], str(file), transforms=transform),
        target_keys=["boxes", "labels", "image_id", *(["masks"] if masks else [])],
    )
    native = loaderd.Coco(paths[0], file, from_torchvision(transform), masks)
    return {
        "loaderd": DataLoader(native, 4, True, num_workers=workers),
        "torch": torchs(theirs, 4, workers, lambda batch: tuple(zip(*batch, strict=True))),
        **({} if masks else dalis(preset, count, 4, workers, paths[0], file)),
    }


OTHER_RECIPES: dict[str, Callable[[list[Path], Path, int, int], Loaders]] = {
    "timm": timm_recipe,
    "dino": dino,
    "cifar": functools.partial(in_memory, torchvision.datasets.CIFAR10, (32, 32, 3)),
    "mnist": functools.partial(in_memory, torchvision.datasets.MNIST, (28, 28)),
    **{
        preset + ("-masks" if masks else ""): functools.partial(coco, preset, masks)
        for preset in ("multiscale", "lsj")
        for masks in (False, True)
    },
}
