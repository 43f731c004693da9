"""States that released versions saved. Every later version must go on from them to the same bytes.

The stored files are never changed. A new state format adds one: run this file to print it.
"""

import itertools
import json
import tempfile
from pathlib import Path

import pytest

import loaderd
from support import containers
from support.data import train_ops, write_photos

STORED = sorted(Path(__file__).parent.glob("states-*.json"))


def write_datasets(folder):
    """From PPM files, whose bytes no encoder's version changes."""
    root = write_photos(folder / "photos", 20, "ppm")
    samples = containers.samples_of(root)
    lines = [f"{path.relative_to(root)},{path.parent.name}\n" for path in sorted(root.glob("*/*"))]
    ops = train_ops(16)
    photos = loaderd.ImageFolder(root, ops)
    listed = loaderd.FileList(containers.write(folder / "list", "".join(lines).encode()), ops, root)
    return {
        "ImageFolder": photos,
        "FileList": listed,
        **{
            kind: getattr(loaderd, kind)(containers.write(folder / kind, encode(samples)), ops)
            for kind, encode in containers.ENCODERS.items()
        },
        "mix": loaderd.mix([photos, listed], [1, 3]),
        "balance": loaderd.balance(photos, [1, 2, 3]),
    }


def save(data):
    """A state in mid-epoch, and what follows it."""
    with loaderd.Loader(data, 4, shuffle=True, seed=7, num_workers=0, digest=True) as loader:
        loader.set_epoch(3)
        batches = iter(loader)
        list(itertools.islice(batches, 2))
        state, before = loader.state_dict(), int(loader.digest)
        indices = [index for batch in batches for index in batch["index"].tolist()]
        digest = (loader.digest - before) % 2**64
    return {"state": state, "indices": indices, "digest": f"{digest:016x}"}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOADERD_CACHE", str(tmp_path_factory.mktemp("cache")))
        return write_datasets(tmp_path_factory.mktemp("stored"))


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.name)
def test_a_stored_state_goes_on_as_it_did_when_it_was_saved(file, datasets):
    for kind, stored in json.loads(file.read_text()).items():
        with loaderd.Loader(datasets[kind], 5, shuffle=True, num_workers=2, digest=True) as loader:
            loader.load_state_dict(stored["state"])
            indices = [index for batch in loader for index in batch["index"].tolist()]
            assert (indices, f"{loader.digest:016x}") == (stored["indices"], stored["digest"]), kind


def test_the_present_format_is_among_those_stored(datasets):
    now = {kind: save(data) for kind, data in datasets.items()}
    assert now in [json.loads(file.read_text()) for file in STORED]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        saved = {kind: save(data) for kind, data in write_datasets(Path(folder)).items()}
    lines = (f"  {json.dumps(kind)}: {json.dumps(each)}" for kind, each in saved.items())
    print("{", ",\n".join(lines), "}", sep="\n")
