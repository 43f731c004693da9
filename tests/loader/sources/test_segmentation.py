import numpy as np
import pytest
from PIL import Image

import loaderd
from loaderd import ops
from support.data import MEAN, STD, make_photo
from support.oracle import assert_same_bits, replay

CLASSES = np.random.default_rng(0).integers(0, 256, (50, 70), np.uint8)
TRAINING = [
    ops.RandomShortestSize(list(range(30, 120))),
    ops.RandomHorizontalFlip(),
    ops.RandomCrop(64, pad_if_needed=True),
    ops.Normalize(MEAN, STD),
]


def palette_image(classes):
    image = Image.fromarray(classes)
    image.putpalette(np.random.default_rng(1).bytes(768))
    return image


def write(root, images, masks, mask=None):
    for names, image in [(images, make_photo(0, 50, 70)), (masks, mask or palette_image(CLASSES))]:
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(root / name)
    return root / "i", root / "m"


@pytest.fixture
def pair(tmp_path):
    return write(tmp_path, ["i/a.jpg"], ["m/a.png"])


def sources(data, root):
    return [data.explain(i)["source"].removeprefix(f"{root}/") for i in range(len(data))]


def assert_one_geometry(data, mask_path, ignore_index=255, epochs=8):
    transform = data.description["transform"]
    with Image.open(mask_path) as file:
        mask = Image.fromarray(np.asarray(file).astype(np.int32))
    for epoch in range(epochs):
        sample, drawn = data.sample(0, epoch=epoch), data.explain(0, epoch=epoch)
        with Image.open(drawn["source"]) as image:
            assert_same_bits(sample["image"], replay(transform, drawn["ops"], image.convert("RGB")))
        moves = [
            n for n, op in enumerate(transform) if op["op"] not in ("Normalize", "ColorJitter")
        ]
        expected = replay(
            [transform[n] for n in moves],
            [drawn["ops"][n] for n in moves],
            mask,
            interpolation="nearest",
            fill=ignore_index,
        )
        assert sample["mask"].dtype == np.int64
        assert np.array_equal(sample["mask"], expected)
        assert np.array_equal(data.trace(0, len(transform), epoch=epoch)["mask"], expected)


@pytest.mark.parametrize(
    "transform",
    [
        TRAINING,
        [ops.RandomResizedCrop((33, 91)), ops.ColorJitter(0.5), ops.RandomVerticalFlip()],
        [ops.RandomHorizontalFlip(), ops.Resize(77), ops.CenterCrop(60), ops.Resize((49, 14))],
        [ops.ResizeWithPad(96, fill=114)],
        [ops.Pad((1, -2, 3, 4), fill=9), ops.Pad(80, padding_mode="reflect"), ops.Resize(100)],
        [ops.RandomChoice([ops.Pad(3, padding_mode="edge"), ops.RandomCrop(20)])],
    ],
)
@pytest.mark.parametrize("ignore_index", [255, -100])
def test_image_and_mask_share_one_geometry(pair, transform, ignore_index):
    data = loaderd.Segmentation(*pair, transform, ignore_index=ignore_index)
    assert_one_geometry(data, pair[1] / "a.png", ignore_index)


@pytest.mark.parametrize("name", ["labelme-voc", "cutie"])
def test_published_pairs_in_one_folder(shared, name):
    folder = shared / "formats" / "segmentation" / name
    data = loaderd.Segmentation(folder, folder, [ops.RandomShortestSize([300, 700]), *TRAINING[1:]])
    assert len(data) == 1
    assert_one_geometry(data, next(folder.glob("*.png")), epochs=3)


def test_center_crop_pads_the_mask_with_the_ignore_index(pair):
    mask = loaderd.Segmentation(*pair, ops.CenterCrop((54, 70)), ignore_index=-1).sample(0)["mask"]
    assert np.array_equal(mask, np.pad(CLASSES.astype(int), [(2, 2), (0, 0)], constant_values=-1))


