"""Images in an array, a .npy file or an idx file."""

import gzip
import pickle

import numpy as np
import psutil
import pytest
import torch
import torchvision
from PIL import Image
from torchvision.transforms import v2

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader, Pipeline, from_torchvision
from support import command
from support.oracle import assert_same_bits, replay

STEPS = [ops.RandomCrop(28, 4), ops.RandomHorizontalFlip(), ops.Normalize([0.4], [0.2])]
LABELS = np.arange(30) % 7


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("shape", [(28, 28), (29, 31, 1), (32, 32, 3)])
@pytest.mark.parametrize("mode", [None, "L", "RGB"])
def test_samples_are_torchvisions(shape, mode):
    images = noise(30, *shape)
    data = loaderd.Arrays(images, LABELS, STEPS, mode=mode)
    (batch,) = loaderd.Loader(data, 30, seed=0, num_workers=2)
    assert batch["label"].tolist() == data.targets == LABELS.tolist()
    for index, image in enumerate(images):
        picture = Image.fromarray(image.squeeze()).convert(mode)
        expected = replay(data.description["transform"], data.explain(index)["ops"], picture)
        assert_same_bits(batch["image"][index], expected)


def test_every_form_of_the_same_data_is_the_same_dataset(tmp_path):
    images = noise(30, 28, 28)
    np.save(tmp_path / "x.npy", images)
    np.save(tmp_path / "y.npy", LABELS.astype(">i2")[:, None])
    (tmp_path / "x.gz").write_bytes(gzip.compress((tmp_path / "x.npy").read_bytes()))
    (tmp_path / "x.idx").write_bytes(
        bytes([0, 0, 8, 3]) + np.array(images.shape, ">u4").tobytes() + images.tobytes()
    )
    forms = [
        images,
        torch.tensor(images),
        np.asfortranarray(images),
        list(images),
        *(tmp_path / name for name in ("x.npy", "x.gz", "x.idx")),
    ]
    results = set()
    for form, labels in zip(
        forms,
        [LABELS, LABELS[:, None], LABELS.tolist(), torch.tensor(LABELS), *[tmp_path / "y.npy"] * 3],
        strict=True,
    ):
        data = pickle.loads(pickle.dumps(loaderd.Arrays(form, labels, STEPS)))
        with loaderd.Loader(data, 8, True, seed=0, digest=True) as loader:
            list(loader)
            results.add((loader.digest, loader.state_dict()["dataset"]))
    assert results == {(command.digest_of(data.description), results.copy().pop()[1])}
    images[29, 27, 27] ^= 1
    with pytest.raises(loaderd.StateError, match="the dataset changed"):
        loaderd.Loader(loaderd.Arrays(images, LABELS, STEPS), 8, True).load_state_dict(
            loader.state_dict()
        )


def test_real_files_and_torchvisions_mnist(formats, tmp_path):
    files = sorted((formats / "arrays/notmnist").iterdir())
    (tmp_path / "MNIST/raw").mkdir(parents=True)
    for file in files:
        for split in ("train", "t10k"):
            (tmp_path / "MNIST/raw" / file.stem.replace("t10k", split)).write_bytes(
                gzip.decompress(file.read_bytes())
            )
    transform = v2.Compose([v2.Resize(32), v2.RGB(), v2.ToImage(), v2.ToDtype(torch.float32, True)])
    theirs = torchvision.datasets.MNIST(tmp_path, transform=transform)
    ours, stored = from_torchvision(theirs), loaderd.Arrays(*files, STEPS)
    assert isinstance(ours, loaderd.Arrays) and ours.classes == theirs.classes
    assert ours.targets == stored.targets == theirs.targets.tolist()
    for index in (0, 777, -1):
        assert ours[index][0].equal(theirs[index][0])
    assert np.array_equal(stored.trace(777, 0)["image"][0], theirs.data[777])
    assert loaderd.verify(stored, samples=100)
    command.run("preview", stored.description, "--output", tmp_path / "sheet.png")


