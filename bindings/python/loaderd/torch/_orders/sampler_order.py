"""The order of a user's sampler."""

import contextlib
import json
from typing import Any

from torch.utils.data import DistributedSampler

from loaderd import _native
from loaderd._errors import StateError
from loaderd.torch._orders.order import (
    Order,
    PassStart,
    State,
    check_seed_of_other_rank,
    refuse_other_rank,
    refuse_sharding,
    saving_rank,
)
from loaderd.torch._orders.sampler_pass import Mark, SamplerPass
from loaderd.torch._orders.user_sampler import UserSampler
from loaderd.torch._randomness.loader_seed import LoaderSeed
from loaderd.torch._settings import Setup

# With no workers the library has room for this many batches when it has none.
_EMPTY_ROOM = 2


class SamplerOrder(Order):
    def __init__(self, sampler: UserSampler, state: State | None = None) -> None:
        self.sampler = sampler
        self._state = state or {}
        self._pass: SamplerPass | None = None
        self._draws = set(self._state.get("draws", ()))

    def suits(self, setup: Setup) -> bool:
        return setup.sampler is self.sampler.outermost

    def options(self, setup: Setup) -> dict[str, Any]:
        refuse_sharding(setup)
        return {"sampler": self.sampler.option()}

    def may_share_a_shuffle(self) -> bool:
        return self.sampler.rank()[1] > 1

    def take_new_epoch(self) -> int | None:
        return self.sampler.take_new_epoch()

    def set_epoch(self, epoch: int) -> None:
        self.sampler.set_epoch(epoch)

    def began_in_other(self, epoch: int) -> bool:
        return self._pass is not None and self._pass.at_start.get("epoch", epoch) != epoch

    def undo_pass(self) -> None:
        """Its draws, but not a `set_epoch` since, which may have seeded them."""
        if self._pass is not None:
            self.sampler.held.restore(json.loads(self._pass.at_start.get("generators", "{}")))
            if (epoch := self.sampler.epoch()) is not None:
                self.sampler.set_epoch(epoch)

    def begin(self, start: PassStart) -> None:
        state = self._state if start.resumes else {}
        offset = state.get("replay", {}).get("offset", 0)
        self._start, at_start = start, self._save_sampler()
        try:
            self._pass = SamplerPass(self.sampler, start, at_start, offset)
            if start.position > 0 or offset > 0:
                self._pass.resume(state)
        finally:
            self.sampler.take_new_epoch()
        self._has_noted_draws = False

    def _save_sampler(self) -> dict[str, Any]:
        # Its own state would resume a pass that was cut short, and not begin the next.
        last = self._pass
        is_cut = last is not None and last.is_moving and not last.has_ended
        return self.sampler.save(with_own_states=not is_cut)

    def top_up(self, is_waiting: bool) -> None:
        room = self._start.handle.room()
        if self._start.setup.num_workers == 0:
            # As in torch, a batch is drawn when it is asked for: the script may steer the sampler.
            room = int(is_waiting and room == _EMPTY_ROOM)
        self._push(room)

    def find_end(self) -> None:
        handle = self._start.handle
        if self._start.setup.num_workers > 0 or handle.room() < _EMPTY_ROOM or self.is_broken:
            return
        with contextlib.suppress(TypeError, NotImplementedError):
            if handle.progress().step < len(self.sampler.outermost):
                return
        self._push(1)

    def _push(self, count: int) -> None:
        assert self._pass is not None
        self.is_broken = True
        try:
            self._pass.push(count)
        finally:
            # A sampler that counts its own epochs is not asking the loader to leave this one.
            self.sampler.take_new_epoch()
        self.is_broken = False
        if count and not self._has_noted_draws and self._start.owns_generators():
            self._has_noted_draws = True
            self._start.seed.note_draws(self._pass.reading.draws())

    def mark(self, position: int) -> Mark:
        assert self._pass is not None
        return self._pass.mark(position)

    def steps_done(self, handle: _native.Loader, setup: Setup) -> int | None:
        sampler, dealer = self.sampler, self.sampler.dealer
        if sampler.is_batched and sampler.batcher is None:
            return None
        size = sampler.batcher.batch_size if sampler.batcher else 1
        shares = dealer.num_processes if dealer and dealer.split_batches else 1
        return handle.places().present[1] // (size // shares)

    def describe(self, mark: Mark | None) -> dict[str, Any]:
        run, (rank, world_size) = self._pass, self.sampler.rank()
        state = self._kind()
        if run is not None:
            self._draws |= run.reading.draws()
        if world_size > 1 and "dealing" not in state:
            state |= {"rank": rank, "draws": sorted(self._draws)}
        if sampler := (run.at_start if run and mark else self._save_sampler()):
            state["sampler"] = sampler
        if run is not None and mark is not None and (mark.position > 0 or run.offset > 0):
            state["replay"] = run.describe(mark, may_read=not self.is_broken)
            if "rank" in state and self.sampler.is_batched and self.sampler.batcher is None:
                state["batches"] = mark.batches
            if run.reading.first is not None:
                state["first"] = f"{state.get('rank', 0)}:{run.reading.first:x}"
        return state

    def _kind(self) -> dict[str, Any]:
        """For the two kinds whose ranks share out one order that is known here."""
        dealer, source = self.sampler.dealer, self.sampler.source
        if dealer is not None:
            return {"dealing": [dealer.num_processes, dealer.batch_size, dealer.split_batches]}
        if type(source) is not DistributedSampler:
            return {}
        shuffle = {name: getattr(source, name) for name in ("shuffle", "seed", "drop_last")}
        return {"distributed_sampler": shuffle, "world_size": source.num_replicas}

    def read(
        self, state: State, setup: Setup, seed: LoaderSeed, strict: bool
    ) -> tuple[Order, State]:
        kind, name = self._kind(), self.sampler.option()["name"]
        is_whole = "dealing" in kind or name == "a sampler"
        if "distributed_sampler" in kind and "distributed_sampler" in state:
            state = self._deal_as_torch_does(state, kind, strict) | {"order": name}
        elif is_whole and ("dealing" in state or state["order"] == "a sampler"):
            state = self._deal_as_accelerate_does(state, kind) | {"order": name}
        elif "dealing" in kind:  # saved by 0.1.0, which knew only this rank's share
            state = {key: value for key, value in state.items() if key != "first"}
        elif self._saver_of(state) != self.sampler.rank()[0]:
            state = self._take_from_other_rank(state, seed, strict)
        if strict and not self.sampler.has_generators_of(state.get("sampler", {})):
            raise StateError(
                "this state holds the generators of another sampler; pass strict=False to go on "
                "regardless"
            )
        return SamplerOrder(self.sampler, state), state

    def _saver_of(self, state: State) -> int:
        saver = saving_rank(state)
        return (
            state.get("sampler", {}).get("rank", self.sampler.rank()[0]) if saver is None else saver
        )

    def _deal_as_torch_does(self, state: State, kind: State, strict: bool) -> dict[str, Any]:
        if strict and (was := state["distributed_sampler"]) != kind["distributed_sampler"]:
            raise StateError(
                f"the DistributedSampler had {was} when this state was saved, and has "
                f"{kind['distributed_sampler']}; pass strict=False to go on regardless"
            )
        taken = state.get("replay", {}).get("offset", 0) + state["position"] * state["world_size"]
        position, offset = divmod(taken, kind["world_size"])
        # Its order is a function of those arguments, so there is no more to check.
        rest = {key: value for key, value in state.items() if key != "first"}
        return {**rest, **kind, "position": position, "replay": {"offset": offset}}

    def _deal_as_accelerate_does(self, state: State, kind: State) -> dict[str, Any]:
        if state.get("dealing") == kind.get("dealing"):
            return dict(state)
        replay = {"taken": state["position"], **state.get("replay", {})}
        rest = {key: value for key, value in state.items() if key != "dealing"}
        ranks = kind["dealing"][0] if "dealing" in kind else 1
        replay["offset"] = replay["taken"] if ranks > 1 else 0
        return {**rest, **kind, "position": replay["taken"] // ranks, "replay": replay}

    def _take_from_other_rank(self, state: State, seed: LoaderSeed, strict: bool) -> State:
        sampler = dict(state.get("sampler", {}))
        state = {**state, "rank": self._saver_of(state)}
        if (
            sampler.get("origin", self.sampler.origin) != self.sampler.origin
            or "history" in sampler
        ):
            if strict:
                refuse_other_rank(state, "depends on generators or a state that are that rank's")
            sampler = {key: value for key, value in sampler.items() if key == "epoch"}
        if strict:
            check_seed_of_other_rank(state, seed)
        rest = {key: value for key, value in state.items() if key not in ("first", "replay")}
        return {**rest, "sampler": sampler, "is_another_ranks": True}

    def restore(self, strict: bool) -> None:
        self.sampler.restore(self._state.get("sampler", {}), strict)
