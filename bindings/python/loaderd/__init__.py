"""A multi-process data loader whose bytes never depend on who made them."""

from typing import TYPE_CHECKING

from loaderd import _native, ops
from loaderd._dataset import DATASETS as _DATASETS
from loaderd._dataset import Dataset
from loaderd._device_array import DeviceArray
from loaderd._errors import (
    ArgumentError,
    DataError,
    DeviceError,
    Error,
    ResourceError,
    StateError,
    StorageError,
    WorkerError,
)
from loaderd._loader import Loader
from loaderd._sample_rng import rng
from loaderd._sparse import sparse_collate
from loaderd._verify import verify

__version__ = _native.version()
__all__ = [
    "ArgumentError",
    "DataError",
    "Dataset",
    "DeviceArray",
    "DeviceError",
    "Error",
    "Loader",
    "ResourceError",
    "StateError",
    "StorageError",
    "WorkerError",
    "ops",
    "rng",
    "sparse_collate",
    "verify",
]
__all__ += list(_DATASETS)
globals().update(_DATASETS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Dataset]: ...
