"""timm's transforms, Mixup and dataset give timm's results for the same draws."""

import random
from unittest import mock

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from timm.data import auto_augment, mixup, transforms
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import Compose

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader, Pipeline, from_torchvision
from support.draws import COUNT, assert_alike, assert_same_shares, draws
from support.oracle import assert_same_bits, folder_of

FILL = (124, 116, 104)
STRINGS = [
    "rand-m9-mstd0.5-inc1",
    "rand-m7-n3-mstd101-p0.7",
    "rand-m20-mmax30-tweights",
    "rand-t3aw",
    "v0",
    "originalr-mstd0.5",
    "3a",
    "augmix-m5-w4",
    "augmix-d2-b1",
]


def pictures_of(data, count=12, **key):
    for index in range(count):
        drawn = data.explain(index, **key)
        yield (
            Image.open(drawn["source"]).convert("RGB"),
            drawn["ops"],
            data.sample(index, **key)["image"],
        )


def replay(image, changes):
    for change in changes:
        op = auto_augment.AugmentOp(
            change["op"],
            1,
            change["magnitude"],
            {
                "translate_const": 100,
                "img_mean": FILL,
                "magnitude_max": 1000,
                "interpolation": Image.Resampling[change["interpolation"].upper()],
            },
        )
        is_negative = change["value"] < (1 if "Increasing" in change["op"] else 0)
        with mock.patch.multiple(
            random, random=lambda sign=is_negative: sign, uniform=lambda *_, c=change: c["value"]
        ):
            image = op(image)
    return image


@pytest.mark.parametrize("name", auto_augment.NAME_TO_OP)
def test_each_change(photos, name):
    op = ops.TimmRandAugment(
        [name], 1, 1, magnitude=14, magnitude_std="uniform", magnitude_max=12, fill=FILL
    )
    for image, (drawn,), found in pictures_of(folder_of(photos, [op])):
        assert_same_bits(found, replay(image, drawn["ops"]), drawn)


@pytest.mark.parametrize("blended", [False, True])
def test_aug_mix(photos, blended):
    op = ops.TimmAugMix(magnitude=8, chain_depth=2, blended=blended, translate_pct=0.45, fill=FILL)
    for image, (drawn,), found in pictures_of(folder_of(photos, [op]), 30):
        chains = [
            [lambda image, chain=chain: replay(image, chain["ops"])] for chain in drawn["chains"]
        ]
        weights = [chain["weight"] for chain in drawn["chains"]]
        with mock.patch.multiple(
            np.random,
            choice=mock.Mock(side_effect=chains),
            dirichlet=lambda _, w=weights: w,
            beta=lambda *_, d=drawn: d["share"],
        ):
            assert_same_bits(found, auto_augment.AugMixAugment([], depth=2, blended=blended)(image))


def changes_in(drawn):
    inner = [*drawn.get("chains", []), *drawn.get("ops", [])]
    return (
        [drawn] if "value" in drawn else [change for each in inner for change in changes_in(each)]
    )


