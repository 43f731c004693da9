import pytest

from support import data


@pytest.fixture(scope="session")
def shared():
    """The folder of real photos and other people's files."""
    if not data.SHARED.is_dir():
        pytest.skip(f"needs the real data in {data.SHARED}")
    return data.SHARED


@pytest.fixture(scope="session")
def imagenet(shared):
    return shared / "imagenet"


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """An ImageFolder of 37 small generated JPEGs in 3 classes. Tests must not change it."""
    return data.write_photos(tmp_path_factory.mktemp("photos"), 37)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    """Keeps the user's cache folder out of the tests."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
