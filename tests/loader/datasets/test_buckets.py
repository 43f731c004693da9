"""Batches of one shape, in an order that depends only on the seed and the epoch."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from torch.utils.data import Subset

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader
from support.data import coco_mini, make_photo
from support.oracle import assert_same_bits
from support.streams import global_rows, make_ranks, plain_rows, rows

SIZES = [(16, 32), (24, 24), (32, 16)]
COUNTS = {(30, 70): 19, (40, 43): 30, (90, 50): 3}
ORDER = {"shuffle": True, "seed": 5}


def write_photos(folder):
    sides = [each for each, count in COUNTS.items() for _ in range(count)]
    (folder / "class").mkdir()
    for number, (height, width) in enumerate(sides):
        make_photo(number, height + number % 3, width).save(
            folder / f"class/{number * 7 % 52:02}.jpg"
        )
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("sizes"))


@pytest.fixture(scope="module")
def data(folder):
    return loaderd.buckets(
        loaderd.ImageFolder(folder, ops.ResizeToBucket(SIZES, random_crop=True)), 12
    )


def test_an_image_covers_the_nearest_bucket(data):
    for index in range(len(data)):
        source, (drawn,) = data.explain(index).values()
        image = Image.open(source)
        height, width = min(
            SIZES, key=lambda size: abs(np.log(size[1] / size[0] * image.height / image.width))
        )
        box = drawn["left"], drawn["top"], drawn["left"] + width, drawn["top"] + height
        assert_same_bits(
            data.sample(index)["image"],
            ImageOps.cover(image, (width, height), Image.BILINEAR).crop(box),
        )


@pytest.mark.parametrize("shuffle", [False, True])
def test_each_sample_comes_once_in_whole_groups_and_then_short_ones(data, shuffle):
    with loaderd.Loader(data, 12, shuffle, seed=1) as loader:
        epochs = [[batch["index"].tolist() for batch in loader] for _ in range(4)]
        assert len(loader) == 6
    for batches in epochs:
        assert list(map(len, batches)) == [12, 12, 12, 7, 6, 3]
        assert sorted(sum(batches, [])) == list(range(52))
    assert len({str(batches[3]) for batches in epochs}) == (4 if shuffle else 1)
    whole = DataLoader(data, 4, shuffle, drop_last=True)
    assert [len(images) for images, _ in whole] == [4] * len(whole) == [4] * 9


@pytest.mark.parametrize(
    ("batch_size", "world_size"), [(12, 1), (3, 2), (1, 4), (5, 1), (2, 7), (100, 1)]
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_batch_size_and_ranks_change_nothing(data, batch_size, world_size, shuffle):
    options = ORDER | {"shuffle": shuffle}
    ranks = make_ranks(data, world_size, batch_size=batch_size, num_workers=0, **options)
    assert global_rows(ranks) == plain_rows(data, **options)
    for loader in ranks:
        loader.set_epoch(0)
        assert len(list(loader)) == len(ranks[0])


@pytest.mark.parametrize("steps", [1, 5, 11])
def test_a_state_resumes_under_another_batch_size(data, steps):
    with loaderd.Loader(data, 4, **ORDER) as first, loaderd.Loader(data, 6, shuffle=True) as second:
        before = rows(batch for _, batch in zip(range(steps), first, strict=False))
        second.load_state_dict(first.state_dict())
        assert before + rows(second) == plain_rows(data, **ORDER)
    assert steps > 1 or loaderd.verify(data)


def test_a_bad_sample_is_replaced_from_its_bucket(tmp_path):
    for path in sorted(write_photos(tmp_path).glob("*/*"))[:4]:
        path.write_bytes(path.read_bytes()[: 0 if path.stem == "00" else -150])
    data = loaderd.buckets(loaderd.ImageFolder(tmp_path, ops.ResizeToBucket(SIZES)), 12)
    with loaderd.Loader(data, 12, on_error="replace", max_error_rate=1, **ORDER) as loader:
        assert len(rows(loader)) == 52 and loader.stats()["replaced"] == 4


def test_ratios_group_images_whose_size_is_random(shared):
    coco = coco_mini(shared, ops.RandomShortestSize([30, 60]))
    with pytest.raises(loaderd.ArgumentError, match="is random"):
        loaderd.buckets(coco, 4)
    batches = list(DataLoader(loaderd.buckets(coco, 4, ratios=[0.5, 2]), 4, shuffle=True))
    kinds = [
        {image.shape[1] < image.shape[2] for image in images if image.shape[1] != image.shape[2]}
        for images, _ in batches
    ]
    assert set(map(tuple, kinds)) == {(False,), (True,)}


def test_what_would_break_the_groups_is_refused(data):
    with pytest.raises(loaderd.ArgumentError, match="order of its own"):
        data.subset([0])
    for breaks_up in (
        loaderd.balance,
        lambda data: loaderd.mix([data], [1]),
        lambda data: Subset(data, [1])[0],
    ):
        with pytest.raises(loaderd.ArgumentError, match="break up"):
            breaks_up(data)
    whole = loaderd.Dataset.from_description(data.description["data"])
    assert len(loaderd.buckets(Subset(whole, [5, 9, 2]), 2)) == 3
    with pytest.raises(loaderd.ArgumentError, match="buckets"):
        list(DataLoader(data, 2, sampler=[0, 1]))
