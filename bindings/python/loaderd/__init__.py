"""A multi-process data loader whose bytes never depend on who made them."""

import typing

from loaderd import _native
from loaderd import ops as ops
from loaderd._dataset import Dataset as Dataset
from loaderd._device_array import DeviceArray as DeviceArray
from loaderd._errors import ArgumentError as ArgumentError
from loaderd._errors import DataError as DataError
from loaderd._errors import DeviceError as DeviceError
from loaderd._errors import Error as Error
from loaderd._errors import ResourceError as ResourceError
from loaderd._errors import StateError as StateError
from loaderd._errors import StorageError as StorageError
from loaderd._errors import WorkerError as WorkerError
from loaderd._loader import Loader as Loader
from loaderd._pipeline import Pipeline as Pipeline
from loaderd._presets import *  # noqa: F403
from loaderd._sample_rng import rng as rng
from loaderd._sparse import sparse_collate as sparse_collate
from loaderd._verify import verify as verify

__version__ = _native.version()

# A type checker would hide every name that a computed list leaves it unsure of.
if not typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if not name.startswith("_") and name != "typing"]
