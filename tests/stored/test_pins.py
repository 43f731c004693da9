"""What every dataset and op gives, which a new release must give too.

Run this file to pin new cases. It only adds to catalog.json and streams.json, which never change.
With `--pixels` it rewrites pixels.json, for a release whose changelog says that pixels change.
"""

import hashlib
import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

import loaderd
from stored import pin_files
from stored.cases import write_cases

STREAMS = pin_files.read("streams")


def catalog():
    """Each op's and dataset's parameters, as `name` or `name=default`."""
    return {
        kind["name"]: [
            each["name"] + (f"={json.dumps(each['default'])}" if "default" in each else "")
            for each in kind["parameters"]
        ]
        for kinds in json.loads(loaderd._native.catalog()).values()
        for kind in kinds
    }


def checksum(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def contents(field):
    if isinstance(field, list):
        return [each if isinstance(each, str) else contents(each) for each in field]
    return [field.shape, field.tobytes().hex()]


def type_of(field):
    return getattr(field[0] if isinstance(field, list) else field, "dtype", "str")


def go_on(data, options, state, folder):
    """What follows `state`: that which may never change, and that which pixels decide."""
    with loaderd.Loader(data, shuffle=True, num_workers=0, digest=True, **options) as loader:
        loader.load_state_dict(state)
        batches = list(loader)
    keys = [
        (int(index), int(batch["source"][row]) if "source" in batch else 0)
        for batch in batches
        for row, index in enumerate(batch["index"])
    ]
    explained = [data.explain(index, 7, 3, source=source) for index, source in keys]
    explained = json.loads(json.dumps(explained).replace(f"{folder}/", ""))
    names = [name for name in batches[0] if name != "image"]
    stream = {
        "indices": " ".join(str(index) for index, _ in keys),
        "fields": " ".join(f"{k}:{type_of(v)}" for k, v in batches[0].items()),
        "all_but_images": checksum([[contents(each[name]) for name in names] for each in batches]),
        "first_explained": explained[0],
        "all_explained": checksum(explained),
    }
    digest = f"{loader.digest:016x}"
    if "image" not in batches[0]:
        return stream | {"digest": digest}, None
    # The digest leaves out batch ops.
    return stream, {"digest": digest, "images": checksum([contents(b["image"]) for b in batches])}


def state_after_a_batch(data, options):
    with loaderd.Loader(data, shuffle=True, seed=7, num_workers=0, **options) as loader:
        loader.set_epoch(3)
        next(iter(loader))
        return loader.state_dict()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pins")


@pytest.fixture(scope="module")
def cases(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOADERD_CACHE", str(folder / "cache"))
        return write_cases(folder)


@pytest.mark.parametrize("name", STREAMS)
def test_the_state_and_its_fingerprints_are_as_pinned(name, cases):
    assert state_after_a_batch(*cases[name]) == STREAMS[name]["state"]


@pytest.mark.parametrize("name", STREAMS)
def test_the_pinned_state_goes_on_as_pinned(name, cases, folder):
    state = STREAMS[name]["state"]
    stream, pixels = go_on(*cases[name], state, folder)
    assert {"state": state, **stream} == STREAMS[name]
    assert pixels == pin_files.read("pixels").get(name)


def test_the_catalog_only_gains_optional_parameters_at_the_end():
    now = catalog()
    for name, pinned in pin_files.read("catalog").items():
        assert now[name][: len(pinned)] == pinned, name
        assert all("=" in parameter for parameter in now[name][len(pinned) :]), name


def test_every_op_and_dataset_is_pinned(cases):
    advice = "add a case to cases.py, then run test_pins.py"
    assert {name.split()[0] for name in cases} == catalog().keys(), advice
    assert cases.keys() == STREAMS.keys(), advice
    assert catalog().keys() == pin_files.read("catalog").keys(), advice


def pin(folder, rewrites_pixels):
    os.environ["LOADERD_CACHE"] = str(folder / "cache")
    streams, all_pixels = {}, {}
    for name, case in write_cases(folder).items():
        state = state_after_a_batch(*case)
        stream, pixels = go_on(*case, state, folder)
        streams[name] = {"state": state, **stream}
        if pixels is not None:
            all_pixels[name] = pixels
    pin_files.add_missing("catalog", catalog())
    pin_files.add_missing("streams", streams)
    (pin_files.write if rewrites_pixels else pin_files.add_missing)("pixels", all_pixels)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pin(Path(scratch), "--pixels" in sys.argv)