@pytest.mark.parametrize(
    ("name", "classes", "make"),
    [
        *((f"a.{suffix}", CLASSES, palette_image) for suffix in ["png", "bmp", "tif"]),
        *((f"a.{suffix}", CLASSES, Image.fromarray) for suffix in ["png", "bmp", "tif", "pgm"]),
        *(
            (f"a.{suffix}", CLASSES * np.uint16(257), Image.fromarray)
            for suffix in ["png", "tif", "pgm"]
        ),
        ("a.tif", CLASSES * np.int32(3), Image.fromarray),
        ("a.png", CLASSES > 99, Image.fromarray),
    ],
)
def test_a_mask_keeps_its_raw_indices(tmp_path, name, classes, make):
    folders = write(tmp_path, ["i/a.jpg"], [f"m/{name}"], make(classes))
    assert np.array_equal(loaderd.Segmentation(*folders).sample(0)["mask"], classes)


def test_indices_of_a_few_bits_and_transparency_change_nothing(pair):
    palette_image(CLASSES % 4).save(pair[1] / "a.png", bits=2, transparency=1)
    assert np.array_equal(loaderd.Segmentation(*pair).sample(0)["mask"], CLASSES % 4)


@pytest.mark.parametrize("remap", [{0: 255, 1: -7, 255: 0, -1: 9}, [255, -7, *range(2, 255), 0]])
def test_remap_changes_the_listed_classes_and_not_the_padding(pair, remap):
    mask = loaderd.Segmentation(*pair, ops.Pad(1), remap=remap).sample(0)["mask"]
    table = np.array([255, -7, *range(2, 255), 0])
    assert np.array_equal(mask, np.pad(table[CLASSES], 1, constant_values=255))


def test_batches_are_the_same_for_any_worker_count(tmp_path):
    folders = write(tmp_path, [f"i/{n}.jpg" for n in range(6)], [f"m/{n}.png" for n in range(6)])
    data = loaderd.Segmentation(*folders, TRAINING)
    for workers in [0, 2]:
        with loaderd.Loader(data, 6, shuffle=True, num_workers=workers) as loader:
            (batch,) = loader
        assert batch["mask"].shape == (6, 64, 64)
        for row, index in enumerate(batch["index"]):
            assert all(
                np.array_equal(batch[name][row], data.sample(index)[name])
                for name in ["image", "mask"]
            )


def test_files_pair_by_relative_stem(tmp_path):
    folders = write(
        tmp_path, ["i/x/a.1.JPG", "i/y/a.1.png", "i/.b.jpg"], ["m/x/a.1.png", "m/y/a.1.PNG"]
    )
    assert sources(loaderd.Segmentation(*folders), tmp_path) == ["i/x/a.1.JPG", "i/y/a.1.png"]


@pytest.mark.parametrize("masks", ["m", "i"])
def test_suffixes_pair_files_named_as_in_cityscapes(tmp_path, masks):
    write(tmp_path, ["i/a_left.png", f"{masks}/a_color.png"], [f"{masks}/a_ids.png"])
    data = loaderd.Segmentation(
        tmp_path / "i", tmp_path / masks, image_suffix="_left", mask_suffix="_ids"
    )
    assert sources(data, tmp_path) == ["i/a_left.png"]
    assert np.array_equal(data.sample(0)["mask"], CLASSES)


@pytest.mark.parametrize("text", ["c d\na", "\ufeffc d \r\n\r\na.jpg\r\n", "c d\ra\r"])
def test_a_split_chooses_and_orders(tmp_path, text):
    folders = write(tmp_path, ["i/a.jpg", "i/b.jpg", "i/c d.jpg"], ["m/a.png", "m/c d.png"])
    (tmp_path / "val.txt").write_bytes(text.encode())
    data = loaderd.Segmentation(*folders, split=tmp_path / "val.txt")
    assert sources(data, tmp_path) == ["i/c d.jpg", "i/a.jpg"]


