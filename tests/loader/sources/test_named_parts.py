"""Masks and point clouds in shards are those of the same files in folders."""

import io

import numpy as np
import pytest
import webdataset
from PIL import Image

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader
from support import containers
from support.containers import batches, digest, tar_bytes, tf_example, tf_frame
from support.data import MEAN, STD, make_photo

GEOMETRY = [
    ops.RandomShortestSize([20, 40]),
    ops.RandomHorizontalFlip(),
    ops.RandomCrop(32, pad_if_needed=True),
    ops.Normalize(MEAN, STD),
]
MOVES = [ops.RandomRotate(), ops.RandomJitter(), ops.Voxelize(0.5)]


def encoded(image, form):
    file = io.BytesIO()
    image.save(file, form)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def mask_of(number, height, width):
    return np.random.default_rng(number).integers(0, 6, (height, width), np.uint8)


@pytest.fixture(scope="module")
def pairs():
    sizes = [(30 + 7 * number, 70 - 3 * number) for number in range(9)]
    return [
        (encoded(make_photo(n, *size), "JPEG"), encoded(Image.fromarray(mask_of(n, *size)), "PNG"))
        for n, size in enumerate(sizes)
    ]


def write_tar(folder, samples):
    members = [(f"{n}.{key}", part) for n, each in enumerate(samples) for key, part in each.items()]
    return containers.write(folder / "shard.tar", tar_bytes(members))


def write_tfrecord(folder, samples):
    records = (tf_frame(tf_example(sample)) for sample in samples)
    return containers.write(folder / "shard.tfrecord", b"".join(records))


def open_shard(kind, folder, samples, transform=None, **arguments):
    if kind == "WebDataset":
        return loaderd.WebDataset(write_tar(folder, samples), transform, **arguments)
    renamed = [{"image/encoded" if k == "jpg" else k: v for k, v in s.items()} for s in samples]
    return loaderd.TFRecord(write_tfrecord(folder, renamed), transform, **arguments)


both_kinds = pytest.mark.parametrize("kind", ["WebDataset", "TFRecord"])


@both_kinds
@pytest.mark.parametrize("values", [{}, {"ignore_index": -1, "remap": {1: 9}}])
def test_masks_are_those_of_segmentation(kind, values, pairs, tmp_path):
    for number, (image, mask) in enumerate(pairs):
        containers.write(tmp_path / f"images/{number}.jpg", image)
        containers.write(tmp_path / f"masks/{number}.png", mask)
    folders = loaderd.Segmentation(tmp_path / "images", tmp_path / "masks", GEOMETRY, **values)
    samples = [{"png": mask, "jpg": image} for image, mask in pairs]
    shard = open_shard(kind, tmp_path, samples, GEOMETRY, mask="png", **values)
    assert digest(shard, 4, 2, shuffle=True) == digest(folders, 4, shuffle=True)
    assert np.array_equal(shard.trace(3, 9)["mask"], shard.sample(3)["mask"])


def test_webdatasets_own_writer_with_a_label_and_a_caption(tmp_path):
    with webdataset.TarWriter(str(tmp_path / "a.tar")) as writer:
        for number in range(3):
            image, mask = make_photo(number, 8, 9), Image.fromarray(mask_of(number, 8, 9))
            sample = {"png": image, "seg.png": mask, "cls": number + 4, "txt": "é" * number}
            writer.write({"__key__": str(number), **sample})
    (batch,) = batches(loaderd.WebDataset(tmp_path / "a.tar", mask="seg.png"))
    assert list(batch) == ["image", "mask", "label", "text", "index", "valid"]
    assert np.array_equal(batch["mask"], [mask_of(number, 8, 9) for number in range(3)])
    assert np.array_equal(batch["image"][2].transpose(1, 2, 0), make_photo(2, 8, 9))
    assert (batch["label"].tolist(), batch["text"]) == ([4, 5, 6], ["", "é", "éé"])
    data = loaderd.WebDataset(tmp_path / "a.tar", mask="seg.png")
    assert next(iter(DataLoader(data, 3)))[3] == ["", "é", "éé"] and data[1][3] == "é"


def test_a_tfrecord_with_masks_keeps_a_label_that_it_has(pairs, tmp_path):
    samples = [{"jpg": image, "m": mask, "image/class/label": [7]} for image, mask in pairs]
    assert open_shard("TFRecord", tmp_path, samples, mask="m").targets == [7] * len(pairs)


def test_a_damaged_first_record_does_not_cost_the_others_their_labels(pairs, tmp_path):
    samples = [{"image/encoded": i, "m": m, "image/class/label": [7]} for i, m in pairs]
    del samples[0]["m"], samples[1]["image/class/label"]
    data = loaderd.TFRecord(write_tfrecord(tmp_path, samples), mask="m")
    assert data.targets == [-1, -1] + [7] * (len(pairs) - 2)


