"""Each folder includes only what the table in docs/architecture.md allows it."""

import re

import pytest

from support.data import ROOT

ROWS = re.findall(
    r"^\| `(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE
)
USES = {folder: set(re.findall(r"`(\w+)/`", uses)) for folder, uses in ROWS}


def includes_from_elsewhere(folder, allowed):
    files = [*(ROOT / folder).rglob("*.[ch]*")]
    assert files
    return [
        f"{file.relative_to(ROOT)} includes {path}"
        for file in files
        if file.suffix in (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")
        for path, top in re.findall(r'#include ["<]((\w+)/[^">]*)', file.read_text())
        if top in USES and top not in allowed
    ]


@pytest.mark.parametrize("folder", ["rng", "shm", "loader", "workers", "gpu", "bindings"])
def test_a_folder_uses_only_those_listed_for_it(folder):
    assert includes_from_elsewhere(folder, {folder, *USES[folder]}) == []


@pytest.mark.parametrize("folder", ["bindings/cpp", "bindings/python", "tools/cli", "examples"])
def test_a_client_sees_only_the_c_interface(folder):
    assert includes_from_elsewhere(folder, set()) == []
