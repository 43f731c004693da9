"""The short examples train."""

import math
import runpy
import sys

import pytest

from support.data import ROOT, write_photos


@pytest.mark.parametrize("name", ["timm_recipe", "two_views", "detector"])
def test_an_example_takes_three_steps(name, request, tmp_path, monkeypatch, capsys):
    arguments = [write_photos(tmp_path, 24)]
    if name == "detector":
        folder = request.getfixturevalue("shared") / "formats/coco/mmpose"
        arguments = [folder, folder / "test_coco.json"]
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / f"examples/torch/{name}.py"))
    losses = [
        float(line.split()[-1]) for line in capsys.readouterr().out.splitlines() if "loss" in line
    ]
    assert len(losses) == 3 and all(0 < loss < math.inf for loss in losses)