@pytest.mark.parametrize("string", STRINGS)
def test_a_string_draws_timms_changes(tmp_path, string):
    random.seed(0), np.random.seed(0)
    transform = timm.data.create_transform(224, True, auto_augment=string, separate=True)[
        1
    ].transforms[0]
    ours = [
        change
        for (drawn,) in draws(tmp_path, from_torchvision(transform))
        for change in changes_in(drawn)
    ]
    theirs = []
    for op in getattr(transform, "ops", None) or sum(transform.policy, []):
        op.aug_fn = lambda image, value=None, name=op.name, **_: (
            theirs.append({"op": name, "value": value}) or image
        )
    for _ in range(COUNT):
        transform(Image.new("RGB", (2, 2)))
    assert_same_shares(*([change["op"] for change in each] for each in (ours, theirs)))
    valued = {change["op"] for change in theirs if change["value"] is not None}
    valued -= {"GaussianBlurRand"}  # it draws its radius later
    rounded = (
        [{"value": round(c["value"], 9)} for c in each if c["op"] in valued]
        for each in (ours, theirs)
    )
    assert_alike(*rounded, {"value": "value"})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop_mode": "squash", "interpolation": "lanczos"},
        {"crop_mode": "border", "crop_pct": 1.0},
        {"input_size": (3, 30, 50), "crop_border_pixels": 3, "interpolation": "bicubic"},
        {"use_prefetcher": True},
        {"is_training": True, "no_aug": True, "interpolation": "hamming"},
    ],
)
def test_a_dataset_with_nothing_to_draw_gives_timms_tensors(imagenet, options):
    theirs = timm.data.ImageDataset(
        str(imagenet), transform=timm.data.create_transform(**{"input_size": 48} | options)
    )
    ours, pipeline = from_torchvision(theirs), Pipeline(theirs.transform)
    assert isinstance(ours, loaderd.Dataset) and "Python" not in repr(pipeline)
    for index in range(0, len(theirs), 9):
        image, label = theirs[index]
        assert ours[index][0].equal(image) and ours[index][1] == label
        assert pipeline(theirs.reader.samples[index][0]).equal(image)


@pytest.mark.parametrize("crop", ["rrc", "rkrc", "rkrr"])
@pytest.mark.parametrize("string", [None, *STRINGS[::4]])
def test_every_training_transform_is_native(photos, crop, string):
    options = {
        "re_prob": 0.5,
        "re_mode": "pixel",
        "re_count": 3,
        "vflip": 0.5,
        "grayscale_prob": 0.2,
        "gaussian_blur_prob": 0.2,
        "color_jitter_prob": 0.5,
        "interpolation": "random",
    }
    transform = timm.data.create_transform(
        32, True, train_crop_mode=crop, auto_augment=string, **options
    )
    data = from_torchvision(timm.data.ImageDataset(str(photos), transform=transform))
    assert isinstance(data, loaderd.Dataset)
    images, _ = next(iter(DataLoader(data, 37, num_workers=2)))
    assert images.shape == (37, 3, 32, 32) and images.isfinite().all()
    assert Pipeline(transform)(data.samples[0][0]).shape == (3, 32, 32)


def test_crops_and_sizes_are_timms_for_the_same_draws(photos):
    crop = transforms.RandomResizedCropAndInterpolation(20, interpolation="random")
    filters = set()
    for image, (drawn,), found in pictures_of(folder_of(photos, from_torchvision(crop))):
        filters.add(drawn["interpolation"])
        fixed = transforms.RandomResizedCropAndInterpolation(
            20, interpolation=drawn["interpolation"]
        )
        fixed.get_params = lambda *_, d=drawn: (d["top"], d["left"], d["height"], d["width"])
        assert_same_bits(found, fixed(image))
    assert filters == {"bilinear", "bicubic"}
    for size in [(20, 300), (301, 21), (250, 251)]:
        center = transforms.CenterCropOrPad(size, padding_mode="reflect")
        for image, _, found in pictures_of(folder_of(photos, from_torchvision(center))):
            assert_same_bits(found, center(image))
        anywhere = transforms.RandomCropOrPad(size, padding_mode="reflect")
        for image, (drawn,), found in pictures_of(folder_of(photos, from_torchvision(anywhere))):
            left, top = drawn["left"] - drawn["padding"][0], drawn["top"] - drawn["padding"][1]
            assert_same_bits(
                found, transforms.crop_or_pad(image, top, left, *size, padding_mode="reflect")
            )


