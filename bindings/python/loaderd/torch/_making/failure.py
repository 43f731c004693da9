"""Brings an exception from a worker to the trainer, with its type and traceback."""

import contextlib
import pickle
import traceback
from typing import Any, NoReturn

from loaderd._errors import StateError
from loaderd.torch._torch_internals import KeyErrorMessage


class Cancelled(BaseException):
    """The trainer no longer wants the batch."""


class Failure:
    """Stands in for a batch that could not be made, in the process where that happened."""

    def __init__(self, error: Exception, worker: int = 0) -> None:
        self.error = error
        self.worker = worker

    def throw(self) -> NoReturn:
        if isinstance(self.error, StopIteration):  # it would end the user's loop without a word
            raise RuntimeError("the dataset or collate_fn raised StopIteration") from self.error
        raise self.error

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self.error)
        if kind is StateError:  # it says all, and its traceback is not the user's
            return Failure, (self.error,)
        text = "".join(traceback.format_exception(self.error))
        message = (
            f"Caught {kind.__name__} in DataLoader worker process {self.worker}.\nOriginal {text}"
        )
        # A class that was defined inside a function can only be named by a base.
        kinds = (_try_pickle(base) for base in kind.__mro__)
        return _rebuild, (next(filter(None, kinds)), _try_pickle(vars(self.error)), message)


def _try_pickle(value: Any) -> bytes:
    try:
        return pickle.dumps(value)
    except Exception:
        return b""


def _rebuild(pickled_kind: bytes, attributes: bytes, message: str) -> Failure:
    kind = pickle.loads(pickled_kind)
    # As in torch, the message holds the traceback. `__init__` could want any arguments.
    error = kind.__new__(kind) if kind is not ExceptionGroup else RuntimeError()
    error.args = (KeyErrorMessage(message) if isinstance(error, KeyError) else message,)
    with contextlib.suppress(Exception):
        vars(error).update(pickle.loads(attributes))
    with contextlib.suppress(Exception):
        if message in str(error):
            return Failure(error)
    error.add_note(message)
    return Failure(error)
