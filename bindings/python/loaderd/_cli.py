"""The `loaderd` command of a pip installation, which is the program inside the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("loaderd-cli")
    os.execv(program, ["loaderd", *sys.argv[1:]])
