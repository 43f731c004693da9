"""The library's tensors as NumPy arrays."""

from typing import Any

from loaderd import _native

Arrays = dict[str, Any]


def to_arrays(tensors: list[_native.Tensor]) -> Arrays:
    return {tensor.name: _to_array(tensor) for tensor in tensors}


def _to_array(tensor: _native.Tensor) -> Any:
    if not tensor.is_bfloat16:
        return tensor.numpy()
    import ml_dtypes  # slow to import, and only this type needs it

    return tensor.numpy().view(ml_dtypes.bfloat16)
