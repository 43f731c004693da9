"""Carries a dataset's list of samples through a pickle, so that an index names the same file."""

import json
import socket
from dataclasses import dataclass

from loaderd import _native
from loaderd._errors import StorageError
from loaderd._pixel_arrays import has_pixels_in_memory


@dataclass(frozen=True)
class Listing:
    index: bytes
    fingerprint: str
    origin: tuple[str, str]

    @staticmethod
    def of(dataset: _native.Dataset) -> "Listing":
        return Listing(dataset.index(), _fingerprint(dataset), _here())

    def open(self, description: str) -> _native.Dataset:
        is_same_release = self.origin[1] == _native.version()
        if self.origin == _here() or (
            is_same_release and has_pixels_in_memory(json.loads(description))
        ):
            return _native.Dataset.from_index(self.index)
        dataset = _native.Dataset(description)
        if _fingerprint(dataset) != self.fingerprint:
            raise StorageError(
                "the files here are not those that the dataset had when it was pickled on "
                f"{self.origin[0]}; make them the same, or make the dataset anew"
            )
        return dataset


def _here() -> tuple[str, str]:
    """An index holds one machine's paths, in one release's layout."""
    return socket.gethostname(), _native.version()


def _fingerprint(dataset: _native.Dataset) -> str:
    return str(json.loads(dataset.info())["dataset"])
