"""Warps, blurs, rarer filters and changes of colour give torchvision's and Pillow's pixels."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import functional as v1_functional
from torchvision.transforms.v2 import functional as F

import loaderd
from loaderd import ops
from support.data import make_photo
from support.oracle import assert_matches, folder_of, replay, to_torchvision

FILTERS = ["nearest", "bilinear", "bicubic"]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Noise shows every misplaced pixel."""
    folder = tmp_path_factory.mktemp("pictures")
    for number, sides in enumerate([(37, 61), (64, 64), (300, 283), (5, 4), (90, 21)]):
        noise = np.random.default_rng(number).integers(256, size=(*sides, 3), dtype=np.uint8)
        Image.fromarray(noise).save(folder / f"noise{number}.png")
    make_photo(1, 120, 151).save(folder / "photo.jpg")
    return folder


def warps(interpolation, fill):
    options = {"interpolation": interpolation, "fill": fill}
    return [
        ops.RandomRotation(400, **options),
        ops.RandomRotation(180, expand=True, **options),
        ops.RandomRotation([-20, 5], center=[3, 10.5], expand=True, **options),
        *(ops.RandomRotation([turn, turn], expand=True, **options) for turn in (0, 90, 180, 270)),
        ops.RandomRotation([90, 90], **options),
        ops.RandomAffine(30, [0.2, 0.4], [0.3, 3], [-20, 20, -40, 10], **options),
        ops.RandomAffine(0, [0.9, 0.9], **options),
        ops.RandomAffine(0, [0.1, 0.1], [0.5, 1.5], center=[0, 0], **options),
        ops.RandomAffine(0, shear=30, **options),
        ops.RandomPerspective(0.9, 0.9, **options),
        *(ops.AutoAugment(policy, **options) for policy in ("imagenet", "cifar10", "svhn")),
    ]


OTHERS = [
    *(ops.Resize([23, 170], name) for name in ("lanczos", "hamming", "box")),
    *(ops.RandomResizedCrop(40, interpolation=name) for name in ("lanczos", "hamming", "box")),
    ops.Resize([3, 2], "lanczos"),
    ops.RandomResize(5, 90),
    ops.ScaleJitter([100, 70], [0.5, 2], "bicubic"),
    ops.RandomZoomOut(7, [1, 2.5]),
    ops.PillowBlur(),
    ops.PillowBlur([0, 30], p=0.8),
    ops.PillowBlur(100),
    ops.RandomSolarize(128),
    ops.RandomSolarize(0.5),
    ops.RandomSolarize(255),
    ops.RandomSolarize(255.5),
    ops.RandomPosterize(8),
    ops.RandomPosterize(3),
    ops.RandomInvert(),
    ops.RandomAutocontrast(),
    ops.RandomEqualize(),
    ops.RandomAdjustSharpness(2.5),
    ops.RandomPhotometricDistort(),
    ops.RandomChannelPermutation(),
    ops.RandomGrayscale(0.5),
    ops.Grayscale(),
    ops.Grayscale(3),
    ops.ColorJitter(0.5, 0.5, 0.5, 0.3),
    ops.RandAugment(3, 20, interpolation="bilinear", fill=9),
]


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("interpolation", FILTERS)
def test_warps(pictures, interpolation, mode):
    for op in warps(interpolation, [9, 99, 199] if mode == "RGB" else 99):
        data = folder_of(pictures, [op], mode=mode)
        for epoch in range(3):
            assert_matches(data, mode=mode, epoch=epoch)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("op", OTHERS, ids=repr)
def test_others(pictures, op, mode):
    data = folder_of(pictures, [op], mode=mode)
    for epoch in range(4):
        assert_matches(data, mode=mode, epoch=epoch)
        assert np.array_equal(
            data.trace(0, 1, epoch=epoch)["image"], data.sample(0, epoch=epoch)["image"]
        )


def test_a_perspectives_coefficients_are_torchvisions(pictures):
    data = folder_of(pictures, [ops.RandomPerspective(0.7, 1)])
    for epoch in range(50):
        (drawn,) = data.explain(0, epoch=epoch)["ops"]
        corners = [[0, 0], [60, 0], [60, 36], [0, 36]]
        expected = v1_functional._get_perspective_coeffs(corners, drawn["endpoints"])
        assert drawn["coefficients"] == pytest.approx(expected, rel=2e-7, abs=1e-12)


