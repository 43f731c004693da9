"""Each op gives torchvision's bits for the parameters that it drew."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from torchvision.transforms import v2

import loaderd
from loaderd import ops
from support.data import MEAN, STD, make_photo, train_ops
from support.oracle import assert_matches, assert_same_bits, folder_of, to_tensor, to_torchvision

FILTERS = ["nearest", "bilinear", "bicubic"]
MODES = ["constant", "edge", "reflect", "symmetric"]
DTYPES = ["float32", "float16", "bfloat16"]
NORMALIZE = ops.Normalize(MEAN, STD)

PIPELINES = [
    *([ops.Resize(size, f)] for size in [40, 200, (33, 170)] for f in FILTERS),
    *([ops.RandomResizedCrop((48, 130), interpolation=f)] for f in FILTERS),
    *([ops.RandomShortestSize([30, 77, 160], 190, f)] for f in FILTERS),
    *([ops.ResizeWithPad((70, 90), f, fill=(1, 2, 3))] for f in FILTERS),
    [ops.ResizeWithPad(64, centering=(0, 1))],
    [ops.Resize(100, max_size=110)],
    [ops.Resize(None, max_size=77)],
    [ops.CenterCrop(51)],
    [ops.CenterCrop((120, 131))],
    [ops.RandomCrop(64)],
    *([ops.RandomCrop(140, (3, 9), True, (9, 8, 7), mode)] for mode in MODES),
    *([ops.Pad(sides, 77, mode)] for sides in [5, (1, 2, 300, 4), (-9, 6)] for mode in MODES),
    [ops.RandomHorizontalFlip()],
    [ops.RandomVerticalFlip()],
    [ops.RandomGrayscale(0.7)],
    [ops.ColorJitter(0.4, 0.4, 0.4, 0.1)],
    [ops.ColorJitter((0, 9), (0, 9), (0, 9), 0.5)],
    [ops.ColorJitter(contrast=2, hue=(0, 0.001))],
    *([ops.RandAugment(3, 20, interpolation=f, fill=(3, 90, 250))] for f in FILTERS),
    [ops.RandomErasing(value=(1, 128, 255)), NORMALIZE],
    [ops.RandomApply([ops.CenterCrop(30), ops.RandomGrayscale(0.5)])],
    [ops.RandomChoice([ops.Pad(3), [ops.Resize(20), ops.RandomApply([ops.Pad(1)])]])],
    [NORMALIZE, ops.RandomHorizontalFlip(), ops.RandomCrop(50), ops.RandomErasing()],
    *(
        [
            ops.RandomResizedCrop(37),
            ops.Normalize(MEAN, STD, dtype, channels_last, scaling),
            ops.RandomErasing(value=(0.1, -2, 3)),
        ]
        for dtype in DTYPES
        for channels_last in [False, True]
        for scaling in ["divide", "multiply"]
    ),
]


@pytest.fixture(scope="module")
def odd_images(tmp_path_factory):
    """Tiny, thin, flat and grey pictures."""
    root = tmp_path_factory.mktemp("odd")
    for number, size in enumerate([(1, 1), (2, 70), (65, 3), (32, 32), (64, 64), (420, 4)]):
        make_photo(number, *size).save(root / f"{number}.png")
    Image.new("RGB", (20, 30), (7, 200, 255)).save(root / "flat.png")
    make_photo(9, 40, 50).convert("L").save(root / "grey.jpg")
    return root


@pytest.mark.parametrize("pipeline", PIPELINES, ids=lambda pipeline: repr(pipeline)[:90])
def test_an_op_equals_torchvision(photos, pipeline):
    assert_matches(loaderd.ImageFolder(photos, pipeline), range(12))


@pytest.mark.parametrize("interpolation", FILTERS)
def test_odd_images_equal_torchvision(odd_images, interpolation):
    for op in [
        ops.RandomResizedCrop(9, interpolation=interpolation),
        ops.Resize((17, 5), interpolation),
        ops.TrivialAugmentWide(interpolation=interpolation),
        ops.ColorJitter(1, 1, 1, 0.5),
    ]:
        data = folder_of(odd_images, [op])
        for epoch in range(25 if isinstance(op, ops.TrivialAugmentWide) else 2):
            assert_matches(data, epoch=epoch)


def magnitudes_of(transform, name, height, width):
    """As torchvision would draw them, by bin."""
    table, signed = transform._AUGMENTATION_SPACE[name]
    magnitudes = table(transform.num_magnitude_bins, height, width)
    return [
        0.0
    ] * transform.num_magnitude_bins if magnitudes is None else magnitudes.tolist(), signed


@pytest.mark.parametrize("interpolation", FILTERS)
def test_every_change_of_trivial_augment_equals_torchvision(tmp_path, interpolation):
    make_photo(4, 48, 48 if interpolation == "bilinear" else 61).save(tmp_path / "a.bmp")
    data = folder_of(tmp_path, [ops.TrivialAugmentWide(interpolation=interpolation)])
    epoch_of = {}
    for epoch in range(10_000):
        (change,) = data.explain(0, epoch=epoch)["ops"][0]["ops"]
        epoch_of[change["op"], change["magnitude"]] = epoch
    theirs = v2.TrivialAugmentWide()
    expected = set()
    for name in theirs._AUGMENTATION_SPACE:
        magnitudes, signed = magnitudes_of(theirs, name, 0, 0)
        expected |= {(name, m * sign) for m in magnitudes for sign in ([1, -1] if signed else [1])}
    assert set(epoch_of) == expected
    for epoch in epoch_of.values():
        assert_matches(data, epoch=epoch)


@pytest.mark.parametrize("bins", [31, 10])
def test_every_magnitude_of_rand_augment_equals_torchvision(tmp_path, bins):
    make_photo(5, 40, 53).save(tmp_path / "a.bmp")
    for magnitude in range(bins):
        op = ops.RandAugment(1, magnitude, bins, "bilinear", seed=1)
        data = folder_of(tmp_path, [op])
        drawn = [data.explain(0, epoch=epoch)["ops"][0]["ops"][0] for epoch in range(150)]
        epoch_of = {(c["op"], c["magnitude"]): epoch for epoch, c in enumerate(drawn)}
        assert len({name for name, _ in epoch_of}) == 14
        for (name, value), epoch in epoch_of.items():
            assert (
                abs(value)
                == magnitudes_of(to_torchvision(op.description), name, 40, 53)[0][magnitude]
            )
            assert_matches(data, epoch=epoch)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_a_picture_of_many_tiles_is_sheared_and_turned_as_in_pillow(tmp_path, interpolation):
    make_photo(0, 300, 530).save(tmp_path / "large.ppm")
    data = folder_of(tmp_path, [ops.TrivialAugmentWide(interpolation=interpolation, fill=77)])
    changes = [data.explain(0, epoch=epoch)["ops"][0]["ops"][0]["op"] for epoch in range(100)]
    for name in ["ShearX", "ShearY", "Rotate"]:
        assert changes.count(name) > 2
        for epoch in (epoch for epoch, change in enumerate(changes) if change == name):
            assert_matches(data, epoch=epoch)


def test_hue_equals_pillow_for_every_colour(tmp_path):
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    Image.fromarray(colours).save(tmp_path / "all.ppm")
    assert_matches(folder_of(tmp_path, [ops.ColorJitter(hue=(-0.3, -0.3))]))


def test_the_reference_recipe_equals_torchvision_on_photos(imagenet):
    crop, flip, normalize = train_ops(176)
    augment = ops.TrivialAugmentWide(interpolation="bilinear")
    data = loaderd.ImageFolder(imagenet, [crop, flip, augment, normalize, ops.RandomErasing(0.1)])
    assert_matches(data, range(0, len(data), 2))


def test_erasing_noise_is_standard_normal_and_the_same_in_every_format(photos):
    def erased(*normalize):
        erase = ops.RandomErasing(1, scale=(0.5, 0.6), ratio=(1, 1), value="random")
        return loaderd.ImageFolder(
            photos, [ops.Resize((200, 200)), ops.Normalize(MEAN, STD, *normalize), erase]
        )

    data = erased()
    image, box = data.sample(0)["image"], data.explain(0)["ops"][-1]
    inside = np.s_[
        :, box["top"] : box["top"] + box["height"], box["left"] : box["left"] + box["width"]
    ]
    noise = image[inside].ravel()
    assert stats.kstest(noise, "norm").pvalue > 0.001
    assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.02
    before = data.trace(0, 2)["image"]
    before[inside] = image[inside]
    assert (before == image).all()
    halves = erased("bfloat16", True).sample(0)["image"].transpose(2, 0, 1)
    assert_same_bits(halves, to_tensor(image).to(torch.bfloat16))


def test_erasing_noise_has_normal_tails(photos):
    erase = ops.RandomErasing(1, scale=(0.9, 0.9), ratio=(1, 1), value="random")
    data = loaderd.ImageFolder(photos, [ops.Resize((1200, 1200)), ops.Normalize(-99, 1), erase])
    image = data.sample(0)["image"]
    edges = [-9, *np.linspace(-4.2, 4.2, 85), 9]
    counts, _ = np.histogram(image, edges)
    assert counts.sum() > 3_000_000
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * counts.sum()).pvalue > 0.001


def random_op(choose, size):
    interpolation = choose.choice(FILTERS)
    return choose.choice(
        [
            ops.Resize(size, interpolation),
            ops.Resize(size, interpolation),
            ops.RandomResizedCrop(size, interpolation=interpolation),
            ops.CenterCrop(size),
            ops.RandomCrop(size, pad_if_needed=True, padding_mode=choose.choice(MODES)),
            ops.RandomCrop(size, 45, True, fill=(9, 99, 199)),
            ops.RandomHorizontalFlip(0.8),
            ops.RandomVerticalFlip(0.8),
            ops.RandAugment(interpolation=interpolation),
            ops.TrivialAugmentWide(interpolation=interpolation),
            ops.ColorJitter(0.9, 0.9, 0.9, 0.3),
        ]
    )


def random_chain(choose, side):
    chain = [random_op(choose, [side(), side()]) for _ in range(choose.randint(2, 5))]
    if choose.random() < 0.5:
        chain.append(ops.Normalize(MEAN, STD, choose.choice(DTYPES), choose.random() < 0.5))
    return chain


def assert_fused_plain_and_torchvision_agree(data, index, seed):
    chain = data.description["transform"]
    plain = data.trace(index, len(chain), seed=seed)["image"]
    assert_same_bits(data.sample(index, seed=seed)["image"], to_tensor(plain), chain)
    assert_matches(data, [index], seed=seed)


def test_random_chains_are_the_same_fused_plain_and_in_torchvision(photos):
    choose = random.Random(0)
    for seed in range(200):
        data = loaderd.ImageFolder(photos, random_chain(choose, lambda: choose.randint(1, 90)))
        assert_fused_plain_and_torchvision_agree(data, seed % len(data), seed)


@pytest.mark.parametrize("seed", range(40))
def test_random_chains_agree_for_sides_from_1_to_3000(tmp_path, seed):
    choose = random.Random(seed)

    def side():
        """Often an extreme, and otherwise as likely to be tens as thousands."""
        return choose.choice([1, 3000]) if choose.random() < 0.15 else int(3000 ** choose.random())

    suffix = ["jpg", "ppm"][seed % 2]
    make_photo(seed, side(), side()).save(tmp_path / f"a.{suffix}", subsampling=seed % 3)
    for _ in range(5):
        data = folder_of(tmp_path, random_chain(choose, side))
        assert_fused_plain_and_torchvision_agree(data, 0, seed)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_the_order_of_the_resize_passes_turns_where_pillows_does(tmp_path, interpolation):
    make_photo(0, 60, 40).save(tmp_path / "a.ppm")
    for lost_columns in [-30, -1, 0, 1, 9, 25]:
        for lost_rows in {-40, -1, 0, 1, *(2 * lost_columns + step for step in (-1, 0, 1))}:
            resize = ops.Resize((60 - lost_rows, 40 - lost_columns), interpolation)
            assert_fused_plain_and_torchvision_agree(folder_of(tmp_path, [resize]), 0, 0)


def test_autocontrast_equals_pillow_for_every_range_of_levels(tmp_path):
    for span in range(256):
        darkest = np.array([0, (255 - span) // 3, 255 - span])
        levels = darkest + np.arange(span + 1)[None, :, None]
        Image.fromarray(levels.astype(np.uint8)).save(tmp_path / f"{span}.ppm")
    data = folder_of(tmp_path, [ops.TrivialAugmentWide()])
    for index in range(len(data)):
        changes = (data.explain(index, epoch=e)["ops"][0]["ops"][0]["op"] for e in range(1000))
        epoch = next(e for e, change in enumerate(changes) if change == "AutoContrast")
        assert_matches(data, [index], epoch=epoch)
