"""A compiler that cannot build loaderd is told so at once."""

import os
import shutil
import subprocess

import pytest

from support.data import ROOT


@pytest.mark.parametrize(("variable", "compiler"), [("CXX", "g++-12"), ("CC", "gcc-12")])
def test_setup_stops_and_says_how_to_get_a_new_one(tmp_path, variable, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    command = ["meson", "setup", tmp_path, ROOT]
    environment = os.environ | {variable: compiler}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{compiler} is gcc 12" in done.stdout
    assert "loaderd needs GCC 16" in done.stdout
    assert "Install g++-16" in done.stdout