@pytest.mark.parametrize("kind", [torchvision.datasets.CIFAR100, torchvision.datasets.SVHN])
def test_cifar_and_svhn(kind):
    theirs, images = kind.__new__(kind), noise(30, 32, 32, 3)
    theirs.data = images.transpose(0, 3, 1, 2) if kind.__name__ == "SVHN" else images
    vars(theirs).update(
        targets=LABELS.tolist(), labels=LABELS, classes=list("abcdefg"), target_transform=None
    )
    for steps, is_native in [
        ([v2.CenterCrop(30), v2.PILToTensor()], True),
        ([v2.Lambda(np.array), torch.tensor], False),
    ]:
        theirs.transform = v2.Compose(steps)
        part = torch.utils.data.Subset(theirs, [29, 3, 4])
        ours = from_torchvision(part)
        assert isinstance(ours, loaderd.Dataset) is is_native
        torch.testing.assert_close(
            list(DataLoader(ours, 2)), list(torch.utils.data.DataLoader(part, 2))
        )


def test_an_array_in_memory_is_verified_split_and_joined_with_files(photos):
    data = loaderd.Arrays(noise(30, 32, 32, 3), LABELS, STEPS)
    assert loaderd.verify(data)
    files = loaderd.ImageFolder(photos, STEPS)
    (batch,) = loaderd.Loader(data.subset([4]) + files.subset([0]), 2, seed=0, num_workers=0)
    assert batch["label"].tolist() == [4, 0] and batch["image"].shape == (2, 3, 28, 28)
    with pytest.raises(loaderd.ArgumentError, match="were in memory"):
        loaderd.Dataset.from_description(data.description)
    assert Pipeline(v2.Resize(9))(Image.new("L", (20, 20))).mode == "L"


@pytest.mark.parametrize("widen", [v2.Grayscale(3), v2.RGB()])
def test_a_bare_transform_gives_grey_images_three_channels(widen, photos):
    images, transform = noise(2, 9, 9), v2.Compose([widen, v2.PILToTensor()])
    found = loaderd.Arrays(images, transform=from_torchvision(transform))[1][0]
    assert found.equal(transform(Image.fromarray(images[1])))
    # States that were saved with the earlier translation still load.
    earlier = [ops.RandomGrayscale(1)] if type(widen) is v2.Grayscale else []
    now, before = (
        loaderd.ImageFolder(photos, each) for each in (from_torchvision(transform), earlier)
    )
    assert loaderd.Loader(now, seed=0).state_dict() == loaderd.Loader(before, seed=0).state_dict()


def test_three_means_for_one_channel_stay_in_python(photos):
    floats = [v2.Grayscale(), v2.ToImage(), v2.ToDtype(torch.float32, True)]
    theirs = torchvision.datasets.ImageFolder(
        photos, v2.Compose([*floats, v2.Normalize([1, 2, 3], [1] * 3)])
    )
    assert from_torchvision(theirs)[0][0].equal(theirs[0][0])


def test_workers_share_the_pixels():
    data = loaderd.Arrays(np.ones((1000, 400, 400), np.uint8), transform=ops.Resize(2))
    with loaderd.Loader(data, 50, num_workers=3) as loader:
        assert sum(batch["image"].sum() for batch in loader) == 4000
        for process in map(psutil.Process, loader.stats()["processes"]):
            memory = process.memory_info()
            assert memory.rss - memory.shared < 30 << 20


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (noise(3, 3, 8, 8), None, r"use transpose\(0, 2, 3, 1\)"),
        (noise(3, 784), None, r"\(count, height, width\).*not \[3, 784\]"),
        (noise(0, 8, 8), None, "is empty"),
        (noise(3, 8, 8) / 255, None, "must be uint8.*not float64"),
        ([noise(8, 8), noise(9, 9)], None, "not one array"),
        (noise(3, 8, 8), [1, 2], "3 images, but 2 labels"),
        (noise(3, 8, 8), [1, 2, 0.5], "labels"),
    ],
)
def test_wrong_arrays_are_refused(images, labels, message):
    with pytest.raises(loaderd.Error, match=message):
        loaderd.Arrays(images, labels)


def test_wrong_files_are_refused_by_name(tmp_path):
    np.save(path := tmp_path / "x.npy", noise(3, 8, 8))
    whole = path.read_bytes()
    for content, message in [
        (whole[:-1], "191 bytes of data"),
        (gzip.compress(whole)[:-9], "damaged or cut short"),
        (b"", "neither"),
        (whole.replace(b"|u1", b"<f2"), "not whole numbers"),
    ]:
        path.write_bytes(content)
        with pytest.raises(loaderd.DataError, match=f"x.npy: .*{message}"):
            loaderd.Arrays(path)
