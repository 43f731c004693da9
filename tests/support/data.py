"""Datasets and pipelines that many tests share."""

from pathlib import Path

import numpy as np
from PIL import Image

import loaderd
from loaderd import ops

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "data"
MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]


def train_ops(size=224, **normalize):
    return [
        ops.RandomResizedCrop(size),
        ops.RandomHorizontalFlip(),
        ops.Normalize(MEAN, STD, **normalize),
    ]


def eval_ops(size=224, **normalize):
    return [ops.Resize(size * 8 // 7), ops.CenterCrop(size), ops.Normalize(MEAN, STD, **normalize)]


def make_photo(seed, height, width):
    """Smooth shapes under noise, from arithmetic that no library's version changes."""
    y, x, channel = np.ogrid[:height, :width, :3]
    waves = (x * (seed % 5 + channel + 1) + y * (seed % 3 + 2) + 40 * seed) % 400
    noise = ((x * 7919 + y * 104729 + channel * 31 + seed) ** 2 >> 7) % 48
    return Image.fromarray((np.abs(waves - 200) + noise).astype(np.uint8))


def write_photos(root, count, suffix="jpg"):
    for number in range(count):
        folder = root / f"class{number % 3}"
        folder.mkdir(exist_ok=True, parents=True)
        photo = make_photo(number, 90 + number * 7 % 60, 100 + number * 13 % 70)
        photo.save(folder / f"{number:04}.{suffix}", quality=90, subsampling=number % 3)
    return root


def coco_mini(shared, *arguments, **options):
    """Those of the file's images that are there."""
    images = shared / "formats/coco/coco-mini/val2017"
    file = images.parent / "annotations/instances_val2017.json"
    data = loaderd.Coco(images, file, *arguments, **options)
    return data.subset([n for n, name in enumerate(data._handle.names()) if Path(name).exists()])
