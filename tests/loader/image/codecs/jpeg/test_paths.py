"""Which JPEG decoder runs, as a loader's user sees it."""

import numpy as np
import pytest
from PIL import Image

import loaderd
from support.data import eval_ops, make_photo, train_ops, write_photos
from support.trainers import all_processes


def run(folder, num_workers):
    """The digest of an epoch, and how many images each decoder made."""
    data = loaderd.ImageFolder(folder, train_ops())
    with loaderd.Loader(data, 8, shuffle=True, digest=True, num_workers=num_workers) as loader:
        for _ in loader:
            pass
        stats = loader.stats()
    if not stats["simd"].startswith("AVX"):
        pytest.skip("the lane decoder needs AVX2")
    return loader.digest, {path: count for path, count in stats["decode_paths"].items() if count}


@pytest.mark.parametrize("num_workers", [0, 2])
def test_stats_name_the_decoder_and_the_variable_forces_libjpeg(tmp_path, monkeypatch, num_workers):
    write_photos(tmp_path, 9)
    make_photo(0, 80, 90).save(tmp_path / "class0" / "progressive.jpg", progressive=True)
    make_photo(1, 80, 90).convert("CMYK").save(tmp_path / "class0" / "cmyk.jpg")
    monkeypatch.delenv("LOADERD_JPEG", raising=False)
    digest, paths = run(tmp_path, num_workers)
    assert paths == {"jpeg_lanes": 9, "libjpeg": 2}
    monkeypatch.setenv("LOADERD_JPEG", "libjpeg")
    assert run(tmp_path, num_workers) == (digest, {"libjpeg": 11})


def test_real_photos_go_through_the_lanes_with_libjpegs_digest(imagenet, monkeypatch):
    monkeypatch.delenv("LOADERD_JPEG", raising=False)
    digest, paths = run(imagenet, 2)
    assert paths == {"jpeg_lanes": 200}
    monkeypatch.setenv("LOADERD_JPEG", "libjpeg")
    assert run(imagenet, 2) == (digest, {"libjpeg": 200})


@pytest.fixture(scope="module")
def camera_photos(tmp_path_factory):
    root = tmp_path_factory.mktemp("camera")
    (root / "class0").mkdir()
    photo = Image.fromarray(np.tile(make_photo(0, 300, 400), (10, 10, 1)))
    photo.save(root / "class0" / "0.jpg", quality=92)
    assert (root / "class0" / "0.jpg").stat().st_size > 4_000_000
    return root


@pytest.mark.parametrize("decoder", ["auto", "libjpeg"])
@pytest.mark.parametrize("make_ops", [train_ops, eval_ops])
def test_twelve_megapixels_take_under_30_mb_a_worker(camera_photos, monkeypatch, decoder, make_ops):
    monkeypatch.setenv("LOADERD_JPEG", decoder)
    data = loaderd.ImageFolder(camera_photos, make_ops())
    with loaderd.Loader(data, 1, num_workers=1) as loader:
        for _ in range(3):
            assert len(list(loader)) == 1
        with open(f"/proc/{all_processes(loader)[1]}/status") as status:
            (peak_kib,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak_kib * 1024 < 30_000_000
