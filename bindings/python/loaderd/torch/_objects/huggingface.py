"""What has to be known of Hugging Face's `datasets`, with every private name of theirs."""

import sys
from collections.abc import Iterable
from typing import Any

from loaderd.torch._objects.walk import Found


def _is_a(value: Any, name: str) -> bool:
    kind = getattr(sys.modules.get("datasets"), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def has_transform(dataset: Any) -> bool:
    return _is_a(dataset, "Dataset") and dataset._format_type == "custom"


def transform_of(dataset: Any) -> Any:
    return dataset._format_kwargs.get("transform")


def class_names(dataset: Any) -> list[str]:
    """Those of its first `ClassLabel` column."""
    features = dataset.features if _is_a(dataset, "Dataset") else {}
    return next((list(each.names) for each in features.values() if _is_a(each, "ClassLabel")), [])


def chosen_rows(dataset: Any) -> tuple[Any, list[Any]] | None:
    """The numbers that `select`, `shuffle` or a split left, and the two ends of the raw table.

    A run of rows is cut out of the table, and has no numbers.
    """
    if not _is_a(dataset, "Dataset"):
        return None
    table, indices = dataset.data.table, dataset._indices
    ends = table.slice(0, 1).to_pylist() + table.slice(max(len(table) - 1, 0)).to_pylist()
    return None if indices is None else indices.column(0).to_numpy(), ends


class Streams:
    """The streams of theirs among the objects that a dataset uses."""

    def __init__(self, objects: Iterable[Found]) -> None:
        self.all = [each.value for each in objects if _is_a(each.value, "IterableDataset")]

    @property
    def lose_samples_on_load(self) -> bool:
        """A shuffle buffer's contents are not part of their state."""
        steps = [stream._ex_iterable for stream in self.all]
        for step in steps:
            steps += filter(None, [getattr(step, "ex_iterable", None)])
            steps += getattr(step, "ex_iterables", ())
        return any(hasattr(step, "buffer_size") for step in steps)

    def forget_loaded_state(self) -> None:
        """Or each later pass would begin where the resumed one did."""
        for stream in self.all:
            stream._starting_state_dict = None