@both_kinds
def test_a_sample_without_its_mask_is_named(kind, pairs, tmp_path):
    samples = [{"jpg": image, "png": mask} for image, mask in pairs]
    del samples[2]["png"]
    samples[3]["png"] = pairs[4][1]
    data = open_shard(kind, tmp_path, samples, mask="png")
    assert len(data) == len(pairs) and data.sample(4)["mask"].shape == (58, 58)
    with pytest.raises(loaderd.DataError, match="shard.*for its `?mask"):
        data.sample(2)
    with pytest.raises(
        loaderd.DataError, match=r"the image is 61x51, but its mask \.?png is 58x58"
    ):
        data.sample(3)


@both_kinds
def test_a_state_is_of_one_choice_of_masks(kind, pairs, tmp_path):
    samples = [{"jpg": image, "a.png": mask, "b.png": mask} for image, mask in pairs]
    a, b = (loaderd.Loader(open_shard(kind, tmp_path, samples, mask=m)) for m in ("a.png", "b.png"))
    with pytest.raises(loaderd.StateError, match="the dataset changed"):
        b.load_state_dict(a.state_dict())


@both_kinds
@pytest.mark.parametrize(
    "extension, columns, encode",
    [("npy", 6, npy), ("bin", 4, np.ndarray.tobytes), ("pcd.bin", 5, np.ndarray.tobytes)],
)
def test_points_are_those_of_a_folder(kind, extension, columns, encode, tmp_path):
    random = np.random.default_rng(0)
    files = [encode(random.normal(size=(40 + n, columns)).astype("f4")) for n in range(7)]
    for number, file in enumerate(files):
        containers.write(tmp_path / f"clouds/{number}.{extension}", file)
    label = {"cls": b"0"} if kind == "WebDataset" else {"image/class/label": [0]}
    samples = [{extension: file, **label} for file in files]
    shard = open_shard(kind, tmp_path, samples, MOVES, points=extension)
    folder = loaderd.PointClouds(tmp_path / "clouds", MOVES)
    assert digest(shard, 3, 2, shuffle=True) == digest(folder, 3, shuffle=True)


@both_kinds
def test_points_in_another_format_do_not_pass_for_raw_values(kind, tmp_path):
    samples = [{"xyz": b"1.0 2.0 3.0 4.0\n" * 3}]
    with pytest.raises(loaderd.DataError, match="not a .npy file.*`columns`"):
        open_shard(kind, tmp_path, samples, points="xyz").sample(0)
    samples = [{"xyz": np.ones((4, 3), "f4").tobytes()}]
    data = open_shard(kind, tmp_path, samples, points="xyz", columns=3)
    assert data.sample(0)["coords"].tolist() == [[1, 1, 1]] * 4


def test_a_label_that_is_there_but_unreadable_is_not_dropped(pairs, tmp_path):
    samples = [{"jpg": image, "m": mask, "image/class/label": [4, 5]} for image, mask in pairs]
    with pytest.raises(loaderd.DataError, match="holds 2 values"):
        open_shard("TFRecord", tmp_path, samples, mask="m")


def test_a_shard_that_is_put_back_is_read_again(pairs, tmp_path):
    data = open_shard("WebDataset", tmp_path, [{"jpg": pairs[0][0]}] * 2)
    path = (tmp_path / "shard.tar").rename(tmp_path / "aside")
    write_tar(tmp_path, [{"jpg": pairs[1][0]}])
    with loaderd.Loader(data, num_workers=0) as loader:
        passing = iter(loader)
        with pytest.raises(loaderd.StorageError, match="put it back"):
            next(passing)
        path.rename(tmp_path / "shard.tar")
        assert next(passing)["image"].shape == (1, 3, 30, 70)


def test_a_key_need_not_say_that_it_holds_an_npy_file(tmp_path):
    points = np.arange(12, dtype="f4").reshape(4, 3)
    data = open_shard("TFRecord", tmp_path, [{"lidar": npy(points)}], points="lidar")
    assert np.array_equal(data.sample(0)["coords"], points)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"mask": "png", "points": "npy"}, "`mask` cannot be given with `points`"),
        ({"points": "npy", "exif": True}, "`exif` is for images"),
        ({"remap": [1, 0]}, "`remap` is for masks"),
        ({"columns": 4}, "`columns` is for point clouds"),
        ({"image": "png", "mask": "png"}, "another extension"),
        ({"mask": "png", "transform": ops.RandAugment()}, "not its mask"),
        ({"points": "npy", "transform": ops.Resize(3)}, "Resize works on images, not on point"),
        ({"transform": ops.Voxelize(1)}, "Voxelize works on point clouds, not on images"),
    ],
)
def test_arguments_that_contradict_each_other(arguments, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        loaderd.WebDataset("absent.tar", **arguments)


def test_batch_ops_would_leave_the_masks_behind(pairs, tmp_path):
    samples = [{"jpg": image, "png": mask, "cls": b"1"} for image, mask in pairs]
    data = open_shard("WebDataset", tmp_path, samples, GEOMETRY, mask="png")
    with pytest.raises(loaderd.ArgumentError, match="not their masks"):
        loaderd.Loader(data, 2, batch_transform=ops.CutMix(num_classes=2))
