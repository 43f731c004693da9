"""Files of pins: JSON objects with one named pin on each line."""

import json
from pathlib import Path


def _path(name):
    return Path(__file__).with_name(f"{name}.json")


def read(name):
    return json.loads(_path(name).read_text())


def write(name, pins):
    lines = (f"  {json.dumps(key)}: {json.dumps(pins[key])}" for key in sorted(pins))
    _path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def add_missing(name, pins):
    write(name, pins | read(name))
