"""A GPU delivers the bytes and errors of the CPU. Each test runs on the fake device too."""

import io
import random

import numpy as np
import pytest
from PIL import Image

import loaderd
from loaderd import ops
from support.containers import ENCODERS, samples_of, tar_bytes, write
from support.data import MEAN, STD, eval_ops, make_photo, train_ops
from support.gpu import both_ways, expected, outcomes


def compare(data, decodes, batch_size=8, num_workers=0, **options):
    """Returns the statistics of the device."""
    options.update(digest=True, shuffle=True, seed=3)
    with (
        loaderd.Loader(data, batch_size, num_workers=0, **options) as cpu,
        loaderd.Loader(
            data,
            batch_size,
            num_workers=num_workers,
            device="cuda",
            device_decode=decodes,
            **options,
        ) as gpu,
    ):
        assert outcomes(gpu) == outcomes(cpu)
        assert gpu.digest == cpu.digest
        assert gpu.stats()["replaced"] == cpu.stats()["replaced"]
        return gpu.stats()["device"]


@both_ways
@pytest.mark.parametrize("pipeline", [train_ops, eval_ops])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_every_type_and_layout(gpu, photos, decodes, pipeline, channels_last, dtype):
    data = loaderd.ImageFolder(photos, pipeline(35, dtype=dtype, channels_last=channels_last))
    assert compare(data, decodes)["decoded"] == (len(data) if decodes else 0)


@both_ways
def test_bytes_with_no_normalize(gpu, photos, decodes):
    compare(loaderd.ImageFolder(photos, ops.CenterCrop(50)), decodes, num_workers=2)


def test_images_cross_as_bytes(gpu, photos):
    data = loaderd.ImageFolder(photos, train_ops(224))
    pixel_bytes = len(data) * 3 * 224 * 224
    assert pixel_bytes < compare(data, decodes=False)["uploaded_bytes"] < 1.05 * pixel_bytes


def every_format(gpu):
    """The fake device is slow, and other tests give it each type."""
    types = ["float32"] if gpu else ["float32", "float16", "bfloat16"]
    layouts = [False] if gpu else [False, True]
    return [{"dtype": dtype, "channels_last": last} for dtype in types for last in layouts]


@pytest.mark.parametrize("pipeline", [train_ops, eval_ops])
def test_real_photos(gpu, imagenet, pipeline):
    for form in every_format(gpu):
        data = loaderd.ImageFolder(imagenet, pipeline(**form))
        device = compare(data, decodes=True, batch_size=32, num_workers=2)
        assert device["decoded"] > 0.9 * len(data)
        assert device["declined"] == 0


@pytest.mark.parametrize("pipeline", [train_ops, eval_ops])
@pytest.mark.parametrize("exif", [False, True])
def test_other_peoples_files(gpu, shared, pipeline, exif):
    for form in every_format(gpu):
        data = loaderd.ImageFolder(shared / "formats", pipeline(56, **form), exif=exif)
        assert 0 < compare(data, decodes=True, batch_size=1)["decoded"] < len(data)


@pytest.mark.parametrize(
    "transform",
    [
        [ops.RandomResizedCrop(32), ops.RandomApply([ops.ColorJitter(0.4, 0.4)])],
        [ops.RandomHorizontalFlip(), ops.RandomResizedCrop(32, interpolation="bicubic")],
        [ops.RandomCrop(120, pad_if_needed=True), ops.RandomVerticalFlip()],
        [*train_ops(32, dtype="float16", channels_last=True), ops.RandomErasing(value="random")],
    ],
    ids=["color", "flip first", "padding", "erasing"],
)
def test_samples_that_the_kernels_do_not_take_are_merged_in(gpu, photos, transform):
    data = loaderd.ImageFolder(photos, transform)
    assert 0 < compare(data, decodes=True)["decoded"] < len(data)


def test_batch_ops_and_free_shapes_are_finished_on_the_cpu(gpu, photos):
    data = loaderd.ImageFolder(photos, train_ops(32))
    mixed = compare(data, decodes=True, num_workers=2, batch_transform=ops.CutMix())
    free = loaderd.ImageFolder(photos, ops.Normalize(MEAN, STD))
    assert mixed["decoded"] == compare(free, decodes=True, batch_size=1)["decoded"] == 0
    compare(free, decodes=True, batch_size=2)


