"""Whether Pillow's JPEGs are ours to decode just now. It does not import Pillow."""

import os
import threading


class _Thread(threading.local):
    makes_samples = False


class _Process:
    is_worker = False
    has_plugin = False  # or has found it to be of no use
    images = 0  # that were decoded in Pillow's place


thread, process = _Thread(), _Process()


def is_allowed() -> bool:
    return os.environ.get("LOADERD_PILLOW", "").lower() not in ("0", "off", "false", "no")
