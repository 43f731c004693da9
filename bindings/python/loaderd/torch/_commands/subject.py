"""The dataset that `module:function` names, and the flags that the command has read."""

import functools
import importlib
import inspect
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from torch.utils import data

from loaderd._dataset import Dataset
from loaderd._errors import ArgumentError
from loaderd._pixel_arrays import has_pixels_in_memory
from loaderd.torch._dataloader import DataLoader
from loaderd.torch._wrappers import NativeForm

FINE, FOUND, TROUBLE = range(3)


@dataclass(frozen=True)
class Flags:
    """As tools/cli/python_data.cpp writes them."""

    command: str
    typed: list[str]
    is_python: list[bool]  # of `data` and `other`
    data: str
    other: str | None
    pipeline: str | None
    workers: int | None
    batch_size: int | None
    seed: int | None
    shuffle: bool | None
    device: str | None
    device_decode: bool | None
    epochs: int | None
    samples: int | None
    json: bool
    seconds: float
    no_digest: bool
    output: str
    force: bool


class Result(NamedTuple):
    status: int
    answer: dict[str, Any]  # for --json
    lines: list[str]


@dataclass
class Subject:
    name: str
    dataset: Any
    # Of the loader that it came in, if it did.
    options: dict[str, Any]

    @staticmethod
    def load(name: str) -> "Subject":
        found = _look_up(name)
        if isinstance(found, type) or (callable(found) and not hasattr(found, "__getitem__")):
            try:
                inspect.signature(found).bind()
            except TypeError as error:
                raise ArgumentError(f"{name} is called with no arguments: {error}") from None
            found = found()
        if isinstance(found, data.DataLoader):
            kept = ("batch_size", "collate_fn", "worker_init_fn")
            return Subject(name, found.dataset, {key: getattr(found, key) for key in kept})
        if not (isinstance(found, data.IterableDataset) or hasattr(found, "__getitem__")):
            raise ArgumentError(f"{name} gives a {type(found).__name__}, not a dataset or a loader")
        return Subject(name, found, {})

    @property
    def is_stream(self) -> bool:
        return isinstance(self.dataset, data.IterableDataset)

    def native_form(self) -> Dataset | None:
        is_plain = self.options.get("collate_fn", data.default_collate) is data.default_collate
        native = NativeForm().of(self.dataset) if is_plain else None
        return None if native is None or has_pixels_in_memory(native.description) else native

    def open(self, flags: Flags, batch_size: int, **changes: Any) -> DataLoader[Any]:
        options = {
            "batch_size": batch_size,
            **self.options,
            "shuffle": None if self.is_stream else flags.shuffle is not False,
            "seed": flags.seed or 0,
            "num_workers": len(os.sched_getaffinity(0)) if flags.workers is None else flags.workers,
            "device": flags.device or "cpu",
        }
        if flags.batch_size is not None:
            options["batch_size"] = flags.batch_size
        return DataLoader(self.dataset, **options | changes)


def _look_up(name: str) -> Any:
    module, _, attributes = name.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    try:
        return functools.reduce(getattr, attributes.split("."), importlib.import_module(module))
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise ArgumentError(f"there is no file '{name}', and no module '{module}'") from None
        raise
    except AttributeError as error:
        if error.name in attributes.split("."):
            raise ArgumentError(f"{name}: {error}") from None
        raise
