"""How a loader and samplers, its own or the user's, agree on epoch, rank and state."""

import contextlib
import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import torch.distributed
from torch.utils.data import DistributedSampler, RandomSampler, SequentialSampler

from loaderd import _native
from loaderd._description import to_json
from loaderd._errors import StateError
from loaderd.torch._generators import Generators
from loaderd.torch._held_generators import held_generators
from loaderd.torch._stable_hash import stable_hash

if TYPE_CHECKING:
    from loaderd.torch._dataloader import DataLoader


def process_rank() -> tuple[int, int]:
    """The rank and world size, with no collective."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return _native.launcher_rank()


class OwnSampler:
    """`loader.sampler` when none was given: it shows the loader's order and sets its epoch."""

    _loader: "weakref.ref[DataLoader[Any]] | None" = None
    data_source: Any

    def belong_to(self, loader: "DataLoader[Any] | None") -> None:
        self._loader = None if loader is None else weakref.ref(loader)

    def set_epoch(self, epoch: int) -> None:
        if (loader := self.owner()) is not None:
            loader._course.set_epoch(epoch)

    def __iter__(self) -> Iterator[int]:
        loader = self.owner()
        if loader is None:
            return super().__iter__()  # type: ignore[misc,no-any-return]
        return loader._course.indices()

    def __len__(self) -> int:
        loader = self.owner()
        if loader is None or not loader._settings.shards:
            return len(self.data_source)
        return sum(1 for _ in loader._course.indices())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loader": None}

    def owner(self) -> "DataLoader[Any] | None":
        return None if self._loader is None else self._loader()


class OwnRandomSampler(OwnSampler, RandomSampler):
    pass


class OwnSequentialSampler(OwnSampler, SequentialSampler):
    pass


class _Seen(int):
    """A sampler's epoch that the loader knows of. `set_epoch` replaces it with a plain int."""

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class UserSampler:
    """A user's sampler or batch sampler, with those that it wraps."""

    def __init__(self, outermost: Any) -> None:
        self.outermost = outermost
        self._chain: list[Any] = []
        sampler = outermost
        while sampler is not None and not any(sampler is known for known in self._chain):
            self._chain.append(sampler)
            sampler = getattr(sampler, "sampler", getattr(sampler, "batch_sampler", None))
        self._held = Generators(held_generators({"sampler": outermost}))
        # The held generators when this pass began, and when it ran out.
        self._at_start = self._dump()
        self._at_end: str | None = None
        self._epoch_at_start = self._epoch()
        self._origin = f"{stable_hash(self._at_start):016x}"

    @property
    def shards(self) -> bool:
        return any(isinstance(sampler, DistributedSampler) for sampler in self._chain)

    def agree(self, broadcast: Callable[[Any], Any]) -> None:
        """Gives the sampler's generators one state on all ranks."""
        self._held.restore(broadcast(self._held.save()))

    def describe(self) -> dict[str, Any]:
        """The loader's option "sampler"."""
        sharder = next((s for s in self._chain if isinstance(s, DistributedSampler)), None)
        rank, world_size = self.rank()
        name = f"a sampler on {world_size} ranks" if world_size > 1 else "a sampler"
        if type(sharder) is DistributedSampler:
            # It gives each index to one rank, so a sample need not depend on which.
            rank, world_size = 0, 1
        return {"name": name, "rank": rank, "world_size": world_size}

    def take_new_epoch(self) -> int | None:
        """The epoch that the user has set on the sampler since the last call."""
        epoch = None
        for sampler in self._with_epochs():
            if not isinstance(sampler.epoch, _Seen):
                epoch = int(sampler.epoch)
                with contextlib.suppress(AttributeError):
                    sampler.epoch = _Seen(epoch)
                if not isinstance(sampler.epoch, _Seen):
                    epoch = None  # there would be no telling when it is set again
        return epoch

    def began_in_other(self, epoch: int) -> bool:
        return self._epoch_at_start not in (None, epoch)

    def set_epoch(self, epoch: int) -> None:
        for sampler in self._chain:
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        self.take_new_epoch()

    def begin_pass(self) -> None:
        self._at_start = self._dump()
        self._at_end = None
        self._epoch_at_start = self._epoch()

    def rewind(self) -> None:
        """Undoes this pass's draws, but not a `set_epoch` since, which may have seeded them."""
        self._held.restore(json.loads(self._at_start))
        if (epoch := self._epoch()) is not None:
            self.set_epoch(epoch)

    def end_pass(self) -> None:
        self._at_end = self._dump()

    def state(self, mid_pass: bool) -> dict[str, Any]:
        """What is needed besides the position for the sampler to give its indices again."""
        state: dict[str, Any] = {}
        if (epoch := self._epoch_at_start if mid_pass else self._epoch()) is not None:
            state["epoch"] = epoch
        if self._at_start != "{}":
            generators = self._at_start if mid_pass else self._at_end or self._dump()
            state |= {"generators": generators, "origin": self._origin, "rank": self.rank()[0]}
        return state

    def load_state(self, state: Mapping[str, Any], strict: bool) -> None:
        saved = None
        if "generators" in state:
            # Another rank's generators are ours too only if they started out alike.
            ours = state["rank"] == self.rank()[0] or state["origin"] == self._origin
            saved = json.loads(state["generators"])
            if not ours or saved.keys() != self._held.save().keys():
                if strict:
                    raise StateError(
                        "this state holds the generators of another sampler, or of another rank's; "
                        "save and load a state on each rank, or pass strict=False"
                    )
                saved = None
        if "epoch" in state:
            self.set_epoch(state["epoch"])  # first, as it may seed the generators
        if saved is not None:
            self._held.restore(saved)
        self.begin_pass()

    def _epoch(self) -> int | None:
        return next((int(sampler.epoch) for sampler in reversed(self._with_epochs())), None)

    def _with_epochs(self) -> list[Any]:
        return [
            sampler
            for sampler in self._chain
            if hasattr(sampler, "set_epoch") and isinstance(getattr(sampler, "epoch", None), int)
        ]

    def rank(self) -> tuple[int, int]:
        for sampler in self._chain:
            rank, replicas = getattr(sampler, "rank", None), getattr(sampler, "num_replicas", None)
            if isinstance(rank, int) and isinstance(replicas, int):
                return rank, replicas
        return process_rank()

    def _dump(self) -> str:
        return to_json(self._held.save())
