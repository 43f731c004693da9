"""Datasets that the library reads by itself."""

import functools
import json
import operator
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from loaderd import _native
from loaderd._arrays import Arrays, to_arrays
from loaderd._description import Described, make_classes, to_count, to_json, to_plain
from loaderd._errors import ArgumentError, SampleIndexError
from loaderd._listing import Listing
from loaderd._pixel_arrays import take_pixels
from loaderd._python_parts import MIXTURES, refuse_path, stand_in_for_python_parts

# torch's wrappers and samplers take a native dataset, but are annotated as taking only their own.
if TYPE_CHECKING:
    from torch.utils import data

    _Indexed = data.Dataset[tuple[Any, ...]]
else:
    _Indexed = object


class Dataset(Described, _Indexed):
    """A native dataset. `description` is the JSON that C and the command line take too."""

    _KEY = "dataset"
    # The parts of a mixture, by source, if Python makes their samples.
    python_parts: Sequence[Any] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        arguments = self._name(args, kwargs)
        pixels = take_pixels(arguments) if self._kind() == "Arrays" else None
        arguments = self._to_json_names(arguments)
        if pixels is not None:
            self.description = {self._KEY: self._kind(), **to_plain(arguments)}
            self._handle = _native.Dataset.from_pixels(to_json(self.description), pixels)
            return
        self.python_parts = stand_in_for_python_parts(self._kind(), arguments)
        parts = [arguments["data"]] if "data" in arguments else arguments.get("datasets", ())
        opened = [part._handle if isinstance(part, Dataset) else None for part in parts]
        self._open({self._KEY: self._kind(), **to_plain(arguments)}, opened)

    def __init_subclass__(cls) -> None:
        if cls.__getitem__ is not Dataset.__getitem__ or cls.__len__ is not Dataset.__len__:
            raise ArgumentError(
                f"loaders read a native dataset directly, and would not call {cls.__name__}'s "
                "__getitem__ or __len__; keep the native dataset inside a torch Dataset instead"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        is_listing = name in ("samples", "imgs", "root") and "imgs" in vars(self)
        if is_listing or name in ("transform", "target_transform", "targets"):
            raise ArgumentError(
                f"setting `{name}` would not change a native dataset's samples; make a new dataset"
            )
        super().__setattr__(name, value)

    @staticmethod
    def from_description(description: Mapping[str, Any]) -> "Dataset":
        kind = KINDS.get(str(description.get(Dataset._KEY)), Dataset)
        dataset = kind.__new__(kind)
        dataset._open(to_plain(description))
        return dataset

    def _open(
        self, description: dict[str, Any], parts: Sequence[_native.Dataset | None] = ()
    ) -> None:
        self.description = description
        self._handle = _native.Dataset(to_json(description), parts)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": Listing.of(self._handle)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._handle = state["_handle"].open(to_json(self.description))

    def __len__(self) -> int:
        return self._handle.length()

    @functools.cached_property
    def classes(self) -> list[str]:
        return list(json.loads(self._handle.info())["classes"])

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    @functools.cached_property
    def targets(self) -> list[int]:
        return self._handle.targets()

    @property
    def _is_mixture(self) -> bool:
        return self.description[self._KEY] in MIXTURES

    @functools.cached_property
    def _has_boxes(self) -> bool:
        return any(field["kind"] == "boxes" for field in json.loads(self._handle.info())["fields"])

    def subset(self, indices: Iterable[int]) -> "Dataset":
        """The samples that `indices` lists, in that order, as a native dataset."""
        return KINDS["subset"](self, indices)

    def __add__(self, other: "Dataset") -> "Dataset":  # type: ignore[override]
        return KINDS["concat"]([self, other])

    def sample(
        self, index: int, seed: int = 0, epoch: int = 0, visit: int = 0, *, source: int = 0
    ) -> Arrays:
        """One sample, exactly as a loader delivers it. `source` is the part of a mixture."""
        return to_arrays(self._handle.sample(self._key(index, seed, epoch, visit, source)))

    def explain(
        self, index: int, seed: int = 0, epoch: int = 0, visit: int = 0, *, source: int = 0
    ) -> dict[str, Any]:
        """The sample's file under "source", and each op's drawn parameters under "ops"."""
        return dict(json.loads(self._handle.explain(self._key(index, seed, epoch, visit, source))))

    def trace(
        self,
        index: int,
        op_count: int,
        seed: int = 0,
        epoch: int = 0,
        visit: int = 0,
        *,
        source: int = 0,
    ) -> Arrays:
        """The sample as its first `op_count` ops leave it, each run by itself in scalar code."""
        key = self._key(index, seed, epoch, visit, source)
        return to_arrays(self._handle.trace(key, to_count("op_count", op_count)))

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        """Torch tensors, augmented anew at each call, for a torch Dataset that wraps this one."""
        from loaderd._torch_tensors import to_sample

        if self._is_mixture:
            raise ArgumentError(
                "a mixture has its own order and cannot be indexed; give it to the loader itself"
            )
        if self.description[self._KEY] == "buckets":
            raise ArgumentError(
                "buckets have their own order, which a Subset or a wrapper would break up; split "
                "the dataset first, and give `buckets` of it to loaderd's loader"
            )
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise SampleIndexError(f"index {index} is out of range for {len(self)} samples")
        # loaderd.torch seeds `random` from the key of the sample that is being made.
        key = self._key(index % len(self), random.getrandbits(64), 0, 0, 0)
        return to_sample(self._handle.sample(key))

    def _key(self, index: int, seed: int, epoch: int, visit: int, source: int) -> _native.Key:
        require_native(self)
        return _native.Key(
            to_count("seed", seed),
            to_count("epoch", epoch),
            to_count("index", index),
            to_count("visit", visit, bits=32),
            to_count("source", source, bits=32),
        )


KINDS = make_classes("datasets", Dataset, "loaderd")


def require_native(dataset: object) -> Dataset:
    refuse_path(dataset)
    if not isinstance(dataset, Dataset) or dataset.python_parts:
        raise ArgumentError(
            f"the samples of this {type(dataset).__name__} are made by Python; load it with "
            "loaderd.torch.DataLoader"
        )
    return dataset
