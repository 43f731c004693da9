"""How each of a loader's passes begins, goes on and ends."""

import contextlib
import copy
import dataclasses
import multiprocessing
import os
from collections.abc import Callable, Iterator

from loaderd import _native
from loaderd._errors import StateError
from loaderd.torch._epochs import states
from loaderd.torch._epochs.epoch_pass import Pass
from loaderd.torch._epochs.native_loader import NativeLoader
from loaderd.torch._epochs.whereabouts import Whereabouts, order_of
from loaderd.torch._objects import own_state
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._objects.watch import Watch
from loaderd.torch._orders.order import PassStart, State
from loaderd.torch._orders.stream_order import StreamOrder
from loaderd.torch._randomness.held_generators import used_objects
from loaderd.torch._randomness.loader_seed import LoaderSeed
from loaderd.torch._settings import Setup


class EpochDriver(Whereabouts):
    def __init__(self, read_setup: Callable[[], Setup], seed: LoaderSeed) -> None:
        super().__init__(read_setup, seed)
        self.bookkeeping: list[_native.Tensor] = []
        self.may_stand_in = not multiprocessing.current_process().daemon
        self.process = os.getpid()
        self._watch: Watch | None = None

    def begin_pass(self) -> Pass:
        self._follow_setup()
        self.follow_sampler()
        self._watch = None
        earlier, run = self.current, Pass()
        if earlier and earlier.is_open and earlier.trial_deliveries is not None:
            if earlier.deliveries <= earlier.trial_deliveries:
                self.order.undo_pass()
                self.handle.seek((earlier.epoch, 0))
            earlier.trial_deliveries = None
        state = self._state_of(earlier)
        self.handle.begin_epoch()
        if earlier is not None and state is not None and earlier.deliveries == 0:
            # `zip(loader, loader)`: both are in one epoch, and each needs its own shuffle.
            run.rivals = earlier.rivals + 1
            state = states.with_other_shuffle(state, stable_hash((self.seed.value, run.rivals)))
        if earlier is not None:
            earlier.leave(state)
        self.current, self.branch = run, None
        epoch, position = self.handle.places().present
        self.seed.renew(epoch, position == 0, self._is_epoch_chosen)
        self._is_epoch_chosen = False
        # It comes up again at the first batch. Lightning would hide it behind an error of its own.
        with contextlib.suppress(StateError):
            self._open(run)
        return run

    def make_ready(self, run: Pass) -> None:
        """Before each batch."""
        self.follow_sampler()
        self.branch = None
        if run.held:
            return
        if self._watch is not None and self._watch.has_changed():
            self.may_stand_in, self._watch = False, None
            run.must_go_back = True
        if run.is_open and (run.must_go_back or self.order.is_broken or self._must_move_work()):
            self._go_back(run.pending or self.bookmark())
            run.is_open = False
        if not run.is_open:
            self._open(run)

    def note_delivery(self) -> None:
        self._loaded = None

    def end_pass(self, run: Pass) -> None:
        run.is_live = run.is_open = False
        run.earlier = run.pending = self._loaded = None
        # Native workers are already making the next epoch's first batches.
        if self.native.hooks is not None and not self.setup.persistent_workers:
            self.native.pause()

    def _open(self, run: Pass) -> None:
        self.seed.settle()
        self._follow_setup()
        self.setup = self._with_stand_in(self.setup)
        place, loaded = self.handle.places().present, self._loaded
        if loaded is not None and loaded.is_used and place[1] > 0:
            self.order, _ = self.order.read(loaded.state, self.setup, self.seed, strict=False)
            self.order.restore(loaded.is_strict)
        if not self.native.suits(self.setup, self.order):
            self._switch_to(self._new_native(self.order), place)
        if self.native.hooks is not None and not self.setup.persistent_workers:
            self.native.pause()  # new workers see the dataset as it is now
        self.handle.reseed(self.seed.value, self.seed.first_epoch)
        self.handle.begin_epoch()
        resumes, is_strict = loaded is not None, self._is_strict
        start = PassStart(
            self.handle, self.setup, self.seed, *place, resumes, is_strict, self.owns_generators
        )
        if loaded is not None:
            loaded.is_used = True
        self.dataset_state.begin_pass(self.setup, resumes)
        self.native.begin_pass(start, self.order, self.dataset_state.of_workers)
        self.order.begin(start)
        run.epoch, run.is_open, run.must_go_back, run.pending = place[0], True, False, None
        self.order.top_up(is_waiting=False)
        self.handle.prefetch()

    # Another thread's work. Seeding the global generators there would disturb the trainer's draws.

    def _with_stand_in(self, setup: Setup) -> Setup:
        self._watch = None
        if not self._needs_stand_in(setup):
            return setup
        if not setup.is_stream:
            watch = Watch(used_objects({"dataset": setup.dataset, "collate": setup.collate_fn}))
            if watch.uses_threads:
                self.may_stand_in = False
                return setup
            self._watch = watch
        return dataclasses.replace(setup, num_workers=1, stands_in=True, timeout=0)

    def _needs_stand_in(self, setup: Setup) -> bool:
        if setup.has_workers or not self.may_stand_in or self.owns_generators():
            return False
        if isinstance(self.order, StreamOrder):
            return self.order.streams.sees_workers
        return not setup.runs_natively and not own_state.is_stateful(setup.dataset)

    def _must_move_work(self) -> bool:
        return self.setup.num_workers == 0 and self._needs_stand_in(self.setup)

    # What the loader shows of its order

    def steps(self) -> int:
        return self._suitable_native().handle.progress().steps

    def steps_done(self) -> int | None:
        return self.order.steps_done(self.handle, self.setup)

    def indices(self) -> Iterator[int]:
        """This rank's indices in the epoch at hand."""
        key_epoch = self.handle.progress().epoch - self.seed.first_epoch
        return self._suitable_native().indices(self.seed.value, key_epoch)

    def _suitable_native(self) -> NativeLoader:
        setup = self._read_setup()
        order = self.order if self.order.suits(setup) else order_of(setup, self.seed)
        if self.native.suits(setup, order):
            return self.native
        return NativeLoader(setup, order, self.seed.value, self.owns_generators)

    def another(self, state: State | None) -> "EpochDriver":
        """Of the same loader: for an iterator that this one has left behind, or a forked child."""
        other = EpochDriver(self._read_setup, copy.copy(self.seed))
        if state is not None:
            other.load_state(state, strict=False)
        return other

    def after_fork(self) -> "EpochDriver":
        other = self.another(self._loaded.state if self._loaded else None)
        if self._loaded is None:
            other.seek(self.handle.places().upcoming)
        return other

    def close(self) -> None:
        if self.current is not None:
            self.current.leave(None)
        self.native.pause()