@pytest.mark.parametrize(
    "op", [ops.GaussianBlur(3), ops.GaussianBlur([7, 1], [1, 9]), ops.GaussianBlur(23)], ids=repr
)
def test_gaussian_blur_is_within_one_level(pictures, op):
    data = folder_of(pictures, [op])
    for index in (0, 1, 2, 4, 5):
        drawn = data.explain(index)
        expected = replay(op.description, drawn["ops"], Image.open(drawn["source"]).convert("RGB"))
        error = data.sample(index)["image"].astype(int) - F.pil_to_tensor(expected).numpy()
        assert np.abs(error).max() <= 1 and np.count_nonzero(error) < 0.01 * error.size


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    "options", [{}, {"fill": 99}, {"all_ops": False, "interpolation": "nearest"}]
)
@pytest.mark.parametrize("depth", [1, -1])
def test_aug_mix_is_within_one_level_unless_a_later_change_magnifies_it(
    pictures, depth, options, mode
):
    op = ops.AugMix(10, chain_depth=depth, **options)
    data, transform = folder_of(pictures, [op], mode=mode), to_torchvision(op.description)
    image, errors = F.pil_to_tensor(Image.open(pictures / "photo.jpg").convert(mode)), []
    for epoch in range(60):
        (drawn,) = data.explain(5, epoch=epoch)["ops"]
        share = torch.tensor(drawn["share"])
        mix = (1 - share) * image
        for chain in drawn["chains"]:
            changed = image
            for change in chain["ops"]:
                changed = transform._apply_image_or_video_transform(
                    changed,
                    change["op"],
                    change["magnitude"],
                    transform.interpolation,
                    transform._fill,
                )
            mix += chain["weight"] * share * changed
        errors.append(np.abs(data.sample(5, epoch=epoch)["image"].astype(int) - mix.byte().numpy()))
    is_steady = depth == 1 and "interpolation" not in options
    assert np.mean(np.array(errors) > 1) <= (0 if is_steady else 1e-3)


@pytest.mark.parametrize(
    "op", [op for op in warps("bicubic", 3) if op.description["op"] != "AutoAugment"][::2], ids=repr
)
def test_a_mask_follows_a_warp(tmp_path, op):
    classes = np.random.default_rng(0).integers(1000, size=(40, 53)).astype(np.uint16)
    make_photo(0, 40, 53).save(tmp_path / "a.jpg")
    Image.fromarray(classes).save(tmp_path / "a.png")
    steps = [ops.Pad(2), op, ops.RandomHorizontalFlip(), op, ops.Resize([30, 70])]
    data = loaderd.Segmentation(tmp_path, tmp_path, steps, ignore_index=-1)
    for epoch in range(4):
        drawn = data.explain(0, epoch=epoch)["ops"]
        mask = Image.fromarray(classes.astype(np.int32))
        expected = replay(
            data.description["transform"], drawn, mask, interpolation="nearest", fill=-1
        )
        assert np.array_equal(data.sample(0, epoch=epoch)["mask"], np.asarray(expected))


def test_one_channel_is_normalised_erased_and_mixed(pictures):
    steps = [
        ops.Resize([20, 33]),
        ops.Grayscale(),
        ops.Normalize([0.1], [0.3]),
        ops.RandomErasing(1, value=2),
    ]
    data = folder_of(pictures, steps)
    assert_matches(data)
    last = folder_of(pictures, [*steps[:2], ops.Normalize(0.1, 0.3, channels_last=True), steps[3]])
    assert np.array_equal(last.sample(1)["image"], data.sample(1)["image"].reshape(20, 33, 1))
    (plain,), (mixed,) = (
        loaderd.Loader(data, 6, batch_transform=mix) for mix in (None, ops.MixUp())
    )
    weight = mixed["mix_weight"][0]
    expected = weight * plain["image"] + (1 - weight) * np.roll(plain["image"], 1, 0)
    assert mixed["image"].shape == (6, 1, 20, 33) and np.allclose(
        mixed["image"], expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (
            [ops.Grayscale(), ops.Normalize([1, 2, 3], 1)],
            "one number, since the image has one channel",
        ),
        (
            [{"op": "RandomApply", "transforms": [{"op": "Grayscale"}]}],
            "cannot be inside another op",
        ),
        ([ops.Grayscale(), ops.Pad(1, [255, 0, 0])], "has a colour as its fill"),
        ([ops.RandomIoUCrop()], "works on boxes, and this dataset has none"),
        ([{"op": "RandomRotation", "degrees": 3, "interpolation": "lanczos"}], "bicubic"),
        ([{"op": "GaussianBlur", "kernel_size": 4}], "must be odd"),
    ],
)
def test_wrong_ops_are_refused(pictures, steps, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        folder_of(pictures, steps)
