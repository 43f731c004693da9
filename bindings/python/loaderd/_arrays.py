"""The library's tensors as NumPy arrays, or on a GPU as DeviceArrays."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from loaderd import _native
from loaderd._device_array import DeviceArray

Arrays = dict[str, Any]


def to_arrays(tensors: Sequence[_native.Tensor]) -> Arrays:
    return by_name(
        tensors,
        lambda each: _to_array(each) if each.device is None else DeviceArray(each, _to_array),
    )


def by_name(tensors: Iterable[_native.Tensor], convert: Callable[[_native.Tensor], Any]) -> Arrays:
    """The items of a list are gathered under its name."""
    arrays: Arrays = {}
    for tensor in tensors:
        if tensor.in_list:
            arrays.setdefault(tensor.name.rpartition(".")[0], []).append(convert(tensor))
        else:
            arrays[tensor.name] = convert(tensor)
    return arrays


def _to_array(tensor: _native.Tensor) -> Any:
    if tensor.kind == "text":
        return to_text(tensor.numpy())
    if not tensor.is_bfloat16:
        return tensor.numpy()
    import ml_dtypes  # slow to import, and only this type needs it

    return tensor.numpy().view(ml_dtypes.bfloat16)


def to_text(rows: Any) -> Any:
    """A sample's UTF-8 as a string, or a batch's zero-padded rows as a list of them."""
    if rows.ndim > 1:
        return [to_text(row) for row in rows]
    return rows.tobytes().rstrip(b"\0").decode(errors="surrogateescape")
