"""The `loaderd` command of a pip installation, which is the program inside the package."""

import os
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("loaderd-cli")


def main() -> None:
    os.execv(PROGRAM, ["loaderd", *sys.argv[1:]])
