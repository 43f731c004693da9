"""The `loaderd` command of a pip installation, which is the program inside the package."""

import os
import signal
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("loaderd-cli")


def main() -> None:
    # Python ignores it, and so would the program: it would run on after `| head` has ended.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ["LOADERD_PYTHON"] = sys.executable  # for a dataset given as module:function
    os.execv(PROGRAM, ["loaderd", *sys.argv[1:]])
