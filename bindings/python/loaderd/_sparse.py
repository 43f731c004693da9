"""Batches of point clouds that Python datasets make."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loaderd._errors import ArgumentError, DataError


def sparse_collate(samples: Sequence[Any]) -> Any:
    """A `collate_fn` that gives MinkowskiEngine's layout, as `PointClouds` does.

    A sample is a tuple that begins with its coordinates, or a dict that has them as "coords". They
    are floored to int32, and the sample's number goes before each row. Other arrays are joined row
    after row, numbers become a vector, and anything else a list. The results are torch tensors, or
    NumPy arrays in a program that has not imported torch.
    """
    first = samples[0]
    if isinstance(first, Mapping) and "coords" in first:
        return {key: _join([sample[key] for sample in samples], key == "coords") for key in first}
    if isinstance(first, tuple | list):
        fields = zip(*samples, strict=True)
        return tuple(_join(values, number == 0) for number, values in enumerate(fields))
    raise ArgumentError(
        'sparse_collate needs samples like (coords, features, label), or dicts with "coords"'
    )


def _join(values: Sequence[Any], are_coordinates: bool) -> Any:
    arrays = [np.asarray(value) for value in values]
    if are_coordinates:
        joined = _number_rows(arrays)
    elif arrays[0].dtype.kind not in "biufc":
        return list(values)
    else:
        joined = np.stack(arrays) if arrays[0].ndim == 0 else np.concatenate(arrays)
    torch = sys.modules.get("torch")
    return joined if torch is None else torch.from_numpy(joined)


def _number_rows(clouds: Sequence[NDArray[Any]]) -> NDArray[np.int32]:
    shapes = [cloud.shape for cloud in clouds]
    if any(len(shape) != 2 or shape[1:] != shapes[0][1:] for shape in shapes):
        raise DataError(f"coordinates must all have the shape (points, axes), not {shapes!r:.200}")
    points = np.concatenate(clouds)
    if points.dtype.kind == "f":
        points = np.floor(points)
    if points.size and not -(2**31) <= float(points.min()) <= float(points.max()) < 2**31:
        raise DataError("a coordinate is not finite, or does not fit in int32")
    coordinates = np.empty((len(points), 1 + points.shape[1]), np.int32)
    coordinates[:, 0] = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    coordinates[:, 1:] = points
    return coordinates
