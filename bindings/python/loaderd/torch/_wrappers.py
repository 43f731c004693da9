"""torch's `Subset` and `ConcatDataset` of native datasets, as native datasets."""

from typing import Any

from torch.utils.data import ConcatDataset, Subset

from loaderd._dataset import KINDS, Dataset
from loaderd._errors import ArgumentError


class NativeForm:
    """Follows one loader's dataset, whose indices a script may change between passes."""

    def __init__(self) -> None:
        self._members: list[Any] = []
        self._lengths: list[int] = []
        self._indices: list[Any] = []
        self._native: Dataset | None = None

    def of(self, dataset: Any, looks_at_indices: bool = False) -> Dataset | None:
        """None if Python has to make its samples. Looking at every index takes milliseconds."""
        wrappers = _wrappers_in(dataset)
        if not wrappers:
            return None if wrappers is None else dataset
        members = [dataset, *(part for each in wrappers for part in _parts_of(each))]
        lengths = list(map(len, members))
        indices = [each.indices for each in wrappers if type(each) is Subset]
        is_same = (members, lengths) == (self._members, self._lengths)
        if is_same and (not looks_at_indices or list(map(_snapshot, indices)) == self._indices):
            return self._native
        try:
            self._native = _translate(dataset)
        except ArgumentError:  # such as parts of different fields, which torch may yet take
            self._native = None
        self._members, self._lengths = members, lengths
        self._indices = list(map(_snapshot, indices))
        return self._native

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeForm, ()


def raise_why_not_native(dataset: Any) -> None:
    """If it is made of native datasets alone."""
    if _wrappers_in(dataset):
        _translate(dataset)


def _snapshot(indices: Any) -> Any:
    return indices.tolist() if hasattr(indices, "tolist") else list(indices)


def _wrappers_in(dataset: Any) -> list[Any] | None:
    """None unless they are torch's own, around nothing but native datasets."""
    if isinstance(dataset, Dataset):
        return None if dataset.python_parts else []
    if type(dataset) not in (Subset, ConcatDataset):
        return None
    wrappers = [dataset]
    for inner in map(_wrappers_in, _parts_of(dataset)):
        if inner is None:
            return None
        wrappers += inner
    return wrappers


def _parts_of(wrapper: Any) -> list[Any]:
    return [wrapper.dataset] if type(wrapper) is Subset else list(wrapper.datasets)


def _translate(dataset: Any) -> Dataset:
    if isinstance(dataset, Dataset):
        return dataset
    parts = list(map(_translate, _parts_of(dataset)))
    if type(dataset) is Subset:
        return parts[0].subset(dataset.indices)
    return KINDS["concat"](parts, different_classes=True)