@pytest.mark.parametrize(
    ("images", "masks", "split", "message"),
    [
        (["i/b.jpg"], [], None, r"no mask .*/m/b\.\*, to go with b\.jpg; list the stems"),
        ([], ["m/b.png"], None, r"no image .*/i/b\.\*, to go with b\.png"),
        (["i/a.png"], [], None, r"both a\.jpg and a\.png"),
        ([], [], b"a\r\n\r\nz\r\n", r"no image .*/i/z\.\*, which line 3 of .*split"),
        ([], [], b"\n", "split has no images"),
        ([], [], "a".encode("utf-16-le"), "split: it is not text"),
    ],
)
def test_no_file_is_dropped_silently(pair, tmp_path, images, masks, split, message):
    write(tmp_path, images, masks)
    (tmp_path / "split").write_bytes(split or b"")
    with pytest.raises(loaderd.DataError, match=message):
        loaderd.Segmentation(*pair, split=split and tmp_path / "split")


@pytest.mark.parametrize(
    ("mask", "format", "message"),
    [
        (
            Image.new("L", (70, 49)),
            "png",
            r"a\.jpg: the image is 70x50, but its mask .*a\.png is 70x49",
        ),
        (make_photo(0, 50, 70), "png", r"its mask .*a\.png: the mask holds colours"),
        (Image.new("L", (70, 50)), "jpeg", "the mask is a JPEG file"),
        (Image.new("F", (70, 50), 0.5), "tiff", "the mask holds 0.5"),
    ],
)
def test_an_unusable_mask_is_an_error_that_names_it(pair, mask, format, message):
    mask.save(pair[1] / "a.png", format)
    with pytest.raises(loaderd.DataError, match=message):
        loaderd.Segmentation(*pair, ops.Resize((8, 8))).sample(0)


def test_exif_turns_the_photo_to_meet_its_mask(pair):
    exif = Image.Exif()
    exif[0x112] = 6
    make_photo(0, 70, 50).save(pair[0] / "a.jpg", exif=exif)
    with pytest.raises(loaderd.DataError, match="check `exif`"):
        loaderd.Segmentation(*pair, exif=False).sample(0)
    assert loaderd.Segmentation(*pair, exif=True).sample(0)["image"].shape == (3, 50, 70)


@pytest.mark.parametrize("tag", range(1, 9))
def test_exif_is_asked_for_if_the_mask_may_be_the_upright_pictures(tag, pair):
    exif = Image.Exif()
    exif[0x112] = tag
    make_photo(0, 50, 70).save(pair[0] / "a.jpg", exif=exif)
    stored = loaderd.Segmentation(*pair, exif=False).sample(0)["image"]
    unsaid = loaderd.Loader(loaderd.Segmentation(*pair), num_workers=0, on_error="replace")
    if tag in (2, 3, 4):
        with pytest.raises(loaderd.ArgumentError, match="pass exif=True .* or exif=False"):
            next(iter(unsaid))
    else:
        np.testing.assert_array_equal(next(iter(unsaid))["image"][0], stored)


def test_what_cannot_work_on_masks_fails_at_construction(pair):
    with pytest.raises(loaderd.ArgumentError, match="would move the image but not its mask"):
        loaderd.Segmentation(*pair, ops.RandomApply([ops.RandAugment()]))
    with pytest.raises(loaderd.ArgumentError, match="keyed by whole numbers"):
        loaderd.Segmentation(*pair, remap={"road": 1})
    with pytest.raises(loaderd.ArgumentError, match="but not their masks"):
        loaderd.Loader(loaderd.Segmentation(*pair), batch_transform=ops.CutMix())


def test_a_split_may_be_utf16(pair, tmp_path):
    (tmp_path / "split.txt").write_text("a\r\n", encoding="utf-16")
    data = loaderd.Segmentation(*pair, split=tmp_path / "split.txt")
    assert sources(data, tmp_path) == ["i/a.jpg"]


def test_a_mask_in_another_format_is_named(tmp_path):
    with pytest.raises(loaderd.DataError, match=r"m/a\.gif.*save it as PNG"):
        loaderd.Segmentation(*write(tmp_path, ["i/a.jpg"], ["m/a.gif"]))
