"""The files in stored/ were written for release 0.1. Add to them, but never rewrite them."""

import json
import re
import shutil
from pathlib import Path

import pytest

import loaderd
from support.command import answer, digest_of, run
from support.data import write_photos

STORED = Path(__file__).with_name("stored")
DIGEST = 0xF69FE35D4611A5BB


@pytest.fixture
def description(tmp_path, monkeypatch):
    """Beside its data, which is PNG so that no encoder's version changes a pixel."""
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos", 5, "png")
    (tmp_path / "list.csv").write_text("photos/class0/0003.png,2\nphotos/class1/0001.png,0\n")
    return Path(shutil.copy(STORED / "description-1.json", tmp_path))


def test_the_stored_description_gives_the_same_samples(description):
    assert digest_of(description, "--epochs", 2) == DIGEST


def keys_in(*logs):
    """Each sample's index, source and visit, by the epoch and position of its step."""
    text = "".join(log.read_text() for log in logs)
    steps = re.findall(r"^step (\d+) \d+ (\d+) (.*) end$", text, re.MULTILINE)
    return {(epoch, position): re.sub(r":\w+", "", samples) for epoch, position, samples in steps}


@pytest.fixture
def todays_log(description):
    stored = json.loads(description.read_text())
    options = stored.pop("loader")
    data = loaderd.Dataset.from_description(stored)
    with loaderd.Loader(data, num_workers=0, digest_log="today", **options) as loader:
        for _ in range(2):
            list(loader)
    assert loader.digest == DIGEST
    return Path("today")


def test_the_stored_log_has_the_samples_of_a_run_of_today(todays_log):
    assert keys_in(*STORED.glob("digest-log-1*")) == keys_in(todays_log)


def test_diff_says_that_the_stored_log_has_other_pixels(todays_log):
    result = answer("diff", STORED / "digest-log-1", todays_log, status=1)
    assert result["compared"] == 24
    assert 0 < result["differing"] < 24
    settings = {setting["name"]: (setting["a"], setting["b"]) for setting in result["settings"]}
    assert settings.pop("pixels") == ("Pillow 12", "Pillow 13")
    assert settings.pop("loaderd") == ("0.1.0", loaderd.__version__)
    assert settings.keys() <= {"world_size", "simd"}
    assert "The releases' pixels differ" in result["first"]["cause"]
    printed = run("diff", todays_log, STORED / "digest-log-1", status=1).stdout
    assert "releases whose pixels differ: those of Pillow 13 in A, and of Pillow 12 in B" in printed
