import os

import pytest

import loaderd
from support.gpu import FAKE_MODULE, Fake


@pytest.fixture
def fake(monkeypatch):
    """Afterwards, no call may have been out of order, and nothing may be left on the device."""
    if not FAKE_MODULE.exists():
        pytest.skip("needs the fake device, which `tools/dev build all` builds")
    monkeypatch.setenv("LOADERD_CUDA_MODULE", str(FAKE_MODULE))
    device = Fake()
    yield device
    device.close()
    counts = device.counts
    assert (counts.faults, counts.pinned_bytes) == (0, 0)
    assert (counts.handles, counts.device_bytes) == (0, 0)


@pytest.fixture
def real(monkeypatch):
    monkeypatch.delenv("LOADERD_CUDA_MODULE", raising=False)
    try:
        loaderd.Loader(loaderd.Range(1), device="cuda")
    except loaderd.DeviceError as error:
        if os.environ.get("LOADERD_REQUIRE_GPU"):
            raise
        pytest.skip(f"needs a GPU: {error}")


@pytest.fixture(params=["fake", "real"])
def gpu(request):
    """The fake device, then a real one as None."""
    return request.getfixturevalue(request.param)
