"""Names the line that would take a Python dataset's images off Python."""

import inspect
import re
import sys
from typing import Any

from loaderd._dataset import Dataset
from loaderd.torch._objects import huggingface
from loaderd.torch._objects.walk import namespace_of
from loaderd.torch._pipeline import Pipeline

_WRAP = "loaderd.torch.Pipeline"


def advise(dataset: Any) -> str:
    """For a dataset whose code limits the speed."""
    path = "dataset"
    while not _transforms_of(dataset) and (inner := _inside(dataset)) is not None:
        path, dataset = path + inner[0], inner[1]
    if isinstance(dataset, Dataset):
        return "It is native, but a collate_fn or a wrapper of your own takes it through Python."
    if huggingface.has_transform(dataset):
        place = _line_in(huggingface.transform_of(dataset), "")
        return f"In the function given to with_transform{place}, call {_WRAP}(transform)."
    method = getattr(type(dataset), "__getitem__", None)
    method = type(dataset).__iter__ if hasattr(type(dataset), "__iter__") else method
    for name, transform in _transforms_of(dataset).items():
        place = _line_in(method, rf"self\.{name}\b")
        if type(transform) is not Pipeline and _is_held_twice(dataset, transform):
            return f"Give {type(dataset).__name__} `{name}={_WRAP}({name})` when you make it."
        if type(transform) is not Pipeline:
            return (
                f"Write `{path}.{name} = {_WRAP}({path}.{name})`, which speeds up the call{place}."
            )
        if slow := [line.strip() for line in repr(transform).splitlines() if "Python:" in line]:
            names = ", ".join(line.removeprefix("Python: ") for line in slow)
            return f"These steps of {path}.{name} run in Python{place}: {names}."
    return f"Look at the method{_line_in(method, '')}, or raise num_workers."


def _is_held_twice(dataset: Any, transform: Any) -> bool:
    """Some of torchvision's datasets call the one in `transforms`, which assigning would miss."""
    calls_holder = "self.transforms" in "".join(
        _source_of(getattr(type(dataset), "__getitem__", None))[0]
    )
    return (
        calls_holder
        and getattr(getattr(dataset, "transforms", None), "transform", None) is transform
    )


def _inside(dataset: Any) -> tuple[str, Any] | None:
    attributes = namespace_of(dataset)
    if attributes.get("dataset") is not None:
        return ".dataset", attributes["dataset"]
    parts = attributes.get("datasets")
    return (".datasets[0]", parts[0]) if isinstance(parts, list | tuple) and parts else None


def _transforms_of(dataset: Any) -> dict[str, Any]:
    """The attributes that are a Pipeline, or would gain from being one."""
    has_torchvision = "torchvision" in sys.modules
    return {
        name: value
        for name, value in namespace_of(dataset).items()
        if type(value) is Pipeline
        or (has_torchvision and callable(value) and "native:" in repr(Pipeline(value)))
    }


def _source_of(function: Any) -> tuple[list[str], int]:
    try:
        return inspect.getsourcelines(function)
    except (OSError, TypeError):
        return [], 0


def _line_in(function: Any, pattern: str) -> str:
    """The last line that has `pattern`, or with none the first."""
    lines, first = _source_of(function)
    if not lines:
        return ""
    found = [at for at, line in enumerate(lines) if pattern and re.search(pattern, line)] or [0]
    return f" at {inspect.getsourcefile(function)}:{first + found[-1]}"
