"""What the build does about an nvcc that refuses compilers, shown with a script in its place."""

import os

import pytest

from support.data import ROOT


@pytest.fixture
def configure(run, tmp_path):
    def configure(accepted, *options, status=0):
        scripts = {
            "nvcc": f"""case "$*" in
  --list-gpu-code) echo sm_75 sm_90 sm_120 ;;
  *"-ccbin {tmp_path / accepted} "*) ;;
  *) echo "unsupported GNU version" >&2; exit 1 ;;
esac""",
            "g++-13": "",
        }
        for name, body in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        path = f"{tmp_path}:{os.environ['PATH']}"
        run("meson", "setup", tmp_path / "build", ROOT, *options, status=status, PATH=path)
        result = "meson-logs/meson-log.txt" if status else "build.ninja"
        return (tmp_path / "build" / result).read_text()

    return configure


def test_a_host_compiler_that_nvcc_accepts_is_found(configure, tmp_path):
    commands = configure("g++-13")
    assert commands.count(f"-ccbin {tmp_path / 'g++-13'} ") == 2  # to compile, and to link
    assert "[compute_75,sm_75,sm_90,sm_120]" in commands


def test_an_nvcc_that_accepts_none_stops_the_build_and_says_what_to_do(configure):
    log = configure("g++-1", status=1)
    message = log[log.index("cannot build the CUDA module") :]
    assert all(words in message for words in ["unsupported GNU", "NVCC_CCBIN", "-Dcuda=disabled"])


def test_the_module_can_be_left_out(configure):
    assert "libloaderd-cuda" not in configure("g++-1", "-Dcuda=disabled")
