import pytest

from support import containers


@pytest.fixture(scope="session")
def samples(photos):
    return containers.samples_of(photos)


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path_factory):
    """An empty cache folder that does not exist yet."""
    folder = tmp_path_factory.mktemp("cache") / "loaderd"
    monkeypatch.setenv("LOADERD_CACHE", str(folder))
    return folder


@pytest.fixture
def formats(shared):
    return shared / "formats"
