"""Editors and mypy see every op and dataset."""

import runpy

import mypy.api

from support.data import ROOT

SCRIPT = """
import pathlib
import numpy as np
import loaderd
from loaderd import ops

crop = ops.RandomChoice([ops.RandomCrop((3, 4)), [ops.Resize(None, max_size=9)]], p=[1, 2])
data = loaderd.WebDataset(pathlib.Path("a"), [crop], mask="png", label=None)
loaderd.Loader(loaderd.mix([data.subset(np.arange(3)), data], weights=[1, 2.5]))
ops.RandomCorp(3)  # wrong
ops.RandomCrop(3, pading=1)  # wrong
ops.RandomCrop()  # wrong
ops.RandomHorizontalFlip("half")  # wrong
loaderd.ImageFolders("a")  # wrong
loaderd.ImageFolder("a", exif=[])  # wrong
"""


def test_the_stubs_are_those_of_the_catalog():
    stubs = runpy.run_path(str(ROOT / "tools" / "stubs.py"))["stubs"]()
    assert stubs
    for path, text in stubs.items():
        assert path.read_text() == text, "run tools/dev run python tools/stubs.py"


def test_mypy_finds_each_mistake_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "script.py").write_text(SCRIPT)
    # Following the package's imports of torch would take a minute.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-torch.*,loaderd.torch.*]\nfollow_imports=skip"
    )
    report = mypy.api.run(["--strict", "script.py"])[0]
    found = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert found == {n for n, line in enumerate(SCRIPT.splitlines(), 1) if "# wrong" in line}, (
        report
    )
