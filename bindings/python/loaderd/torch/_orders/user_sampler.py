"""A user's sampler or batch sampler, with those that it wraps: their epoch, rank and state."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from torch.utils.data import BatchSampler, DistributedSampler

from loaderd._description import to_json
from loaderd.torch._objects import own_state
from loaderd.torch._objects.history import History
from loaderd.torch._objects.quick_hash import quick_hash
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._randomness.generators import Generators
from loaderd.torch._randomness.held_generators import held_generators
from loaderd.torch._ranks import Agreement, process_rank


class _Seen(int):
    """A sampler's epoch that the loader knows of. `set_epoch` replaces it with a plain int."""

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class UserSampler:
    def __init__(self, outermost: Any, dataset: Any, is_batched: bool) -> None:
        self.outermost = outermost
        self.is_batched = is_batched
        self._chain: list[Any] = []
        sampler = outermost
        while sampler is not None and not any(sampler is known for known in self._chain):
            self._chain.append(sampler)
            sampler = getattr(sampler, "sampler", getattr(sampler, "batch_sampler", None))
        self.is_stateful = any(map(own_state.is_stateful, self._chain))
        # Its own state is that of a pass's end, so its next pass may find nothing left of that.
        self.may_begin_ended = False
        self.has_run = False
        self.agreement: Agreement | None = None  # on the held generators
        self.held = Generators(held_generators({"sampler": outermost}))
        self._history = History(getattr(self.dealer, "batch_sampler", outermost), [dataset])
        for sampler in self._with_epochs():
            self._history.leave_out(sampler, "epoch")
        # Another rank's generators and state are ours too only if they started out alike.
        origin = stable_hash(to_json(self.held.save()))
        if self.is_stateful:
            origin = quick_hash(self._own_states_if_any(), origin)
        self.origin = f"{origin:016x}"

    @property
    def dealer(self) -> Any:
        """Accelerate's wrapper, which reads all ranks' batches and keeps this one's."""
        is_dealer = type(self.outermost).__name__ == "BatchSamplerShard"
        return self.outermost if is_dealer and self.outermost.num_processes > 1 else None

    @property
    def batcher(self) -> BatchSampler | None:
        whole = self.outermost if self.dealer is None else self.dealer.batch_sampler
        return whole if self.is_batched and type(whole) is BatchSampler else None

    @property
    def source(self) -> Any:
        """What is iterated over. The loader does the batching of torch's own class itself."""
        if self.batcher is not None:
            return self.batcher.sampler
        return self.outermost if self.dealer is None else self.dealer.batch_sampler

    @property
    def shards(self) -> bool:
        return any(isinstance(sampler, DistributedSampler) for sampler in self._chain)

    def rank(self) -> tuple[int, int]:
        for sampler in self._chain:
            rank, replicas = getattr(sampler, "rank", None), getattr(sampler, "num_replicas", None)
            if isinstance(rank, int) and isinstance(replicas, int):
                return rank, replicas
        return process_rank()

    def option(self) -> dict[str, Any]:
        """The library's option "sampler"."""
        sharder = next((s for s in self._chain if isinstance(s, DistributedSampler)), None)
        rank, world_size = self.rank()
        name = f"a sampler on {world_size} ranks" if world_size > 1 else "a sampler"
        if type(sharder) is DistributedSampler:
            # It gives each index to one rank, so a sample need not depend on which.
            rank, world_size = 0, 1
        return {"name": name, "rank": rank, "world_size": world_size}

    def epoch(self) -> int | None:
        return next((int(sampler.epoch) for sampler in reversed(self._with_epochs())), None)

    def take_new_epoch(self) -> int | None:
        epoch = None
        for sampler in self._with_epochs():
            if not isinstance(sampler.epoch, _Seen):
                epoch = int(sampler.epoch)
                with contextlib.suppress(AttributeError):
                    sampler.epoch = _Seen(epoch)
                if not isinstance(sampler.epoch, _Seen):
                    epoch = None  # there would be no telling when it is set again
        return epoch

    def set_epoch(self, epoch: int) -> None:
        for sampler in self._chain:
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        self.take_new_epoch()

    def own_states(self) -> list[Any]:
        return list(map(own_state.save, self._chain))

    def _own_states_if_any(self) -> list[Any] | None:
        try:
            return self.own_states()
        except AttributeError:  # it may have none before its first pass
            return None

    def load_own_states(self, states: list[Any]) -> None:
        for sampler, state in zip(self._chain[::-1], states[::-1], strict=False):
            own_state.load(sampler, state)
        self.may_begin_ended = True
        self.take_new_epoch()

    def save(self, with_own_states: bool) -> dict[str, Any]:
        """What a pass that began now would depend on."""
        if self.agreement is not None:
            self.held.restore(self.agreement.value())
            self.agreement = None
        state: dict[str, Any] = {}
        if (epoch := self.epoch()) is not None:
            state["epoch"] = epoch
        if generators := self.held.save():
            state["generators"] = to_json(generators)
        if self.is_stateful and with_own_states and (own := self._own_states_if_any()):
            state["own"] = own
        if "generators" in state or "own" in state:
            state |= {"origin": self.origin, "rank": self.rank()[0]}
        if history := self._history.save(self.has_run):
            state["history"] = history
        return state

    def has_generators_of(self, state: Mapping[str, Any]) -> bool:
        saved = state.get("generators")
        return (
            saved is None or _by_own_path(json.loads(saved)).keys() == self._generator_paths.keys()
        )

    def restore(self, state: Mapping[str, Any], strict: bool) -> None:
        if self.has_run:
            self._history.undo_counts()
        self._history.restore(state.get("history", {}), strict)
        if "epoch" in state:
            self.set_epoch(state["epoch"])  # early, as it may seed the generators
        # Some take a load to mean a pass under way, even the load of a new sampler's state.
        if "own" in state and (
            "history" in state or not own_state.are_equal(state["own"], self._own_states_if_any())
        ):
            self.load_own_states(state["own"])
        if "generators" in state and self.has_generators_of(state):
            saved = _by_own_path(json.loads(state["generators"]))
            self.held.restore({path: saved[own] for own, path in self._generator_paths.items()})
            self.agreement = None

    @property
    def _generator_paths(self) -> dict[str, str]:
        return _by_own_path({path: path for path in self.held.save()})

    def _with_epochs(self) -> list[Any]:
        return [
            sampler
            for sampler in self._chain
            if hasattr(sampler, "set_epoch") and isinstance(getattr(sampler, "epoch", None), int)
        ]


def _by_own_path(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the step through a dealer, which one process does not have."""
    return {path.replace("sampler.batch_sampler.", "sampler.", 1): v for path, v in values.items()}
