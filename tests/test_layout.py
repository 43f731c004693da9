"""Each folder includes only what the table in docs/architecture.md allows it, with no cycle."""

import ast
import graphlib
import re

import pytest

from support.data import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()
TABLE = PAGE.partition("## Folders")[2].partition("\n## ")[0]
ROWS = re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", TABLE, re.MULTILINE)
USES = {folder: set(re.findall(r"`([\w/]+)/`", uses)) for folder, uses in ROWS}
TOPS = ("rng", "shm", "loader", "workers", "gpu", "bindings", "tools", "examples")


def includes():
    """Each source file with each of the project's headers that it names, by their paths."""
    return [
        (str(file.relative_to(ROOT)), path)
        for top in TOPS
        for file in (ROOT / top).rglob("*")
        if file.suffix in (".c", ".h", ".cpp", ".hpp", ".cu")
        for path, first in re.findall(r'#include ["<]((\w+)/[^">]*)', file.read_text())
        if first in TOPS
    ]


def lies_in(path, folder):
    return path.startswith(f"{folder}/")


def test_every_folder_includes_only_those_listed_for_it():
    strays = []
    for file, header in includes():
        row = max((each for each in USES if lies_in(file, each)), key=len, default=None)
        if row is None or not any(lies_in(header, each) for each in {row, *USES[row]}):
            strays.append(f"{file} includes {header}")
    assert strays == []


def test_no_folders_include_each_other():
    uses = {}
    for file, header in includes():
        own, other = file.rpartition("/")[0], header.rpartition("/")[0]
        uses.setdefault(own, set()).update({other} - {own})
    assert len(list(graphlib.TopologicalSorter(uses).static_order())) > 20


@pytest.mark.parametrize("folder", ["bindings/cpp", "bindings/python", "tools/cli", "examples"])
def test_a_client_sees_only_the_c_interface(folder):
    assert any((ROOT / folder).rglob("*pp"))
    assert [pair for pair in includes() if lies_in(pair[0], folder)] == []


def imports_of(name, file, modules):
    """Wherever they stand, and with the subpackages that Python opens on the way to each."""
    found = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {each if each in modules else node.module for each in inner}
    packages = {each[: dot.start()] for each in found for dot in re.finditer(r"\.", each)}
    found |= {each for each in packages if not f"{name}.".startswith(f"{each}.")}
    return found & modules.keys()


def test_no_python_modules_import_each_other():
    root = ROOT / "bindings" / "python"
    modules = {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for file in [*root.glob("loaderd/**/*.pyi"), *root.glob("loaderd/**/*.py")]
    }
    uses = {name: imports_of(name, file, modules) for name, file in modules.items()}
    assert len(list(graphlib.TopologicalSorter(uses).static_order())) > 50
