"""A wheel, in an environment that has nothing but it and what it asks for."""

import json
import sys

import pytest

import loaderd
from support import pinned

# With no compiled objects to reuse, the first test builds the whole library.
pytestmark = pytest.mark.timeout(1800)

PRINT_DIGEST = """
import json, sys, loaderd
assert loaderd.__file__.startswith(sys.prefix)
data = loaderd.Dataset.from_description(json.loads(sys.argv[1]))
with loaderd.Loader(data, 8, shuffle=True, seed=7, num_workers=2, digest=True) as loader:
    assert len([*loader, *loader]) == 6
print(loader.digest)
"""


@pytest.fixture(scope="module")
def programs(run, copy_of_sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("with a space")
    with copy_of_sources() as sources:
        # An isolated build would find nanobind at a new path, and compile it again.
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
        build += ["-Csetup-args=-Dcuda=disabled"]
        run(*build, "--outdir", folder, sources, CCACHE_BASEDIR=sources)
    (wheel,) = folder.glob("*.whl")
    run("uv", "venv", "--python", sys.executable, folder / "venv")
    run("uv", "pip", "install", "--python", folder / "venv", wheel)
    return folder / "venv" / "bin"


def test_python_gets_the_pinned_stream(run, programs, description):
    assert int(run(programs / "python", "-c", PRINT_DIGEST, description)) == pinned.DIGEST


def test_the_command_gets_the_pinned_stream(run, programs, description):
    flags = ["--json", "--seed", "7", "--epochs", "2", "--seconds", "0"]
    report = json.loads(run(programs / "loaderd", "bench", description, *flags))
    assert int(report["digest"], 16) == pinned.DIGEST


def test_the_wheel_has_the_librarys_version(run, programs):
    code = "import importlib.metadata; print(importlib.metadata.version('loaderd'))"
    assert run(programs / "python", "-c", code).strip() == loaderd.__version__


def test_a_gpu_that_the_wheel_was_built_without_is_a_clear_error(run, programs):
    code = "import loaderd; list(loaderd.Loader(loaderd.Range(1), device='cuda'))"
    assert "DeviceError" in run(programs / "python", "-c", code, status=1)


def test_torch_is_optional(run, programs):
    assert "torch" in run(programs / "python", "-c", "import loaderd.torch", status=1)
