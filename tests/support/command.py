"""Runs the `loaderd` command."""

import json
import subprocess

from loaderd._cli import PROGRAM


def run(*arguments, status=0, **options):
    """Dicts and lists among the arguments are passed as JSON."""
    words = [json.dumps(a) if isinstance(a, dict | list) else str(a) for a in arguments]
    done = subprocess.run([PROGRAM, *words], capture_output=True, errors="replace", **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def answer(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def complaint(*arguments, **options):
    return run(*arguments, status=2, **options).stderr


def digest_of(data, *flags, **options):
    """What `bench` says, with as little timing as it allows."""
    quick = ["--seconds", 0, "--workers", 1]
    return int(answer("bench", data, *quick, *flags, **options)["digest"], 16)
