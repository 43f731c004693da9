"""Installs a peer, and talks to its process."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from peers import PEERS
from peers.job import Job

BENCHMARKS = Path(__file__).resolve().parents[1]
ENVIRONMENTS = BENCHMARKS.parents[1] / ".venv-peers"


class PeerError(Exception):
    pass


def last_lines(text: str) -> str:
    return " ".join(" ".join(text.strip().splitlines()[-3:]).split())


def install(key: str) -> str:
    """Returns the interpreter that has the peer."""
    if not PEERS[key].requirements:
        return sys.executable
    folder = ENVIRONMENTS / key
    python = str(folder / "bin/python")
    for command in (
        ["uv", "venv", "--allow-existing", "--python", sys.executable, str(folder)],
        ["uv", "pip", "install", "--python", python, *PEERS[key].requirements],
    ):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise PeerError(f"does not install: {last_lines(done.stderr)}")
    return python


class PeerProcess:
    """Stays up between turns, idle, since importing and compiling take longer than a turn."""

    def __init__(self, key: str) -> None:
        python = install(key)
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [python, "-m", "peers.serve", key],
            cwd=BENCHMARKS,
            env={**os.environ, **PEERS[key].variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            bufsize=1,
        )
        self.version: str = self._reply()

    def images_per_second(self, job: Job) -> float:
        with contextlib.suppress(BrokenPipeError):  # the missing reply says why
            print(json.dumps(dataclasses.asdict(job)), file=self._process.stdin)
        return self._reply()

    def confine(self, cores: list[int]) -> None:
        """Later turns, and the workers that they start, run only there."""
        os.sched_setaffinity(self._process.pid, cores)

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def _reply(self) -> Any:
        if line := self._process.stdout.readline():
            return json.loads(line)
        status = self._process.wait()
        self._log.seek(0)
        raise PeerError(f"ended with status {status}: {last_lines(self._log.read())}")
