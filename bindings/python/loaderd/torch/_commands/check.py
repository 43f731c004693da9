"""`loaderd check`."""

import itertools
from typing import Any

from loaderd._errors import ArgumentError, WorkerError
from loaderd.torch._commands.subject import FINE, FOUND, Flags, Result, Subject
from loaderd.torch._making.io_errors import is_bad_sample

_TIMEOUT_SECONDS = 300


def check(subject: Subject, flags: Flags) -> Result:
    if getattr(subject.dataset, "python_parts", ()):
        raise ArgumentError("an epoch of a mixture need not hold every sample; check its parts")
    options: dict[str, Any] = {"batch_size": 1, "collate_fn": len, "shuffle": None}
    unreadable: list[dict[str, Any]] = []
    timeout = 0 if flags.workers == 0 else _TIMEOUT_SECONDS
    with subject.open(flags, **options, timeout=timeout) as loader:
        samples = iter(loader)
        for index in itertools.count():
            try:
                next(samples)
            except StopIteration:
                break
            except Exception as error:
                if not (isinstance(error, WorkerError) or is_bad_sample(error)):
                    raise
                unreadable.append({"index": index, "source": 0, "error": _cause(index, error)})
    summary = (
        f"{len(unreadable)} of {index} samples cannot be read."
        if unreadable
        else f"All {index} samples can be read."
    )
    lines = [*(each["error"] for each in unreadable), summary]
    answer = {"checked": index, "unreadable": unreadable}
    return Result(FOUND if unreadable else FINE, answer, lines)


def _cause(index: int, error: Exception) -> str:
    """A worker's error has its traceback in its message, which ends with the cause."""
    name = type(error).__name__
    cause = (str(error).strip().splitlines() or [""])[-1]
    return f"sample {index}: {name}: {cause.rpartition(f'{name}: ')[2]}"
