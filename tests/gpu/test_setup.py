"""Choosing a device, and what is said when there is none."""

import contextlib
import ctypes
import shutil
from pathlib import Path

import numpy as np
import pytest

import loaderd
from support.data import train_ops
from support.streams import small_crops

MODULE = Path(loaderd.__file__).with_name("libloaderd-cuda.so")


@pytest.fixture
def data(photos):
    return small_crops(photos)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "CUDA module is missing.*nvcc"), (b"text", "does not load")]
)
def test_no_module_is_an_error(data, monkeypatch, tmp_path, content, message):
    monkeypatch.setenv("LOADERD_CUDA_MODULE", str(tmp_path / "module.so"))
    if content:
        (tmp_path / "module.so").write_bytes(content)
    with pytest.raises(loaderd.DeviceError, match=message):
        loaderd.Loader(data, device="cuda")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_no_driver_is_an_error(data, monkeypatch):
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("needs a machine with no NVIDIA driver")
    monkeypatch.delenv("LOADERD_CUDA_MODULE", raising=False)
    with pytest.raises(loaderd.DeviceError, match="NVIDIA driver is missing"):
        loaderd.Loader(data, device="cuda")


def test_the_fake_device_is_not_installed():
    assert not list(MODULE.parent.rglob("*fake*"))


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", 0])
def test_a_device_that_has_no_meaning_is_refused(data, device):
    with pytest.raises(loaderd.ArgumentError, match="device must be"):
        loaderd.Loader(data, device=device)


def test_device_decode_needs_a_device(data):
    with pytest.raises(loaderd.ArgumentError, match='needs device="cuda"'):
        loaderd.Loader(data, device_decode=True)


def test_a_gpu_that_is_not_there_is_an_error(gpu, data):
    with pytest.raises(loaderd.DeviceError, match="there is no cuda:99"):
        loaderd.Loader(data, device="cuda:99")


def test_only_the_chosen_device_is_used_and_only_from_the_first_batch(fake, data):
    with loaderd.Loader(data, 4, device="CUDA:1", device_decode=True, num_workers=1) as loader:
        assert fake.counts.used_devices == 0
        batch = next(iter(loader))
        assert fake.counts.used_devices == 0b10
        assert batch["image"].__dlpack_device__() == (2, 1)
        assert loader.stats()["device"]["id"] == 1


def test_a_device_that_decodes_wrongly_is_refused(fake, data):
    fake.settings.miscomputes = 1
    loader = loaderd.Loader(data, device="cuda", device_decode=True, num_workers=0)
    with loader, pytest.raises(loaderd.DeviceError, match="does not decode JPEGs to the CPU's"):
        next(iter(loader))


def test_a_digest_shows_what_the_device_made(fake, data):
    def digest():
        with loaderd.Loader(data, 40, device="cuda", digest=True, num_workers=0) as loader:
            next(iter(loader))
            return loader.digest

    sound = digest()
    fake.settings.miscomputes = 1
    assert digest() != sound


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_device_array_of_any_type_is_exported_to_the_host(gpu, photos, dtype):
    import torch

    data = loaderd.ImageFolder(photos, train_ops(16, dtype=dtype))
    with loaderd.Loader(data, 4, device="cuda", num_workers=0) as loader:
        image = next(iter(loader))["image"]
    copy = torch.from_dlpack(image.__dlpack__(dl_device=(1, 0)))
    assert (copy.device.type, copy.dtype) == ("cpu", getattr(torch, dtype))
    assert copy.view(torch.uint8).numpy().tobytes() == image.numpy().tobytes()


def test_a_device_array_says_what_it_is(gpu, data):
    with loaderd.Loader(data, 4, device="cuda:0", num_workers=0) as loader:
        batch = next(iter(loader))
    image = batch["image"]
    assert repr(image) == "DeviceArray(shape=(4, 3, 32, 32), dtype=float32, device=cuda:0)"
    assert (type(batch["index"]), type(batch["valid"])) == (np.ndarray, np.ndarray)
    with pytest.raises(TypeError, match=r"numpy\(\) method"):
        np.asarray(image)
    assert np.array_equal(np.from_dlpack(image, device="cpu"), image.numpy())
    for request in [{"dl_device": (2, 1)}, {"dl_device": (1, 0), "copy": False}]:
        with pytest.raises(BufferError):
            image.__dlpack__(**request)
