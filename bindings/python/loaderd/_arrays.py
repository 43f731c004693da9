"""The library's tensors as NumPy arrays, or on a GPU as DeviceArrays."""

from typing import Any

from loaderd import _native
from loaderd._device_array import DeviceArray

Arrays = dict[str, Any]


def to_arrays(tensors: list[_native.Tensor]) -> Arrays:
    return {
        tensor.name: _to_array(tensor) if tensor.device is None else DeviceArray(tensor, _to_array)
        for tensor in tensors
    }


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
