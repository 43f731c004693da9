import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support import pinned
from support.data import ROOT


@pytest.fixture(scope="session")
def description(tmp_path_factory):
    return json.dumps(pinned.describe(tmp_path_factory.mktemp("pinned")))


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command away from the checkout and its build, and returns its output."""
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    # Read before the tests move the cache folder, so that builds find their compiled objects.
    environment = {**os.environ, "PYTHONPATH": ""}

    def run(*command, status=0, **variables):
        done = subprocess.run(
            command, cwd=elsewhere, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout if status == 0 else done.stderr

    return run


@pytest.fixture(scope="session")
def copy_of_sources(tmp_path_factory):
    """The copy is removed after use, so that nothing installed from it can lean on it."""

    def not_sources(folder, names):
        if folder != str(ROOT):
            return ["__pycache__"]
        return [name for name in names if name.startswith((".", "build", "dist"))]

    @contextmanager
    def copy():
        folder = tmp_path_factory.mktemp("sources")
        yield shutil.copytree(ROOT, folder, ignore=not_sources, dirs_exist_ok=True)
        shutil.rmtree(folder)

    return copy
