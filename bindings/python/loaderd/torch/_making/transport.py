"""Carries any picklable value through a slot, with tensors and arrays as raw bytes.

They arrive with their strides, and those that overlapped still do, unless they are a small part of
the memory that they span.
"""

import io
import pickle
import types
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import torch
from numpy.lib.array_utils import byte_bounds

from loaderd.torch._making import pickling

Span = tuple[int, int]

# A region is too sparse to send if it has this many times its views' bytes, and the slack.
_MAX_SPREAD = 4
_SLACK_BYTES = 1 << 16


def pack(value: Any, compacts: Set[Span] = frozenset()) -> list[Any]:
    """A pickle, then the memory that it refers to."""
    body = io.BytesIO()
    pickler = _Pickler(body, compacts)
    pickler.dump(value)
    regions, places = _join(pickler.spans)
    if not compacts and (sparse := _sparse_spans(pickler, regions, places)):
        return pack(value, sparse)
    memories = (_memory_at(region, pickler.owners) for region in regions)
    return [pickle.dumps(places) + body.getbuffer(), *memories]


def unpack(buffers: Sequence[Any]) -> Any:
    """The result shares the buffers' memory and keeps them alive."""
    stream = io.BytesIO(buffers[0])
    return _Unpickler(stream, _Regions(pickle.load(stream), buffers[1:])).load()


def _join(spans: list[Span]) -> tuple[list[Span], list[tuple[int, int]]]:
    """The regions that overlapping spans make, and each span's region and offset in it."""
    regions: list[Span] = []
    places = [(0, 0)] * len(spans)
    for number in sorted(range(len(spans)), key=spans.__getitem__):
        start, end = spans[number]
        if regions and start < regions[-1][1]:
            regions[-1] = regions[-1][0], max(regions[-1][1], end)
        else:
            regions.append((start, end))
        places[number] = len(regions) - 1, start - regions[-1][0]
    return regions, places


def _sparse_spans(pickler: "_Pickler", regions: list[Span], places: list[Span]) -> set[Span]:
    waste = [end - start - _SLACK_BYTES for start, end in regions]
    for owner, (region, _) in zip(pickler.owners, places, strict=True):
        waste[region] -= _MAX_SPREAD * owner.nbytes
    return {span for span, place in zip(pickler.spans, places, strict=True) if waste[place[0]] > 0}


def _memory_at(region: Span, owners: object) -> Any:
    start, end = region
    layout = {"data": (start, False), "shape": (end - start,), "typestr": "|u1", "version": 3}
    return np.asarray(types.SimpleNamespace(__array_interface__=layout, owners=owners))


class _Pickler(pickling.Pickler):
    def __init__(self, stream: io.BytesIO, compacts: Set[Span]) -> None:
        super().__init__(stream, protocol=5)
        self._compacts = compacts
        self.spans: list[Span] = []
        self.owners: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype.hasobject or value.nbytes == 0:
            return super().reducer_override(value)
        start, end = byte_bounds(value)
        if (start, end) in self._compacts:
            value = value.copy(order="K")
            start, end = byte_bounds(value)
        lead = value.__array_interface__["data"][0] - start  # not 0 if a stride is negative
        layout = (lead, value.dtype, value.shape, value.strides, value.flags.writeable)
        return _Regions.array, (self._add(value, start, end), *layout)

    def reduce_plain(self, tensor: torch.Tensor) -> tuple[Any, ...]:
        if tensor.numel() == 0:
            return super().reduce_plain(tensor)
        tensor = tensor.resolve_conj().resolve_neg()
        shape, strides, start = tuple(tensor.shape), tensor.stride(), tensor.data_ptr()
        last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        end = start + (last + 1) * tensor.element_size()
        if (start, end) in self._compacts and not tensor.is_contiguous():
            return self.reduce_plain(tensor.contiguous())
        return _Regions.tensor, (self._add(tensor, start, end), tensor.dtype, shape, strides)

    def _add(self, owner: Any, start: int, end: int) -> int:
        self.owners.append(owner)
        self.spans.append((start, end))
        return len(self.spans) - 1


class _Regions:
    def __init__(self, places: list[tuple[int, int]], memories: Sequence[Any]) -> None:
        self._places = places
        self._memories = memories
        self._wholes: dict[tuple[int, torch.dtype, int], torch.Tensor] = {}

    def array(
        self,
        number: int,
        lead: int,
        dtype: Any,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        is_writeable: bool,
    ) -> Any:
        region, offset = self._places[number]
        array = np.ndarray(shape, dtype, self._memories[region], offset + lead, strides)
        array.flags.writeable = is_writeable
        return array

    def tensor(
        self, number: int, dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> torch.Tensor:
        region, offset = self._places[number]
        first, skew = divmod(offset, dtype.itemsize)
        if (whole := self._wholes.get((region, dtype, skew))) is None:
            memory = self._memories[region]
            count = (len(memory) - skew) // dtype.itemsize
            whole = torch.frombuffer(memory, dtype=dtype, count=count, offset=skew)
            self._wholes[region, dtype, skew] = whole
        return whole.as_strided(shape, strides, first)


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, regions: _Regions) -> None:
        super().__init__(stream)
        self._regions = regions

    def find_class(self, module: str, name: str) -> Any:
        if module == __name__:
            return getattr(self._regions, name.rpartition(".")[2])
        return super().find_class(module, name)
