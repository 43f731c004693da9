import numpy as np
import pytest
from PIL import Image

import loaderd
from loaderd import ops
from support.command import answer, complaint, run
from support.data import make_photo, train_ops

SIDE = 224
GAP = 6
LINE = 12


def draw(data, folder, *flags):
    """Each sample's entry, and a function that cuts out one of its tiles."""
    samples = answer("preview", data, *flags, cwd=folder)["samples"]
    sheet = np.asarray(Image.open(folder / "preview.png"))

    def tile(sample, number=0, of=1):
        top = GAP + (sample["row"] - 1) * (SIDE + LINE + GAP)
        left = GAP + ((sample["column"] - 1) * of + number) * (SIDE + GAP)
        return sheet[top : top + SIDE, left : left + SIDE]

    return samples, tile


@pytest.mark.parametrize("normalize", [{}, {"channels_last": True, "dtype": "float16"}])
def test_tiles_are_the_loaders_first_samples_before_normalize(photos, tmp_path, normalize):
    data = loaderd.ImageFolder(photos, train_ops(**normalize))
    samples, tile = draw(data.description, tmp_path, "--samples", 7, "--seed", 5)
    plain = loaderd.ImageFolder(photos, train_ops()[:-1])
    batch = next(iter(loaderd.Loader(plain, 7, shuffle=True, seed=5, num_workers=0)))
    assert [sample["index"] for sample in samples] == batch["index"].tolist()
    for sample, image in zip(samples, batch["image"], strict=True):
        assert np.array_equal(tile(sample), image.transpose(1, 2, 0))
        assert sample["file"] == plain.explain(sample["index"])["source"]
        assert f"/{sample['class']}/" in sample["file"]


def test_a_mask_is_laid_over_its_image_in_its_place(tmp_path):
    mask = np.zeros((300, 300), np.uint8)
    mask[:, 100:] = 1
    mask[150:, 100:] = 2
    mask[130:170, 130:170] = 255
    for folder, picture in {
        "images": make_photo(0, 300, 300),
        "masks": Image.fromarray(mask),
    }.items():
        (tmp_path / folder).mkdir()
        picture.save(tmp_path / folder / "a.png")
    transform = [ops.RandomCrop(SIDE), ops.RandomHorizontalFlip(1)]
    pipeline = [op.description for op in transform]
    (sample,), tile = draw(tmp_path, tmp_path, "--pipeline", pipeline)
    made = loaderd.Segmentation(tmp_path / "images", tmp_path / "masks", transform).sample(0)
    assert np.array_equal(tile(sample, 0, of=2), made["image"].transpose(1, 2, 0))
    # Three fifths are the class's colour, and the rest is the photo in grey.
    grey = made["image"].sum(axis=0)[..., None] // 3
    paint = tile(sample, 1, of=2) - 0.4 * grey
    colours = {label: paint[made["mask"] == label] for label in (0, 1, 2, 255)}
    assert all(np.ptp(each, axis=0).max() < 1 for each in colours.values())
    assert len({tuple(each[0].round(-1)) for each in colours.values()}) == 4
    assert colours[0].max() < 1
    assert colours[255].min() > 152


def test_small_images_fill_their_cells_and_have_their_labels_under_them(tmp_path):
    for name in ("i", "wwwwww", "wwwwww" * 20 + "é\n"):
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.new("RGB", (150, 150), "red").save(tmp_path / "photos" / name / "a.png")
    samples, tile = draw("photos", tmp_path, "--pipeline", [], "--no-shuffle")
    assert all((tile(sample) == [255, 0, 0]).all() for sample in samples)
    ink = np.asarray(Image.open(tmp_path / "preview.png"))[GAP + SIDE :, GAP:, 1] > 200
    lengths = [np.nonzero(ink[:, n * (SIDE + GAP) :][:, : SIDE + GAP])[1].max() for n in range(3)]
    assert lengths[0] < 5 < 30 < lengths[1] < 60 < SIDE - 15 < lengths[2] < SIDE


def test_a_cloud_is_seen_from_above_and_from_the_side(tmp_path):
    pole = np.zeros((50, 3), np.float32)
    pole[:, 2] = np.arange(50)
    np.save(tmp_path / "pole.npy", pole)
    (sample,), tile = draw(tmp_path, tmp_path)
    assert [tile(sample, view, of=2).any(axis=2).sum() for view in (0, 1)] == [1, 50]


def test_images_of_any_size_and_mixtures_are_drawn(photos, tmp_path):
    parts = [loaderd.ImageFolder(photos), loaderd.ImageFolder(photos / "class1", classes=["."])]
    samples, _ = draw(loaderd.mix(parts, [1, 1], different_classes=True).description, tmp_path)
    assert {sample["source"] for sample in samples} == {0, 1}
    for sample in samples:
        assert sample["file"] == parts[sample["source"]].explain(sample["index"])["source"]


def test_only_an_earlier_sheet_is_replaced_unasked(photos, tmp_path):
    output = tmp_path / "sheet.png"
    flags = ["preview", photos, "--samples", 1, "-o", output]
    make_photo(0, 8, 8).save(output)
    assert "--force" in complaint(*flags)
    assert Image.open(output).size == (8, 8)
    run(*flags, "--force")
    first = output.read_bytes()
    run(*flags, "--seed", 1)
    assert output.read_bytes() != first


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "sheet.jpg"], "cannot end in .jpg"),
        (["-o", "."], "is a folder"),
        (["-o", "absent/sheet.png"], "cannot write absent/sheet.png"),
        (["--samples", 10**6], "limit of 1024"),
    ],
)
def test_a_sheet_that_cannot_be_written_is_refused(photos, tmp_path, flags, message):
    assert message in complaint("preview", photos, *flags, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
