"""The datasets and ops that are pinned. Add cases, but never change one: its pins would be lost.

Their files come from arithmetic, in formats whose bytes no library's version changes.
"""

import json

import numpy as np
from PIL import Image

import loaderd
from loaderd import ops
from support import containers
from support.data import MEAN, STD, make_photo, train_ops

COUNT = 12
NORMALIZE = ops.Normalize(MEAN, STD)
BUCKETS = ops.ResizeToBucket([(16, 24), (24, 16)], random_crop=True)
SQUARE = [ops.CenterCrop(24), NORMALIZE]

# A case's name begins with the name in the catalog of what it pins.
IMAGE_OPS = {
    "CenterCrop": [ops.CenterCrop((40, 60))],
    "ColorJitter": [ops.ColorJitter(0.4, 0.4, 0.4, 0.1)],
    "ColorJitter hue": [ops.ColorJitter(hue=0.5)],
    "Normalize": [NORMALIZE],
    "Normalize bfloat16": [ops.Normalize(0.5, 0.25, dtype="bfloat16", channels_last=True)],
    "Normalize float16": [ops.Normalize(MEAN, STD, dtype="float16", scaling="multiply")],
    "Pad": [ops.Pad([1, 2, -3, 4], fill=[9, 99, 199])],
    "Pad reflect": [ops.Pad(5, padding_mode="reflect")],
    "RandAugment": [ops.RandAugment()],
    "RandAugment bilinear": [ops.RandAugment(4, 15, interpolation="bilinear", fill=128)],
    "RandomApply": [ops.RandomApply([ops.RandomCrop(20), ops.RandomVerticalFlip()])],
    "RandomChoice": [ops.RandomChoice([ops.RandomCrop(20), [ops.RandomCrop(9)]], [1, 2])],
    "RandomCrop": [ops.RandomCrop(48, 2, pad_if_needed=True, padding_mode="edge")],
    "RandomCrop seed": [ops.RandomCrop(20, seed=9)],
    "RandomErasing": [ops.RandomErasing(0.8, value=[1, 2, 3])],
    "RandomErasing noise": [NORMALIZE, ops.RandomErasing(0.8, value="random")],
    "RandomGrayscale": [ops.RandomGrayscale(0.5)],
    "RandomHorizontalFlip": [ops.RandomHorizontalFlip()],
    "RandomResizedCrop": [ops.RandomResizedCrop(32)],
    "RandomResizedCrop bicubic": [ops.RandomResizedCrop((12, 30), (0.3, 1), (0.5, 2), "bicubic")],
    "RandomShortestSize": [ops.RandomShortestSize([20, 30, 70], 90)],
    "RandomVerticalFlip": [ops.RandomVerticalFlip()],
    "Resize": [ops.Resize(24, max_size=50)],
    "Resize nearest": [ops.Resize((20, 50), "nearest")],
    "ResizeWithPad": [ops.ResizeWithPad(30, fill=7, centering=(0.2, 1))],
    "TrivialAugmentWide": [ops.TrivialAugmentWide()],
    "AugMix": [ops.AugMix(8)],
    "AutoAugment": [ops.AutoAugment("cifar10")],
    "CenterCropOrPad": [ops.CenterCropOrPad(50, padding_mode="reflect")],
    "FixedSizeCrop": [ops.FixedSizeCrop(50, fill=3)],
    "GaussianBlur": [ops.GaussianBlur([5, 9])],
    "Grayscale": [ops.Grayscale(), ops.Normalize(0.5, 0.25)],
    "RGB": [ops.Grayscale(), ops.RGB(), NORMALIZE],
    "PillowBlur": [ops.PillowBlur([0.1, 4], p=0.8)],
    "RandomAdjustSharpness": [ops.RandomAdjustSharpness(2)],
    "RandomAffine": [ops.RandomAffine(20, [0.1, 0.2], [0.5, 2], [-9, 9, -5, 5], "bicubic")],
    "RandomAutocontrast": [ops.RandomAutocontrast()],
    "RandomChannelPermutation": [ops.RandomChannelPermutation()],
    "RandomCropOrPad": [ops.RandomCropOrPad(50)],
    "RandomEqualize": [ops.RandomEqualize()],
    "RandomErasing several": [
        NORMALIZE,
        ops.RandomErasing(0.8, value="random_color", count=[1, 3]),
    ],
    "RandomInvert": [ops.RandomInvert()],
    "RandomPerspective": [ops.RandomPerspective(p=0.8)],
    "RandomPhotometricDistort": [ops.RandomPhotometricDistort()],
    "RandomPosterize": [ops.RandomPosterize(2)],
    "RandomResize": [ops.RandomResize(20, 60, "lanczos")],
    "RandomResizedCrop random": [ops.RandomResizedCrop(20, interpolation="random")],
    "RandomRotation": [ops.RandomRotation(90, expand=True)],
    "RandomSolarize": [ops.RandomSolarize(100)],
    "RandomZoomOut": [ops.RandomZoomOut(side_range=[1, 2])],
    "ResizeKeepRatio": [ops.ResizeKeepRatio(40, 0.5, "hamming", 0.5, random_aspect_prob=0.5)],
    "ResizeToBucket": [BUCKETS],
    "ScaleJitter": [ops.ScaleJitter([60, 40], [0.5, 2], "box")],
    "TimmAugMix": [ops.TimmAugMix()],
    "TimmRandAugment": [ops.TimmRandAugment(num_layers=4)],
    "Views": [ops.Views([train_ops(8), train_ops(8), [ops.RandomCrop(9)]])],
}
POINT_OPS = {
    "RandomJitter": [ops.RandomJitter(0.1, clip=0.15)],
    "RandomRotate": [ops.RandomRotate(30, axis="y")],
    "RandomScale": [ops.RandomScale()],
    "Voxelize": [ops.Voxelize([1, 2, 3])],
}
BATCH_OPS = {
    "CutMix": ops.CutMix(),
    "MixUp": ops.MixUp(0.4, num_classes=5),
    "TimmMixup": ops.TimmMixup(0.8, 1, mode="elem"),
    "RandomChoice of batch ops": ops.RandomChoice([ops.MixUp(), ops.CutMix(0.5)]),
}


