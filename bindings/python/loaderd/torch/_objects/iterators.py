"""Reads the user's iterators as torch does."""

import itertools
from collections.abc import Iterator
from typing import Any


def up_to(count: int, iterator: Iterator[Any]) -> Iterator[Any]:
    """Unlike `islice`, it does not call `iter()`, which starts some iterators again."""
    return map(next, itertools.repeat(iterator, count))
