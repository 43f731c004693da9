"""Times each op beside torchvision on a Pillow image, or each format beside Pillow.

tools/dev run python tools/benchmark/ops.py ops PHOTO --side 224
tools/dev run python tools/benchmark/ops.py formats PHOTO --side 224
"""

import argparse
import functools
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageFilter
from torchvision.transforms import v2

import loaderd
from loaderd import ops

Call = Callable[[], object]
Case = tuple[str, Call, Call]
FILTERED = ["ShearX", "ShearY", "Rotate"]
# A file's name, its Pillow mode, and how it is saved.
FORMATS: list[tuple[str, str, dict[str, Any]]] = [
    *((f"{mode}.png", mode, {}) for mode in ["RGB", "RGBA", "L", "LA", "P", "1", "I;16"]),
    ("4 bits.png", "P", {"bits": 4}),
    ("lossy.webp", "RGB", {"method": 0}),
    ("lossless.webp", "RGB", {"lossless": True, "method": 0}),
    *((f"{mode}.bmp", mode, {}) for mode in ["RGB", "L", "P", "1"]),
    *((f"{mode}.ppm", mode, {}) for mode in ["RGB", "L", "1", "I;16"]),
    *((f"{mode}.tiff", mode, {}) for mode in ["RGB", "L", "CMYK", "I;16", "F"]),
    *(
        (f"{compression}.tiff", "RGB", {"compression": compression})
        for compression in ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"]
    ),
    ("group4.tiff", "1", {"compression": "group4"}),
]


def microseconds(call: Call) -> float:
    """The least of as many runs as fit in about 20 ms, and of two at least."""
    first = timeit.timeit(call, number=1)
    return min(first, *timeit.repeat(call, number=1, repeat=1 + int(0.02 / first))) * 1e6


def one_file(folder: Path, transform: Any = None) -> Any:
    return loaderd.ImageFolder(folder, transform, classes=["."])


def plain_ops(folder: Path, image: Image.Image) -> Iterator[Case]:
    side = image.width
    sizes = [side // 8, side * 4 // 5, side * 3 // 2]
    filters = ["nearest", "bilinear", "bicubic", "lanczos"]
    listed: list[tuple[str, dict[str, Any]]] = [
        *(("Resize", {"size": size, "interpolation": name}) for size in sizes for name in filters),
        ("RandomHorizontalFlip", {"p": 1}),
        ("RandomVerticalFlip", {"p": 1}),
        ("Pad", {"padding": 4}),
        ("Pad", {"padding": side // 4, "padding_mode": "reflect"}),
        ("RandomCrop", {"size": side, "padding": 4}),
        ("RandomGrayscale", {"p": 1}),
        ("RandomErasing", {"p": 1}),
        ("Grayscale", {}),
        ("GaussianBlur", {"kernel_size": 23, "sigma": 2}),
        ("RandomInvert", {"p": 1}),
        ("RandomPhotometricDistort", {"p": 1}),
        ("RandomZoomOut", {"side_range": [2, 2], "p": 1}),
        ("RandomRotation", {"degrees": [30, 30], "expand": True}),
        ("RandomAffine", {"degrees": [0, 0], "scale": [1.3, 1.3]}),
        *(("RandomPerspective", {"p": 1, "interpolation": name}) for name in filters[:3]),
        ("ColorJitter", {"hue": 0.1}),
        ("ColorJitter", {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1}),
    ]
    for name, arguments in listed:
        ours = functools.partial(one_file(folder, getattr(ops, name)(**arguments)).sample, 0)
        theirs = functools.partial(getattr(v2, name)(**arguments), image)
        yield " ".join([name, *map(str, arguments.values())]), ours, theirs
    for radius in (0.5, 2, 50):
        ours = functools.partial(one_file(folder, ops.PillowBlur(radius)).sample, 0)
        yield (
            f"PillowBlur {radius}",
            ours,
            functools.partial(image.filter, ImageFilter.GaussianBlur(radius)),
        )


def float_ops(folder: Path, image: Image.Image) -> Iterator[Case]:
    normalize = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    noise = {"p": 1, "scale": (0.2, 0.2), "value": "random"}
    ours = [ops.Normalize(**normalize), ops.RandomErasing(**noise)]
    floats = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    theirs = [floats, v2.Normalize(**normalize), v2.RandomErasing(**noise)]
    for count, name in enumerate(["Normalize", "Normalize, RandomErasing with noise"], 1):
        sample = functools.partial(one_file(folder, ours[:count]).sample, 0)
        yield name, sample, functools.partial(v2.Compose(theirs[: count + 1]), image)


def augmentations(folder: Path, image: Image.Image) -> Iterator[Case]:
    for interpolation in ["nearest", "bilinear", "bicubic"]:
        data = one_file(folder, ops.RandAugment(1, interpolation=interpolation))
        changes = [data.explain(0, epoch=epoch)["ops"][0]["ops"][0] for epoch in range(100)]
        for name, epoch in sorted({c["op"]: epoch for epoch, c in enumerate(changes)}.items()):
            if name == "Identity" or (interpolation != "nearest" and name not in FILTERED):
                continue
            theirs = functools.partial(
                v2.RandAugment()._apply_image_or_video_transform,
                *(image, name, changes[epoch]["magnitude"], interpolation, {"others": None}),
            )
            label = f"RandAugment {name} {interpolation if name in FILTERED else ''}"
            yield label, functools.partial(data.sample, 0, epoch=epoch), theirs


def time_ops(folder: Path, image: Image.Image) -> Iterator[tuple[str, float, float]]:
    """What an op adds to a sample of an uncompressed file: less than nothing if it shrinks it."""
    image.save(folder / "photo.ppm")
    bare = functools.partial(one_file(folder).sample, 0)
    for cases in [plain_ops, float_ops, augmentations]:
        for name, ours, theirs in cases(folder, image):
            yield name, microseconds(ours) - microseconds(bare), microseconds(theirs)


def in_mode(image: Image.Image, mode: str, bits: int = 8) -> Image.Image:
    if mode == "I;16":
        return Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)
    if mode == "P":
        return image.quantize(1 << bits, Image.Quantize.FASTOCTREE)
    return image.convert(mode)


def time_formats(root: Path, image: Image.Image) -> Iterator[tuple[str, float, float]]:
    """From a file to RGB pixels."""
    for name, mode, options in FORMATS:
        path = root / name / name
        path.parent.mkdir()
        in_mode(image, mode, options.get("bits", 8)).save(path, **options)
        ours = functools.partial(one_file(path.parent).sample, 0)
        theirs = functools.partial(lambda path: Image.open(path).convert("RGB"), path)
        yield name, microseconds(ours), microseconds(theirs)


def main() -> None:
    subjects = {"ops": time_ops, "formats": time_formats}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=subjects)
    parser.add_argument("photo")
    parser.add_argument("--side", type=int, default=224, help="of the square picture")
    given = parser.parse_args()
    torch.set_num_threads(1)  # as in a DataLoader's worker
    image = Image.open(given.photo).convert("RGB").resize((given.side, given.side))
    print(f"{'microseconds':45} {'loaderd':>8} {'Pillow':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, ours, theirs in subjects[given.subject](Path(folder), image):
            print(f"{name:45} {ours:8.0f} {theirs:8.0f}{'  slower' if ours > theirs else ''}")


if __name__ == "__main__":
    main()