def _write_files(folder):
    for number in range(COUNT):
        stem = f"class{number % 3}/{number:02}"
        for kind in ("photos", "masks", "clouds"):
            (folder / kind / stem).parent.mkdir(parents=True, exist_ok=True)
        height, width = 30 + number * 37 % 90, 30 + number * 23 % 50
        make_photo(number, height, width).save(folder / f"photos/{stem}.ppm")
        y, x = np.ogrid[:height, :width]
        mask = ((x // 7 + y // 5 + number) % 6).astype(np.uint8)
        Image.fromarray(mask).save(folder / f"masks/{stem}.pgm")
        points = (np.arange((20 + number) * 4) ** 2 * 37 + number) % 101 / 16 - 3
        points.astype("<f4").tofile(folder / f"clouds/{stem}.bin")


def _shards(folder, transform):
    samples = containers.samples_of(folder / "photos")
    label_arrays = [(image, [label, 0.5, 9][: 1 + label]) for image, label in samples]
    captions = [(f"{number:06}.txt", f"café {'o' * number}".encode()) for number in range(COUNT)]
    files = {kind: encode(samples) for kind, encode in containers.ENCODERS.items()}
    files["RecordIO label arrays"] = containers.ENCODERS["RecordIO"](label_arrays)
    files["WebDataset text"] = containers.tar_bytes([*containers.tar_members(samples), *captions])
    paths = {name: containers.write(folder / name, content) for name, content in files.items()}
    return {
        **{name: getattr(loaderd, name.split()[0])(at, transform) for name, at in paths.items()},
        "TFRecord offset": loaderd.TFRecord([paths["TFRecord"]] * 2, transform, label_offset=1),
        "TFRecord unlabelled": loaderd.TFRecord(paths["TFRecord"], transform, label=None),
    }


def _segmentations(folder):
    transform = [
        ops.RandomShortestSize([20, 40]),
        ops.RandomHorizontalFlip(),
        ops.RandomCrop(32, pad_if_needed=True),
    ]
    arguments = folder / "photos", folder / "masks", transform
    split = containers.write(folder / "split", b"class2/05\nclass0/00\nclass1/10\nclass0/09\n")
    return {
        "Segmentation": loaderd.Segmentation(*arguments),
        "Segmentation remap": loaderd.Segmentation(*arguments, ignore_index=-1, remap={1: 9, 2: 0}),
        "Segmentation split": loaderd.Segmentation(*arguments, split=split),
    }


def _named_parts(folder):
    stems = sorted(path.relative_to(folder / "masks") for path in folder.glob("masks/*/*"))
    folders = {"ppm": "photos", "pgm": "masks", "bin": "clouds"}
    samples = [
        {
            key: (folder / at / stem).with_suffix(f".{key}").read_bytes()
            for key, at in folders.items()
        }
        for stem in stems
    ]
    members = [(f"{n}.{key}", part) for n, each in enumerate(samples) for key, part in each.items()]
    tar = containers.write(folder / "parts.tar", containers.tar_bytes(members))
    records = b"".join(containers.tf_frame(containers.tf_example(each)) for each in samples)
    tfrecord, crop = containers.write(folder / "parts.tfrecord", records), ops.RandomCrop(20)
    return {
        "TFRecord masks": loaderd.TFRecord(tfrecord, crop, "ppm", mask="pgm"),
        "WebDataset masks": loaderd.WebDataset(tar, crop, mask="pgm", remap=[5]),
        "WebDataset points": loaderd.WebDataset(tar, ops.RandomScale(), points="bin"),
    }


def _cocos(folder):
    paths = sorted(folder.glob("photos/*/*"))
    images = [
        {"id": 40 - 3 * n, "file_name": str(path.relative_to(folder))}
        | dict(zip(["width", "height"], Image.open(path).size, strict=True))
        for n, path in enumerate(paths)
    ]
    objects = [
        {
            "image_id": 40 - 3 * (n % 11),
            "category_id": n % 3,
            "bbox": [n / 2, 3, 12, 9 + n % 7],
            "segmentation": [[n / 2, 3, n / 2 + 12, 5.5, 15, 12 + n % 7]],
            "keypoints": [n, 5, 2, 9, n, n % 2],
        }
        for n in range(25)
    ]
    content = {
        "images": images,
        "annotations": objects,
        "categories": [{"id": n, "keypoints": ["left", "right"]} for n in range(3)],
    }
    file = containers.write(folder / "coco.json", json.dumps(content).encode())
    transforms = {
        "Coco": [ops.RandomHorizontalFlip(), ops.RandomRotation(20)],
        "RandomIoUCrop": [ops.RandomIoUCrop()],
        "SanitizeBoundingBoxes": [ops.RandomCrop(15), ops.SanitizeBoundingBoxes(4)],
    }
    return {name: loaderd.Coco(folder, file, each, True, True) for name, each in transforms.items()}


def write_cases(folder):
    """For each name, a dataset and its loader's options."""
    _write_files(folder)
    root, clouds, transform = folder / "photos", folder / "clouds", train_ops(16)
    paths = sorted(path.relative_to(root) for path in root.glob("*/*"))
    rows = "".join(f"{path},{path.parent}\n" for path in paths).encode()
    photos = loaderd.ImageFolder(root, transform)
    listed = loaderd.ImageList(paths[::2], [3, 0, 1, 1, 2, 0], SQUARE, root)
    square = loaderd.ImageFolder(root, SQUARE)
    datasets = {
        "Arrays": loaderd.Arrays(
            (np.arange(7 * 20 * 22) ** 2 % 251).astype("u1").reshape(7, 20, 22),
            range(7),
            ops.RandomCrop(20, 2),
        ),
        **_cocos(folder),
        "buckets": loaderd.buckets(loaderd.ImageFolder(root, BUCKETS, mode="L"), 3),
        "FileList": loaderd.FileList(containers.write(folder / "list", rows), transform, root),
        "ImageFolder": photos,
        "ImageFolder exif": loaderd.ImageFolder(root, transform, ["class2", "class0"], exif=True),
        "ImageList": listed,
        "PointClouds": loaderd.PointClouds(clouds),
        "Range": loaderd.Range(9),
        **_named_parts(folder),
        **_segmentations(folder),
        **_shards(folder, transform),
        "balance": loaderd.balance(photos, [1, 2, 3]),
        "balance Range": loaderd.balance(loaderd.Range(5, [0, 1, 1, 1, 2]), length=14),
        "concat": loaderd.concat([square, listed]),
        "mix": loaderd.mix([square, listed], [1, 3]),
        "mix of a balance": loaderd.mix([loaderd.balance(square), listed], [2, 1], length=15),
        "subset": photos.subset([11, 0, 4, 4, 7, -3, 2]),
        **{name: loaderd.PointClouds(clouds, each) for name, each in POINT_OPS.items()},
    }
    return {
        **{name: (data, {"batch_size": 3}) for name, data in datasets.items()},
        **{name: (loaderd.ImageFolder(root, each), {}) for name, each in IMAGE_OPS.items()},
        **{
            name: (square, {"batch_size": 3, "batch_transform": op})
            for name, op in BATCH_OPS.items()
        },
    }