def test_random_sizes_and_erased_boxes_have_timms_distribution(tmp_path):
    random.seed(0)
    settings = [(50, 70), 0.3, 0.6, (0.5, 1.5), True, 0.4, (0.6, 1.2)]
    resize = transforms.ResizeKeepRatio(*settings[:2], "random", *settings[2:])
    ours = [drawn for (drawn,) in draws(tmp_path, from_torchvision(resize))]
    theirs = [resize.get_params(Image.new("L", (90, 60)), *settings) for _ in range(COUNT)]
    assert_alike(ours, theirs, {"height": 0, "width": 1})

    erasing = RandomErasing(0.7, mode="rand", max_count=3)
    data = folder_of(tmp_path, from_torchvision(Compose([transforms.MaybeToTensor(), erasing])))
    ours = [data.sample(0, epoch=epoch)["image"] for epoch in range(COUNT)]
    theirs = [erasing(torch.zeros(3, 60, 90)).numpy() for _ in range(COUNT)]
    summaries = (
        [[np.count_nonzero(x), len(np.unique(x)), x[1].max(), x.any((0, 1)).sum()] for x in each]
        for each in (ours, theirs)
    )
    assert_alike(*summaries, {number: number for number in range(4)})


@pytest.fixture(scope="module")
def squares(photos):
    return loaderd.ImageFolder(photos, [ops.Resize([20, 31]), ops.Normalize(0.5, 0.2)]).subset(
        range(36)
    )


@pytest.mark.parametrize("mode", ["batch", "pair", "elem"])
@pytest.mark.parametrize(
    "options", [{"cutmix_alpha": 1, "prob": 0.8}, {"mixup_alpha": 0, "cutmix_minmax": (0.2, 0.8)}]
)
def test_mixup_is_timms_for_the_same_draws(squares, mode, options):
    theirs = mixup.Mixup(mode=mode, num_classes=7, **options)
    mixed = loaderd.Loader(squares, 4, batch_transform=from_torchvision(theirs), num_workers=2)
    for plain, batch in zip(loaderd.Loader(squares, 4), mixed, strict=True):
        count = 2 if mode == "pair" else 4
        weights, boxes = batch["mix_weight"][:count], batch["mix_box"][:count]
        cuts = boxes.any(axis=1)
        theirs._params_per_batch = lambda w=weights, c=cuts: (w.item(), c[0])
        theirs._params_per_elem = lambda _, w=weights, c=cuts: (w.astype("f4"), c)
        drawn = [
            ((t, t + h, x, x + w), weight)
            for (t, x, h, w), weight in zip(boxes, weights, strict=True)
            if h + w and weight != 1
        ]
        with mock.patch.object(mixup, "cutmix_bbox_and_lam", side_effect=drawn):
            images, labels = theirs(*(torch.tensor(plain[name]) for name in ("image", "label")))
        assert_same_bits(batch["image"], images)
        assert_same_bits(batch["label"], labels)


@pytest.mark.parametrize(
    "options",
    [
        {"mixup_alpha": 0.8, "cutmix_alpha": 1, "switch_prob": 0.3, "prob": 0.9},
        {"mixup_alpha": 0, "cutmix_minmax": (0.2, 0.8)},
        {"mixup_alpha": 0, "cutmix_alpha": 0.5, "correct_lam": False},
    ],
)
def test_mixup_draws_timms_weights(squares, options):
    np.random.seed(0)
    mix = mixup.Mixup(mode="elem", num_classes=3, **options)
    many = squares.subset([0] * COUNT)
    (batch,) = loaderd.Loader(many, COUNT, batch_transform=from_torchvision(mix))
    theirs = mix._mix_elem(torch.zeros(COUNT, 1, 20, 31))
    assert_alike(batch["mix_weight"][:, None], theirs.numpy(), {0: 0})


@pytest.mark.parametrize("chosen", [0, 1, 2])
def test_only_the_chosen_mixup_smooths_the_labels(squares, chosen):
    choices = [ops.TimmMixup(label_smoothing=each, num_classes=10) for each in (0.1, 0.3)]
    chances = [float(number == chosen) for number in range(3)]
    mix = ops.RandomChoice([*choices, ops.MixUp(num_classes=10)], p=chances)
    for batch in loaderd.Loader(squares, 4, batch_transform=mix):
        assert batch["label"].min(axis=1) == pytest.approx([[0.01, 0.03, 0][chosen]] * 4)
