"""What an iterator and its loader's driver both know of one pass."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from loaderd.torch._epochs.dataset_state import WorkerStates

Place = tuple[int, int]  # an epoch and a position


class Bookmark(NamedTuple):
    """A place, with all that it takes to describe it. It is cheap enough to take at every batch."""

    place: Place
    mark: Any  # the order's, or None between passes
    worker_states: WorkerStates


@dataclass
class Pass:
    rivals: int = 0  # earlier iterators that are waiting to begin the same epoch
    epoch: int = 0
    is_live: bool = True  # its iterator takes batches from this driver
    is_open: bool = False  # the order has begun it, and it has neither ended nor been undone
    deliveries: int = 0
    # A framework may take this many batches and call `iter()` again, and still mean this epoch.
    trial_deliveries: int | None = None
    # The library's batch and then its contents, until the user has them.
    held: list[Any] = field(default_factory=list)
    pending: Bookmark | None = None  # before the batch that is being taken
    must_go_back: bool = False  # to `pending`
    has_failed: bool = False  # the batch after `pending` raised, and is still to be had
    earlier: Bookmark | None = None  # before the last batch that the user got
    # Where its iterator goes on by itself, once the loader has moved on.
    left_at: dict[str, Any] | None = None

    def leave(self, state: dict[str, Any] | None) -> None:
        self.is_live, self.left_at = False, state
