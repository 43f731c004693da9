"""A loader's way through its epochs: where it is, and how each pass begins."""

import json
import os
import warnings
import weakref
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset

from loaderd import _native
from loaderd._dataset import Dataset
from loaderd._description import to_count, to_json
from loaderd.torch._engine import Engine
from loaderd.torch._feeds import Feed, OwnOrder, SamplerFeed, StreamFeed
from loaderd.torch._pass import Pass
from loaderd.torch._replay import ReplayCheck
from loaderd.torch._samplers import UserSampler, process_rank
from loaderd.torch._stable_hash import stable_hash

if TYPE_CHECKING:
    from loaderd.torch._dataloader import DataLoader


class Course:
    """Calls no public method of the loader, so that a subclass may override any of them."""

    def __init__(self, loader: "DataLoader[Any]", seed: int) -> None:
        # Weak, so that dropping the loader ends its workers at once.
        self._loader_reference = weakref.ref(loader)
        self._pass_reference: weakref.ref[Pass] | None = None
        self.process = os.getpid()
        self.seed = seed
        self.user_sampler: UserSampler | None = None
        self._find_sampler()
        self.engine = self._make_engine()
        self.replay = ReplayCheck(self._rank())
        self._earlier_digest = 0
        # Where another pass would begin. A forked child cannot ask the library.
        self.upcoming = {"epoch": 0, "position": 0}
        self.before_last_batch: dict[str, int] = {}
        self.bookkeeping: list[_native.Tensor] = []
        self.real_rows: int | None = None  # of all ranks' last batch of a stream, if it is padded
        self.is_bypassed = False  # the last batch came from an iterator that had been superseded

    @property
    def handle(self) -> _native.Loader:
        return self.engine.handle

    @property
    def _loader(self) -> "DataLoader[Any]":
        loader = self._loader_reference()
        assert loader is not None
        return loader

    @property
    def _live_pass(self) -> Pass | None:
        iterator = None if self._pass_reference is None else self._pass_reference()
        return iterator if iterator is not None and iterator.is_live else None

    def _make_engine(self) -> Engine:
        return Engine(self._loader, self.seed, self.user_sampler)

    def _engine_suits(self) -> bool:
        self._find_sampler()
        return self.engine.suits(self._loader, self.seed, self.user_sampler)

    def _find_sampler(self) -> None:
        """Loaders that never end swap their batch sampler after they have been made."""
        loader = self._loader
        if loader._has_own_order or isinstance(loader.dataset, IterableDataset):
            self.user_sampler = None
        elif self.user_sampler is None or self.user_sampler.outermost is not loader._index_sampler:
            if loader._own_sampler is not None:
                loader._own_sampler.belong_to(None)
            self.user_sampler = UserSampler(loader._index_sampler)

    def _rank(self) -> int:
        return (process_rank() if self.user_sampler is None else self.user_sampler.rank())[0]

    def begin_pass(self, pins: bool) -> Pass:
        self._find_sampler()
        self.follow_sampler()
        earlier = self._live_pass
        state = self._state_of(earlier)
        self._begin_epoch()
        rivals = 0
        if earlier is not None:
            if state and not earlier.has_delivered and not earlier.is_stale:
                # `zip(loader, loader)`: both are in one epoch, and each needs its own shuffle.
                rivals = earlier.rivals + 1
                seed = stable_hash((self.seed, rivals))
                state = {k: v for k, v in state.items() if k not in ("sampler", "first")}
                state["seed"] = seed
            earlier.detach(state)
        self._pass_reference = None
        iterator = Pass(self._loader, self, pins, rivals)
        self._pass_reference = weakref.ref(iterator)
        iterator.start(self._open_feed())
        return iterator

    def begin_pass_again(self) -> Feed:
        """For a pass that was told its epoch after it had begun to read ahead."""
        if self.user_sampler is not None:
            self.user_sampler.rewind()
        self._begin_epoch()
        return self._open_feed()

    def _begin_epoch(self) -> None:
        if self.engine.hooks is not None and not self._loader.persistent_workers:
            self.engine.pause()  # new workers see the dataset as it is now
        self.handle.begin_epoch()
        self.before_last_batch, self.is_bypassed = {}, False

    def _open_feed(self) -> Feed:
        loader = self._loader
        if not self._engine_suits():
            self._switch_engine(self._engine_at(json.loads(self.handle.save_state()), False))
            self.handle.begin_epoch()
        progress = self.handle.progress()
        self.engine.begin_pass(loader, progress.epoch)
        if progress.position == 0:
            self.replay = ReplayCheck(self._rank())
        if isinstance(loader.dataset, IterableDataset):
            return StreamFeed(self.handle, loader.num_workers, self.replay)
        if self.user_sampler is None:
            len(loader.dataset)  # type: ignore[arg-type]  # raises as torch does if there is none
            return OwnOrder()
        batches = loader.batch_sampler is not None
        return SamplerFeed(self.handle, self.user_sampler, batches, self.replay)

    def _engine_at(self, state: Mapping[str, Any], strict: bool) -> Engine:
        engine = self._make_engine()
        engine.handle.load_state(to_json(state), strict)
        return engine

    def _switch_engine(self, engine: Engine) -> None:
        self._earlier_digest = self.digest
        self.engine.pause()
        self.engine = engine
        self.seed = engine.options["seed"] = engine.handle.progress().seed
        self._note_upcoming()

    def _note_upcoming(self) -> None:
        progress = self.handle.progress()
        self.upcoming = {"epoch": progress.epoch, "position": progress.position}

    def branch(self, state: Mapping[str, Any]) -> "Course":
        """Another course of the same loader, for an iterator that this one has left behind."""
        branch = Course(self._loader, self.seed)
        branch.load_state(state, strict=False)
        return branch

    def after_fork(self) -> "Course":
        course = Course(self._loader, self.seed)
        state = json.loads(course.handle.save_state()) | self.upcoming
        course._switch_engine(course._engine_at(state, False))
        return course

    def follow_sampler(self) -> None:
        if self.user_sampler and (epoch := self.user_sampler.take_new_epoch()) is not None:
            self._choose_epoch(epoch)

    def set_epoch(self, epoch: int) -> None:
        self._choose_epoch(epoch)
        if self.user_sampler is not None:
            self.user_sampler.set_epoch(epoch)

    def _choose_epoch(self, epoch: int) -> None:
        self.handle.set_epoch(to_count("epoch", epoch))
        self._note_upcoming()
        self.before_last_batch = {}
        iterator = self._live_pass
        if iterator is not None and not iterator.has_delivered:
            reshuffles = self.user_sampler is not None and self.user_sampler.began_in_other(epoch)
            iterator.is_stale |= reshuffles or epoch != iterator.place["epoch"]

    def steps(self) -> int:
        engine = self.engine if self._engine_suits() else self._make_engine()
        return engine.handle.progress().steps

    def indices(self) -> Iterator[int]:
        """This rank's indices in the epoch at hand."""
        engine = self.engine if self._engine_suits() else self._make_engine()
        options = {**engine.options, "num_workers": 0, "device": "cpu", "digest": False}
        options |= {"digest_log": None, "batch_transform": None, "device_decode": False}
        plain = Dataset.from_description({"dataset": "Range", "length": len(engine.order)})
        handle = _native.Loader(plain._handle, to_json(options), None)
        handle.set_epoch(self.handle.progress().epoch)
        while (tensors := handle.next()) is not None:
            yield from tensors[0].numpy().tolist()

    @property
    def digest(self) -> int:
        return self.handle.progress().digest + self._earlier_digest

    def state(self, held_ahead: bool, ends_epoch: bool = False) -> dict[str, Any]:
        self.follow_sampler()
        if self.is_bypassed:
            warnings.warn(
                "this state is that of the loader's newest iterator, but the last batch came from "
                "an older one; give a nested loop or a preview a loader of its own",
                RuntimeWarning,
                stacklevel=3,
            )
        state = json.loads(self.handle.save_state())
        if ends_epoch and state["position"] > 0:
            state |= {"epoch": state["epoch"] + 1, "position": 0}
        elif held_ahead:
            state |= self.before_last_batch
        return self._with_order(state)

    def _state_of(self, iterator: Pass | None) -> dict[str, Any] | None:
        if iterator is None:
            return None
        return self._with_order(json.loads(self.handle.save_state()) | iterator.place)

    def _with_order(self, state: dict[str, Any]) -> dict[str, Any]:
        """Adds what it takes to run a sampler or a stream up to the position again."""
        if state["position"] > 0:
            state |= self.replay.state()
        if self.user_sampler is not None:
            iterator = self._live_pass
            begun = iterator is not None and iterator.place["epoch"] == state["epoch"]
            in_hand = self.before_last_batch.get("epoch") == state["epoch"]
            if extra := self.user_sampler.state(begun or in_hand or state["position"] > 0):
                state["sampler"] = extra
        return state

    def load_state(self, state: Mapping[str, Any], strict: bool) -> None:
        self._find_sampler()
        self.follow_sampler()
        earlier = self._live_pass
        earlier_state = self._state_of(earlier)
        # A state that is refused must leave the loader as it was.
        engine = self._engine_at(state, strict)
        replay = ReplayCheck(self._rank(), state.get("first", ""))
        if self.user_sampler is not None:
            self.user_sampler.load_state(state.get("sampler", {}), strict)
        if earlier is not None:
            earlier.detach(earlier_state)
        self.replay, self.before_last_batch, self.is_bypassed = replay, {}, False
        self._switch_engine(engine)

    def close(self) -> None:
        if (iterator := self._live_pass) is not None:
            iterator.detach(None)
        self.engine.pause()
