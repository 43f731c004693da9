"""The benchmark's driver and chart, with only the loaders that need no installing."""

import json
import subprocess
import sys
from xml.etree import ElementTree

from support.data import ROOT

BENCHMARKS = ROOT / "tools/benchmark"


def compare(photos, *flags):
    command = [sys.executable, BENCHMARKS / "compare.py", photos, "--workloads", "q75"]
    command += ["--loaders", "loaderd", "loaderd-command", "--seconds=0.01", "--rounds=1", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_table_and_the_chart_show_what_the_json_holds(photos, tmp_path):
    results, svg = tmp_path / "results.json", tmp_path / "chart.svg"
    done = compare(photos, "--json", results)
    assert done.returncode == 0, done.stderr
    subprocess.run([sys.executable, BENCHMARKS / "chart.py", results, svg], check=True)
    labels = list(ElementTree.parse(svg).getroot().itertext())
    found = json.loads(results.read_text())["workloads"]["q75"]["results"]
    assert list(found) == ["loaderd", "loaderd-command"]
    for result in found.values():
        rate = f"{result['images_per_second']:,.0f}"
        assert rate in done.stdout
        assert rate in labels


def test_a_loader_that_fails_is_named_with_its_cause(photos, monkeypatch):
    monkeypatch.setenv("LOADERD_SIMD", "abacus")
    done = compare(photos)
    assert done.returncode == 1
    assert "- loaderd (4:2:0, quality 75) ended with status 1" in done.stdout
    assert "LOADERD_SIMD is 'abacus'" in done.stdout
