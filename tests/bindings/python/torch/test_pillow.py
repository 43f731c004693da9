"""Pillow code gives the same with loaderd's decoder in Pillow's place as without."""

import copy
import io
import os
import pickle
import random

import datasets
import numpy as np
import pytest
import timm.data
from PIL import Image, ImageChops, ImageDraw, ImageFile, ImageFilter, ImageOps, JpegImagePlugin
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from loaderd._pillow import deferred, plugin
from loaderd.torch import DataLoader
from support.data import make_photo


def encode(image, **options):
    file = io.BytesIO()
    image.save(file, "JPEG", **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def files():
    photo, exif = make_photo(3, 83, 121), Image.Exif()
    exif[274] = 6
    whole = encode(photo, subsampling=2, comment=b"hello")
    return {
        "420": whole,
        "444": encode(photo, subsampling=0, quality=95, icc_profile=b"profile"),
        "turned": encode(photo, exif=exif),
        "restarts": encode(photo, restart_marker_blocks=3),
        "grey": encode(photo.convert("L")),
        "progressive": encode(photo, progressive=True),
        "cmyk": encode(photo.convert("CMYK")),
        "cut": whole[: len(whole) // 2],
        "no end": whole[:-2],
    }


@pytest.fixture(scope="module")
def paths(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jpegs") / "class"
    folder.mkdir()
    for name, file in files.items():
        (folder / f"{name}.jpg").write_bytes(file)
    return sorted(folder.iterdir())


def state_of(value):
    if not isinstance(value, Image.Image):
        return value
    kind = type(value).__name__, value.__class__
    return kind, value.mode, value.size, dict(value.info), dict(value.getexif()), value.tobytes()


def outcome_of(action, *arguments):
    try:
        return state_of(action(*arguments))
    except Exception as error:
        return type(error), str(error).partition(" at 0x")[0]


class Reads:
    def __init__(self, paths, read):
        self.paths, self.read = paths, read

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return outcome_of(self.read, self.paths[index])


def compare_with_pillow(dataset, monkeypatch, num_workers=0):
    """Returns how many images loaderd decoded."""
    results = []
    for setting in ("0", "1"):
        monkeypatch.setenv("LOADERD_PILLOW", setting)
        options = {"collate_fn": len, "seed": 1, "digest": True, "num_workers": num_workers}
        with DataLoader(dataset, 4, **options) as loader:
            assert sum(loader) == len(dataset)
            results.append((loader.digest, loader.stats()["pillow_images"]))
    (theirs, none), (ours, taken) = results
    assert ours == theirs and none == 0
    return taken


def closed_file(path):
    with open(path, "rb") as file:
        image = Image.open(file).convert("RGB")
    return image.resize((20, 30))


def closed_too_early(path):
    with open(path, "rb") as file:
        image = Image.open(file)
    return image.convert("RGB")


def left_behind(path):
    with Image.open(path) as image:
        loaded = image.convert("RGB")
    return state_of(image), image.fp, image.tile, state_of(loaded)


def drafted(path):
    image = Image.open(path)
    image.draft("RGB", (30, 20))
    return image.convert("RGB")


def thumbnail(path):
    images = [Image.open(path), Image.open(path).convert("RGB")]
    for image in images:
        image.thumbnail((40, 40))
    return list(map(state_of, images))


def drawn_on(path):
    image = Image.open(path).convert("RGB")
    before = image.crop((0, 0, 9, 9))
    image.putpixel((1, 1), (1, 2, 3))
    image.load()[2, 2] = (4, 5, 6)
    ImageDraw.Draw(image).line((0, 0, 50, 9), "red")
    return state_of(before), state_of(image)


def tried(path):
    try:
        image = Image.open(path).convert("RGB")
    except OSError:
        return "bad"
    return image.crop((0, 0, 8, 8))


def filled_in(path):
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        return Image.open(path).convert("RGB").resize((9, 9))
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False


def pickled(path):
    images = [Image.open(path), Image.open(path).convert("RGB")]
    assert b"loaderd" not in (stored := pickle.dumps(images)).replace(bytes(path), b"")
    return list(map(state_of, pickle.loads(stored)))


def kept_access(path):
    images = [Image.open(path).convert("RGB") for _ in range(2)]
    accesses = [image.load() for image in images]
    images[0].close()
    images[1].thumbnail((10, 10))
    return [access[30, 30] for access in accesses]


def warped(path):
    image = Image.open(path).convert("RGB")
    steps = [v2.RandomRotation(90, 2, True), v1.RandomAffine(9, fill=3), v2.RandomPerspective(p=1)]
    return [state_of(step(image)) for step in steps], state_of(image.resize((9, 99), Image.LANCZOS))


def many_views(path):
    image = Image.open(path).convert("RGB")
    return [state_of(v1.RandomResizedCrop(16)(image)) for _ in range(5)]


WAYS = {
    "closed file": closed_file,
    "BytesIO": lambda path: Image.open(io.BytesIO(path.read_bytes())).convert("RGB"),
    "asarray": lambda path: np.asarray(Image.open(path)),
    "exif_transpose": lambda path: ImageOps.exif_transpose(Image.open(path)).convert("RGB"),
    "thumbnail": thumbnail,
    "putpixel": drawn_on,
    "pickling": pickled,
    "try": tried,
    "LOAD_TRUNCATED_IMAGES": filled_in,
    "left behind": left_behind,
    "many views": many_views,
    "kept access": kept_access,
    "warped": warped,
    "fill by type": lambda path: v2.Pad(2, {Image.Image: 99})(Image.open(path).convert("RGB")),
    "equality": lambda path: Image.open(path).convert("RGB") == Image.open(path).convert("RGB"),
    "grey": lambda path: Image.open(path).convert("L").resize((7, 7)),
}


@pytest.mark.parametrize("way", WAYS)
def test_common_code_gives_the_same_and_takes_our_decoder(paths, way, monkeypatch):
    assert compare_with_pillow(Reads(paths, WAYS[way]), monkeypatch) >= 4


@pytest.mark.parametrize("read", [drafted, closed_too_early])
def test_code_that_is_left_to_pillow_gives_the_same(paths, read, monkeypatch):
    assert compare_with_pillow(Reads(paths, read), monkeypatch) == 0


def test_libraries_own_readers(photos, monkeypatch):
    names = [str(path) for path in sorted(photos.glob("*/*"))]
    hub = datasets.Dataset.from_dict({"image": names}).cast_column("image", datasets.Image())
    timms = timm.data.ImageDataset(str(photos))
    timms.transform = timm.data.create_transform(32, True, auto_augment="rand-m9-mstd0.5-inc1")
    training = v1.Compose([v1.RandomResizedCrop(20), v1.RandomHorizontalFlip(), v1.ToTensor()])
    for dataset in (hub, timms, ImageFolder(photos, training)):
        assert compare_with_pillow(dataset, monkeypatch, num_workers=2) >= len(names)


def test_every_shared_file(shared, monkeypatch):
    def read(path):
        image = Image.open(path).convert("RGB")
        return state_of(v1.RandomResizedCrop(50)(image)), state_of(image)

    paths = sorted(path for path in shared.rglob("*") if path.is_file())
    assert compare_with_pillow(Reads(paths, read), monkeypatch, num_workers=2) > 190


def test_outside_a_sample_pillow_is_left_alone(paths):
    assert list(DataLoader(Reads(paths[:1], lambda path: Image.open(path).size), None))
    assert type(Image.open(paths[0])) is JpegImagePlugin.JpegImageFile


def test_what_differs_from_the_installed_pillow_is_left_to_it(monkeypatch):
    own_resize, own_load = Image.Image.resize, JpegImagePlugin.JpegImageFile.load_end

    def other_bicubic(image, size, resample):
        return own_resize(image, size, Image.LANCZOS if resample == Image.BICUBIC else resample)

    monkeypatch.setattr(deferred, "filters", {})
    monkeypatch.setattr(Image.Image, "resize", other_bicubic)
    assert plugin._agrees_with_pillow.__wrapped__()
    assert set(deferred.filters) == set(deferred.ALL_FILTERS) - {Image.BICUBIC}
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile, "load_end", lambda im: own_load(im) or im.im.fillband(0, 9)
    )
    assert not plugin._agrees_with_pillow.__wrapped__()


def open_twins(file):
    assert plugin.is_usable()
    ours, theirs = (Image.open(io.BytesIO(file)) for _ in range(2))
    deferred.defer(ours)
    return ours, theirs


def draw_call(draw, size):
    width, height = size
    left, top = draw.randint(-1, width), draw.randint(0, height)
    box = (left, top, draw.randint(left, width + 1), draw.randint(top - 1, height))
    new_size = (draw.randint(0, 150), draw.randint(1, 150))
    resample, method = draw.choice([None, *Image.Resampling, 99]), draw.choice([*Image.Transpose])
    mode = draw.choice(["RGB", "RGB", "RGB", "L", "RGBA", "P", None])
    deferrable = [
        lambda im: im.convert(mode),
        lambda im: im.crop(box),
        lambda im: im.resize(new_size, resample),
        lambda im: im.resize(list(new_size), resample=Image.BILINEAR),
        lambda im: im.transpose(method),
        lambda im: im.copy(),
        lambda im: im.load() and None,
    ]
    others = [
        lambda im: im.resize(new_size, box=(0, 0, 1, 1)),
        lambda im: im.resize(new_size, reducing_gap=2),
        lambda im: im.crop([side + 0.5 for side in box]),
        lambda im: im.putpixel((0, 0), 7),
        lambda im: im.load()[left, top],
        lambda im: im.load().__setitem__((0, 0), 9),
        lambda im: im.getpixel((0, 0)),
        lambda im: im.paste(5, box),
        lambda im: im.putalpha(9),
        lambda im: im.putpalette(bytes(range(255, -1, -1)) * 3),
        lambda im: im.frombytes(bytes(width * height * 4)),
        lambda im: im.thumbnail(new_size),
        lambda im: im.draft("L", (20, 20)),
        lambda im: im.close(),
        lambda im: im.verify(),
        lambda im: im.__exit__(),
        lambda im: im.seek(0),
        lambda im: im.info.update(transparency=3),
        lambda im: im.rotate(30),
        lambda im: im.filter(ImageFilter.SHARPEN),
        lambda im: im.histogram(),
        lambda im: (im.readonly, im.format, getattr(im, "fp", 0) is None),
        lambda im: np.array(im).tobytes(),
        lambda im: im.tobytes("raw", "BGR"),
        lambda im: ImageChops.add(im, im),
        lambda im: ImageOps.exif_transpose(im, in_place=True),
        lambda im: encode(im),
        copy.copy,
        copy.deepcopy,
    ]
    return draw.choice(deferrable if draw.random() < 0.7 else others)


@pytest.mark.filterwarnings("ignore")
def test_random_sequences_of_calls(files):
    for seed in range(int(os.environ.get("LOADERD_SEQUENCES", 4000))):
        draw = random.Random(seed)
        pairs = [open_twins(draw.choice([*files.values()]))]
        for _ in range(draw.randint(1, 8)):
            pair = pairs[-1] if draw.random() < 0.7 else draw.choice(pairs)
            call, results = draw_call(draw, pair[1].size), []
            for image in pair:
                try:
                    results.append(call(image))
                except Exception as error:
                    results.append((type(error), str(error)))
            if all(isinstance(each, Image.Image) for each in results):
                pairs.append(results)
            else:
                assert results[0] == results[1], (seed, call.__code__.co_firstlineno)
        for ours, theirs in pairs:
            assert outcome_of(lambda im: im, ours) == outcome_of(lambda im: im, theirs), seed


def test_damaged_files_fail_at_the_same_call_or_give_the_same_pixels(files):
    draw = random.Random(0)
    for trial in range(1500):
        file = bytearray(files[draw.choice(["420", "444", "restarts", "grey"])])
        for _ in range(draw.randint(1, 3)):
            file[draw.randrange(160, len(file))] = draw.choice([0, 255, draw.randrange(256)])
        try:
            pair = open_twins(bytes(file))
        except Exception:
            continue
        if max(pair[0].size) > 1000:
            continue
        loads = [outcome_of(lambda im: im.load() and None, image) for image in pair]
        views = [outcome_of(lambda im: im.convert("RGB").crop((9, 9, 50, 40)), im) for im in pair]
        assert (loads[0], views[0]) == (loads[1], views[1]), trial
