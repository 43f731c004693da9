"""Writes the stubs that show editors and mypy every op and dataset, from the library's catalog.

tools/dev run python tools/stubs.py
"""

import inspect
import json
import textwrap
from pathlib import Path
from typing import Any

import loaderd

PACKAGE = Path(__file__).parent.parent / "bindings" / "python" / "loaderd"
NOTICE = "# Written by tools/stubs.py from the library's catalog.\n"
LONGEST_DEFAULT = 50
ANNOTATIONS = {
    "boolean": "bool",
    "integer": "SupportsIndex",
    "integers": "SupportsIndex | Iterable[SupportsIndex]",
    "integers_or_null": "SupportsIndex | Iterable[SupportsIndex] | None",
    "number": "SupportsFloat",
    "numbers": "SupportsFloat | Iterable[SupportsFloat]",
    "numbers_or_text": "SupportsFloat | Iterable[SupportsFloat] | str",
    "text": "str",
    "texts": "Iterable[str]",
    "text_or_null": "str | None",
    "text_or_integer": "str | int",
    "path": "StrOrBytesPath",
    "paths": "StrOrBytesPath | Iterable[StrOrBytesPath]",
    "filter": "str | int | Enum",
    "dtype": "object",
    "mapping": "Mapping[Any, int] | Iterable[int]",
    "ops": "_Step | Iterable[_Step | Iterable[_Step]]",
    "sizes": "Iterable[Iterable[SupportsIndex]]",
    "array": "Any",
    "dataset": "Dataset | Sized",
    "datasets": "Iterable[Dataset | Sized]",
}
OPS_IMPORTS = """
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, SupportsFloat, SupportsIndex

from loaderd._op import Op as Op
"""
DATASETS_IMPORTS = """
from collections.abc import Iterable, Mapping, Sized
from typing import Any, SupportsFloat, SupportsIndex

from _typeshed import StrOrBytesPath

from loaderd._dataset import Dataset
from loaderd._op import Op
"""


def write_parameter(name: str, parameter: dict[str, Any]) -> str:
    annotation = ANNOTATIONS[parameter["takes"]]
    if "default" not in parameter:
        return f"{name}: {annotation}"
    default = parameter["default"]
    if default is None:
        return f"{name}: {annotation} | None = None"
    shown = repr(tuple(default) if isinstance(default, list) else default).replace("'", '"')
    return f"{name}: {annotation} = {shown if len(shown) <= LONGEST_DEFAULT else '...'}"


def write_class(kind: dict[str, Any], module: Any, base: str) -> str:
    names = inspect.signature(getattr(module, kind["name"])).parameters
    parameters = map(write_parameter, names, kind["parameters"])
    summary = textwrap.fill(kind["summary"], 90, subsequent_indent="    ")
    lines = "".join(f"        {each},\n" for each in ["self", *parameters])
    return (
        f'\nclass {kind["name"]}({base}):\n    """{summary}"""\n\n'
        f"    def __init__(\n{lines}    ) -> None: ...\n"
    )


def stubs() -> dict[Path, str]:
    catalog = json.loads(loaderd._native.catalog())
    step = "\n_Step = Op | Mapping[str, Any]\n"
    ops = "".join(write_class(kind, loaderd.ops, "Op") for kind in catalog["ops"])
    datasets = "".join(write_class(kind, loaderd, "Dataset") for kind in catalog["datasets"])
    return {
        PACKAGE / "ops.pyi": f'{NOTICE}"""{loaderd.ops.__doc__}"""\n{OPS_IMPORTS}{step}{ops}',
        PACKAGE / "_presets.pyi": f"{NOTICE}{DATASETS_IMPORTS}{step}{datasets}",
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)
