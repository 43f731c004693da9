"""The library as `meson install` leaves it, used by the examples as their comments say."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest

import loaderd
from support import pinned
from support.compilers import STRICT
from support.data import ROOT, write_photos

# With no compiled objects to reuse, the first test builds the whole library.
pytestmark = pytest.mark.timeout(1800)

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def prefix(run, copy_of_sources, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    with copy_of_sources() as sources:
        options = [f"--prefix={prefix}", "--libdir=lib", "-Dcuda=disabled"]
        run("meson", "setup", sources / "build", sources, *options)
        run("meson", "install", "-C", sources / "build", CCACHE_BASEDIR=sources)
    return prefix


@pytest.fixture
def build(run, prefix, tmp_path):
    def build(source, *compiler):
        folder = prefix / "lib" / "pkgconfig"
        flags = run("pkg-config", "--cflags", "--libs", "loaderd", PKG_CONFIG_PATH=folder)
        run(*compiler, *STRICT, EXAMPLES / source, *shlex.split(flags), "-o", tmp_path / "example")
        return tmp_path / "example"

    return build


@pytest.fixture(scope="module")
def epochs(description):
    """Each epoch as one batch, from Python."""
    data = loaderd.Dataset.from_description(json.loads(description))
    with loaderd.Loader(data, len(data), shuffle=True, seed=7) as loader:
        return [*loader, *loader]


def digest_in(output):
    return int(re.search("digest (.*)", output)[1], 16)


def check_means(output, epochs):
    means = [float(mean) for mean in re.findall("mean (.*)", output)]
    expected = [batch["image"].mean(dtype=np.float64) for batch in epochs]
    assert means == pytest.approx(expected, abs=1e-6)


def test_c_gets_the_pinned_stream(run, build, description, epochs):
    program = build("c/epochs.c", "cc", "-std=c99")
    output = run(program, description)
    assert digest_in(output) == pinned.DIGEST
    check_means(output, epochs)
    assert "No such file" in run(program, json.dumps(pinned.DESCRIPTION), status=1)


@pytest.mark.skipif(not shutil.which("gcc-12"), reason="needs gcc-12")
def test_an_older_compiler_links_against_the_library(run, build, description):
    program = build("c/epochs.c", "gcc-12", "-std=c99")
    assert digest_in(run(program, description)) == pinned.DIGEST


def test_a_c_callback_gives_the_same_bits_on_every_run(run, build):
    program = build("c/callback.c", "cc", "-std=c99")
    output = run(program)
    assert 0 < abs(float(output.split()[-1]) - 3) < 1e-3
    assert run(program) == output


def test_cpp_gets_the_pinned_stream_over_three_runs(run, build, description, epochs, tmp_path):
    command = [build("cpp/resume.cpp", "c++", "-std=c++20"), description, tmp_path / "state.json"]
    outputs = [run(*command, "1"), run(*command, "2"), run(*command)]
    assert sum(map(digest_in, outputs)) % 2**64 == pinned.DIGEST
    indices = " ".join(re.findall("samples (.*)", "".join(outputs))).split()
    assert list(map(int, indices)) == [index for batch in epochs for index in batch["index"]]


def test_ranks_under_mpirun_share_the_pinned_stream(run, build, description, epochs):
    compiler = ["mpicxx", "-std=c++20", "-DOMPI_SKIP_MPICXX"]
    program = build("mpi/data_parallel.cpp", *compiler)
    one_machine = ["--oversubscribe", "--allow-run-as-root", "--mca", "pml", "ob1"]
    one_machine += ["--mca", "btl", "self,vader"]
    # With three, the last step has two samples, so one rank needs its padding.
    for ranks in ["2", "3"]:
        output = run("mpirun", "-n", ranks, "--bind-to", "none", *one_machine, program, description)
        assert re.findall(r"samples (\d+)", output) == ["20", "20"]
        assert digest_in(output) == pinned.DIGEST
        check_means(output, epochs)


def test_the_manuals_example_runs(run, build, tmp_path):
    (code,) = re.findall("```cpp(.*?)```", (ROOT / "docs" / "c-api.md").read_text(), re.DOTALL)
    (tmp_path / "manual.cpp").write_text(code)
    write_photos(tmp_path / "photos", 8)
    program = build(tmp_path / "manual.cpp", "c++", "-std=c++20")
    assert run("env", "--chdir", tmp_path, program) == f"{8 * 3 * 224 * 224} values\n" * 2


def test_the_command_gets_the_pinned_stream(run, prefix, description):
    flags = ["--json", "--seed", "7", "--epochs", "2", "--seconds", "0"]
    report = json.loads(run(prefix / "bin" / "loaderd", "bench", description, *flags))
    assert int(report["digest"], 16) == pinned.DIGEST


def test_the_library_exports_only_its_interface_and_needs_no_cuda(run, prefix):
    library = prefix / "lib" / "libloaderd.so"
    exported = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())
    declared = re.findall(r"\b(loaderd_\w+)\(", (prefix / "include" / "loaderd.h").read_text())
    assert set(declared) <= exported
    assert all(name.startswith("loaderd_") for name in exported)
    assert not re.search("libcu(da|dart)|libnv|libpython", run("ldd", library))
