"""What all ops have in common."""

from typing import Any

from loaderd import _native
from loaderd._description import Described, to_json, to_plain

# Pillow's constants, which torchvision takes too.
_FILTER_NAMES = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))


class Op(Described):
    """One step of a `transform`. Its arguments are checked when it is made."""

    _KEY = "op"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        arguments = self._to_json_names(self._name(args, kwargs))
        self.description = {self._KEY: self._kind(), **to_plain(arguments)}
        if type(number := self.description.get("interpolation")) is int:
            self.description["interpolation"] = _FILTER_NAMES.get(number, number)
        _native.check_op(to_json(self))
