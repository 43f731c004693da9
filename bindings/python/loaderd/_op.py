"""What all ops have in common."""

from typing import Any

from loaderd import _native
from loaderd._description import Described, to_json, to_plain

# Pillow's constants, which torchvision takes too.
_FILTER_NAMES = {0: "nearest", 2: "bilinear", 3: "bicubic"}


class Op(Described):
    """One step of a `transform`. Its arguments are checked when it is made."""

    _KEY = "op"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.description = {self._KEY: self._kind(), **to_plain(self._bind(args, kwargs))}
        if type(number := self.description.get("interpolation")) is int:
            self.description["interpolation"] = _FILTER_NAMES.get(number, number)
        _native.check_op(to_json(self))
