"""Lets `mix` and `balance` take Python datasets: the library orders a `Range` in place of each."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from loaderd._description import Described
from loaderd._errors import ArgumentError

# The kinds of dataset that have an order of their own.
MIXTURES = ("mix", "balance")


def stand_in_for_python_parts(kind: str, arguments: dict[str, Any]) -> list[Any]:
    """Returns the parts by source if any is made by Python, and rewrites `arguments` to suit."""
    if kind == "buckets":
        arguments["data"] = _without_subsets(arguments["data"])
    if "data" in arguments and _is_python(part := arguments["data"]):
        _require_mixture(kind, part)
        arguments["data"] = _as_range(part, with_targets=True)
        return [part]
    if "datasets" not in arguments:
        return []
    given = arguments["datasets"]
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise ArgumentError(f"{kind}: datasets must be a list, not one {type(given).__name__}")
    parts = arguments["datasets"] = list(given)
    if not any(map(_is_python, parts)):
        return []
    _require_mixture(kind, next(filter(_is_python, parts)))
    arguments["datasets"], leaves = zip(*map(_stand_in, parts), strict=True)
    return list(leaves)


def _without_subsets(part: Any) -> Any:
    """torch's `Subset` of a native dataset, as a native one."""
    if type(part).__name__ != "Subset" or not type(part).__module__.startswith("torch."):
        return part
    whole = _without_subsets(part.dataset)
    return part if _is_python(whole) else whole.subset(part.indices)


def refuse_path(dataset: object) -> None:
    if isinstance(dataset, str | os.PathLike):
        raise ArgumentError(
            f"{os.fspath(dataset)!r} is not a dataset; open it first, as with loaderd.ImageFolder"
        )


def _require_mixture(kind: str, part: Any) -> None:
    refuse_path(part)
    if kind not in MIXTURES:
        raise ArgumentError(
            f"{kind} takes native datasets, and Python makes the samples of this "
            f"{type(part).__name__}; "
            + (
                "try from_torchvision"
                if kind == "buckets"
                else "use torch's Subset or ConcatDataset"
            )
        )


def _is_python(part: Any) -> bool:
    return not isinstance(part, Described) or bool(getattr(part, "python_parts", ()))


def _stand_in(part: Any) -> tuple[Any, Any]:
    """The description of a part's order, and the dataset that makes its samples."""
    if not isinstance(part, Described) or part._kind() not in (*MIXTURES, "buckets"):
        return _as_range(part, with_targets=False), part
    if not _is_python(part):
        raise ArgumentError(f"a native {part._kind()} cannot be mixed with Python datasets")
    return part, part.python_parts[0]  # type: ignore[attr-defined]


def _as_range(dataset: Any, with_targets: bool) -> dict[str, Any]:
    refuse_path(dataset)
    name = type(dataset).__name__
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise ArgumentError(f"a {name} cannot be mixed: it needs __len__ and __getitem__")
    description = {"dataset": "Range", "length": len(dataset)}
    if classes := class_names(dataset):
        description["classes"] = classes
    if not with_targets:
        return description
    if not hasattr(dataset, "targets"):
        raise ArgumentError(f"balance needs each sample's label, and this {name} has no `targets`")
    return {**description, "targets": dataset.targets}


def class_names(dataset: Any) -> list[str]:
    """What the dataset's labels mean, if it says."""
    while hasattr(dataset, "indices") and hasattr(dataset, "dataset"):  # a Subset
        dataset = dataset.dataset
    if getattr(dataset, "target_transform", None) is not None:
        return []
    # torchvision's ImageNet keeps its folders' names under another attribute.
    names = getattr(dataset, "wnids", getattr(dataset, "classes", None))
    return [str(name) for name in names] if isinstance(names, list | tuple | np.ndarray) else []
