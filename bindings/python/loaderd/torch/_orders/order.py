"""What the epoch driver asks of an order, and the order that the library computes itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from loaderd import _native
from loaderd._errors import ArgumentError, StateError
from loaderd.torch._randomness.loader_seed import LoaderSeed
from loaderd.torch._settings import Setup

State = Mapping[str, Any]


@dataclass(frozen=True)
class PassStart:
    handle: _native.Loader
    setup: Setup
    seed: LoaderSeed
    epoch: int
    position: int
    resumes: bool  # at the place of the state that was loaded
    is_strict: bool
    owns_generators: Callable[[], bool]

    @property
    def key_epoch(self) -> int:
        return self.epoch - self.seed.first_epoch


class LostPlace(Exception):
    """A batch does not follow from the one before. The pass has to go back to that."""

    def __init__(self, error: Exception | None) -> None:
        self.error = error  # for the user, unless going back is sure to help


class Order:
    """The library's own: sequential, shuffled or mixed, and sharded if asked."""

    # An exception has cut short a call that leaves the user's iterator in no known state.
    is_broken = False
    # Of all ranks' last batch of a stream, if it is padded.
    real_rows: int | None = None

    def suits(self, setup: Setup) -> bool:
        return setup.sampler is None and not setup.is_stream

    def options(self, setup: Setup) -> dict[str, Any]:
        rank, world_size = setup.settings.shard
        return {"shuffle": setup.shuffles, "rank": rank, "world_size": world_size}

    def may_share_a_shuffle(self) -> bool:
        """With other ranks, through global generators that the user has seeded alike."""
        return False

    def take_new_epoch(self) -> int | None:
        """The epoch that the user has set behind the loader's back since the last call."""
        return None

    def set_epoch(self, epoch: int) -> None:
        pass

    def began_in_other(self, epoch: int) -> bool:
        return False

    def undo_pass(self) -> None:
        """Of a pass that has been reading ahead, and is to begin again."""

    def begin(self, start: PassStart) -> None:
        len(start.setup.dataset)  # raises as torch does if there is none

    def top_up(self, is_waiting: bool) -> None:
        """Tells the library which batches to make."""

    def find_end(self) -> None:
        """Tells it if the last batch delivered was the pass's last."""

    def mark(self, position: int) -> Any:
        """What it takes to describe this place later. Never None."""
        return ()

    def accept(self, result: Any, mark: Any) -> Any:
        """The batch in what a worker made. `mark` is that before it."""
        return result

    def steps_done(self, handle: _native.Loader, setup: Setup) -> int | None:
        """As many of a whole epoch's steps as leave room for the rest of this one."""
        return handle.progress().steps - handle.places().steps_left

    def describe(self, mark: Any) -> dict[str, Any]:
        """What a state holds besides the place. `mark` is None between passes."""
        return {}

    def read(
        self, state: State, setup: Setup, seed: LoaderSeed, strict: bool
    ) -> tuple["Order", State]:
        """An order that goes on from `state`, and the state in its terms. It changes nothing."""
        return self, state

    def restore(self, strict: bool) -> None:
        """Puts the user's objects as the state that this order was read from has them."""


def refuse_sharding(setup: Setup) -> None:
    if setup.settings.shards:
        raise ArgumentError(
            "distributed, rank and world_size shard the loader's own order, so they cannot be "
            "combined with a DistributedSampler, another sampler or an IterableDataset; drop "
            "one or the other (in Lightning, pass use_distributed_sampler=False)"
        )


def saving_rank(state: State) -> int | None:
    """The rank whose order `state` describes, if it says."""
    if "rank" in state:
        return int(state["rank"])
    return int(state["first"].partition(":")[0]) if "first" in state else None


def first_hash(state: State) -> int | None:
    return int(state["first"].partition(":")[2], 16) if "first" in state else None


def check_seed_of_other_rank(state: State, seed: LoaderSeed) -> None:
    if state.get("draws") and seed.differs_from(state):
        refuse_other_rank(state, "draws from a seed that this rank does not share")


def refuse_other_rank(state: State, reason: str) -> None:
    raise StateError(
        f"rank {saving_rank(state)} saved this state, and its order {reason}; save and load a "
        "state on each rank, or pass strict=False to go on regardless"
    )
