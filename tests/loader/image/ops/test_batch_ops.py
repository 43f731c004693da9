import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from torchvision.transforms import v2

import loaderd
from loaderd import ops
from support.data import MEAN, STD, train_ops
from support.oracle import assert_same_bits, folder_of, to_tensor

EITHER = ops.RandomChoice([ops.MixUp(0.2), ops.CutMix()])


def batches(data, batch_transform, batch_size=8, num_workers=0, **options):
    with loaderd.Loader(
        data,
        batch_size,
        shuffle=True,
        batch_transform=batch_transform,
        num_workers=num_workers,
        **options,
    ) as loader:
        return list(loader)


def mixed_by_torchvision(plain, mixed, channels_last=False):
    images, labels = to_tensor(plain["image"]), torch.eye(3)[plain["label"]]
    images = images.permute(0, 3, 1, 2) if channels_last else images
    for weight, box in zip(mixed["mix_weight"].tolist(), mixed["mix_box"].tolist(), strict=True):
        top, left, height, width = box
        transform = v2.CutMix() if height or weight == 1 else v2.MixUp()
        drawn = {"lam": weight, "lam_adjusted": weight, "labels": labels, "batch_size": len(labels)}
        drawn["box"] = (left, top, left + width, top + height)
        assert not height or weight == 1 - height * width / images[0, 0].numel()
        images, labels = transform.transform(images, drawn), transform.transform(labels, drawn)
    return images.permute(0, 2, 3, 1) if channels_last else images, labels


def assert_mixed_as_torchvision(data, batch_transform, channels_last=False):
    mixed_batches = batches(data, batch_transform)
    for plain, mixed in zip(batches(data, None), mixed_batches, strict=True):
        images, labels = mixed_by_torchvision(plain, mixed, channels_last)
        assert_same_bits(mixed["image"], images)
        assert_same_bits(mixed["label"], labels)
    return [len(batch["mix_weight"]) for batch in mixed_batches]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("names", [["MixUp"], ["CutMix"], ["CutMix", "MixUp"]], ids="+".join)
def test_mixing_equals_torchvision(photos, dtype, channels_last, names):
    data = loaderd.ImageFolder(
        photos, train_ops((23, 37), dtype=dtype, channels_last=channels_last)
    )
    counts = assert_mixed_as_torchvision(
        data, [getattr(ops, name)() for name in names], channels_last
    )
    assert counts == [len(names)] * 5


def test_labels_are_soft_also_when_nothing_is_mixed(photos):
    data = loaderd.ImageFolder(photos, train_ops(16))
    assert set(assert_mixed_as_torchvision(data, ops.RandomApply([EITHER]))) == {0, 1}


def test_cut_mix_takes_bytes_of_a_size_that_is_not_known_in_advance(photos):
    size_hidden = ops.RandomShortestSize(20)
    assert_mixed_as_torchvision(
        loaderd.ImageFolder(photos, [ops.CenterCrop(40), size_hidden]), ops.CutMix()
    )


def test_workers_change_nothing_and_the_digest_is_taken_before(photos):
    data = loaderd.ImageFolder(photos, train_ops(64))
    for inline, parallel in zip(
        batches(data, EITHER), batches(data, EITHER, num_workers=3), strict=True
    ):
        assert inline.keys() == parallel.keys()
        assert all(np.array_equal(inline[name], parallel[name]) for name in inline)
    digests = set()
    for batch_transform in [None, [], EITHER]:
        with loaderd.Loader(
            data, 8, batch_transform=batch_transform, digest=True, num_workers=0
        ) as loader:
            assert list(loader)[0]["label"].ndim == (2 if batch_transform else 1)
            digests.add(loader.digest)
    assert len(digests) == 1


@pytest.fixture(scope="module")
def drawn_by(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    Image.new("L", (30, 20)).save(root / "0.bmp")
    for number in range(1, 1500):
        (root / f"{number}.bmp").hardlink_to(root / "0.bmp")
    data = folder_of(root, ops.Normalize(MEAN, STD))
    return lambda op, field: np.concatenate([batch[field] for batch in batches(data, op, 1)])


@pytest.mark.parametrize("alpha", [0.2, 1, 8])
def test_mix_up_draws_from_the_beta_distribution(drawn_by, alpha):
    weights = drawn_by(ops.MixUp(alpha), "mix_weight")
    assert stats.kstest(weights, stats.beta(alpha, alpha).cdf).pvalue > 0.001


def test_cut_mix_draws_torchvisions_boxes(drawn_by):
    torch.manual_seed(0)
    transform, image = v2.CutMix(), torch.zeros(1, 3, 20, 30)
    left, top, right, bottom = np.array(
        [transform.make_params([image])["box"] for _ in range(1500)]
    ).T
    ours = drawn_by(ops.CutMix(), "mix_box").T
    for found, expected in zip(ours, [top, left, bottom - top, right - left], strict=True):
        assert stats.ks_2samp(found, expected, method="asymp").pvalue > 0.001


def test_num_classes_sets_the_width_of_the_labels(photos):
    batch = batches(loaderd.ImageFolder(photos, train_ops(8)), ops.MixUp(num_classes=10))[0]
    assert batch["label"].shape == (8, 10)


@pytest.mark.parametrize(
    ("transform", "batch_transform", "message"),
    [
        ([ops.CenterCrop(8)], ops.MixUp(), "add Normalize"),
        (train_ops(8), ops.CutMix(num_classes=2), "the dataset has the label 2"),
        (train_ops(8), [ops.MixUp(1, 5), ops.CutMix(1, 6)], "must be 5, as in the op before"),
        (train_ops(8), ops.RandomErasing(), "belongs in the dataset's transform"),
    ],
)
def test_a_mismatch_fails_when_the_loader_is_made(photos, transform, batch_transform, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        loaderd.Loader(loaderd.ImageFolder(photos, transform), batch_transform=batch_transform)