def test_a_batch_past_the_scratch_limit_is_decoded_in_groups(gpu, tmp_path):
    (tmp_path / "a").mkdir()
    photo = make_photo(0, 300, 300).convert("L").resize((5600, 5600), Image.Resampling.NEAREST)
    photo.save(tmp_path / "a" / "0.jpg", quality=20)
    for number in range(1, 4):
        (tmp_path / "a" / f"{number}.jpg").symlink_to("0.jpg")
    transform = ops.RandomResizedCrop(64, scale=(0.95, 1), ratio=(1, 1), interpolation="nearest")
    device = compare(loaderd.ImageFolder(tmp_path, transform), decodes=True)
    assert device["decoded"] == 4
    assert 400 << 20 < device["buffer_bytes"] < 520 << 20


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    root, choices = tmp_path_factory.mktemp("damaged"), random.Random(0)
    for number in range(90):
        buffer = io.BytesIO()
        make_photo(number, 60, 70).save(
            buffer, "jpeg", subsampling=number % 3, restart_marker_rows=number % 2
        )
        file = bytearray(buffer.getvalue())
        at = choices.randrange(700, len(file) - 130)
        if number % 15 == 0:
            del file[at:]
        elif number % 15 < 9:
            del file[at : at + 120]
        elif number % 15 < 12:
            file[at] ^= 16
        write(root / "a" / f"{number}.jpg", file)
    return root


@pytest.mark.parametrize("num_workers", [0, 2])
@pytest.mark.parametrize("on_error", ["raise", "replace"])
def test_damaged_files(gpu, damaged, num_workers, on_error):
    data = loaderd.ImageFolder(damaged, eval_ops(28))
    device = compare(data, True, 4, num_workers, on_error=on_error, max_error_rate=1)
    assert min(device["declined"], device["decoded"]) > 5
    assert any(isinstance(outcome, str) for outcome in expected(data, 4))


def test_a_declined_sample_in_a_batch_that_is_collated(gpu, damaged, tmp_path):
    members = []
    for number, (image, _) in enumerate(samples_of(damaged)):
        members += [(f"{number}.jpg", image), (f"{number}.txt", b"word " * number)]
    data = loaderd.WebDataset(write(tmp_path / "a.tar", tar_bytes(members)), eval_ops(28))
    assert compare(data, decodes=True, batch_size=4, num_workers=2)["declined"] > 5


@both_ways
@pytest.mark.parametrize("kind", [*ENCODERS, "FileList"])
def test_containers(gpu, photos, tmp_path, decodes, kind):
    if kind == "FileList":
        content = "".join(f"{path} 1\n" for path in sorted(photos.glob("*/*"))).encode()
    else:
        content = ENCODERS[kind](samples_of(photos))
    data = getattr(loaderd, kind)(write(tmp_path / "data.txt", content), train_ops(32))
    assert compare(data, decodes)["decoded"] == (len(data) if decodes else 0)


@both_ways
def test_mixtures_keep_each_parts_own_normalize(gpu, photos, decodes):
    other = loaderd.ImageFolder(photos, [ops.Resize((32, 32)), ops.Normalize(0.5, 0.25)])
    data = loaderd.mix([loaderd.ImageFolder(photos, train_ops(32)), loaderd.balance(other)], [1, 2])
    assert compare(data, decodes, num_workers=2)["decoded"] == (len(data) if decodes else 0)


@both_ways
def test_segmentation(gpu, photos, tmp_path, decodes):
    for number, path in enumerate(sorted(photos.glob("*/*"))):
        write(tmp_path / "images" / path.name, path.read_bytes())
        with Image.open(path) as photo:
            mask = np.random.default_rng(number).integers(0, 21, photo.size[::-1], np.uint8)
        (tmp_path / "masks").mkdir(exist_ok=True)
        Image.fromarray(mask).save(tmp_path / "masks" / f"{path.stem}.png")
    data = loaderd.Segmentation(tmp_path / "images", tmp_path / "masks", train_ops(40))
    assert compare(data, decodes, num_workers=2)["decoded"] == (len(data) if decodes else 0)


def test_point_clouds_in_slots_that_grow(gpu, tmp_path):
    for number in range(12):
        points = np.random.default_rng(number).normal(0, 2, (10 + 40 * number**3, 4))
        np.save(tmp_path / f"{number:02}.npy", points.astype(np.float32))
    compare(loaderd.PointClouds(tmp_path, ops.Voxelize(0.05)), False, 2, num_workers=2)


def test_padding_rows_and_a_dataset_with_no_fields(gpu, photos):
    compare(loaderd.ImageFolder(photos, train_ops(16)), True, 9, rank=3, world_size=4)
    compare(loaderd.Range(5), True, 2)
