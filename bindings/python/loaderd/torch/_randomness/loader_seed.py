"""A loader's seed: where it comes from, and when the user has asked for another."""

import random
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

from loaderd._description import to_count
from loaderd._errors import ArgumentError
from loaderd.torch._randomness.generators import global_generators, state_hash
from loaderd.torch._ranks import Agreement, has_process_group


class DrawnSeed(int):
    """One that the user did not give. It says so to a loader that is rebuilt around it."""


class LoaderSeed:
    def __init__(self, given: int | None, generator: torch.Generator | None) -> None:
        self._generator = generator
        self.is_drawn = given is None or isinstance(given, DrawnSeed)
        self.value = self._draw() if given is None else to_count("seed", given)
        # The epoch that has the keys of epoch 0.
        self.first_epoch = 0
        # Seeds for private copies of global generators, in place of `value`.
        self.bases: dict[str, int] = {}
        # Like `first_epoch`, for those that were seeded again too. One rank may seed torch's alone.
        self._base_epochs: dict[str, int] = {}
        self._has_begun = False
        self.is_settled = True
        self._agreement: Agreement | None = None
        self._shard_rank: int | None = None
        self._renewed_in: int | None = None
        self._was_loaded = False
        # A resume may put the generator's own state back as well, and that is no new seed.
        self._saved_initial: int | None = None
        self._initial: int
        self._was_fresh: bool
        self._advanced: set[str] = set()
        self._look()

    @property
    def shown(self) -> int:
        return DrawnSeed(self.value) if self.is_drawn else self.value

    def share(self, rank: int, is_needed: bool) -> None:
        """Among ranks that shard one order. Unless it `is_needed`, each may keep its own."""
        if not self.is_drawn:
            return
        self._shard_rank = rank
        self._agreement = Agreement(self.value, rank) if has_process_group() else None
        self.is_settled = self._agreement is None and not (is_needed and self._generator is None)

    def take_from(self, agreement: Agreement) -> None:
        self._agreement, self.is_settled, self.is_drawn = agreement, False, False

    def settle(self) -> None:
        if self.is_settled:
            return
        if self._agreement is None:
            raise ArgumentError(
                "the ranks need one seed to share out one shuffle, and with no process group they "
                "cannot learn it; pass the same seed= on every rank, or make the loader after "
                "init_process_group"
            )
        self.value, self.is_settled = self._agreement.value(), True

    def follow_global_generators(self) -> None:
        """Ranks whose own `random` or NumPy are alike share a shuffle, whatever their seeds."""
        if self.is_drawn and not self.bases:
            names = ["random", "numpy", *["torch"] * (self._generator is not None)]
            self.bases = {name: state_hash(global_generators()[name]) for name in names}
            self._bases_seen = dict(self.bases)

    def bases_in(self, epoch: int) -> dict[str, tuple[int, int]]:
        """Each with the epoch of its keys."""
        return {n: (base, epoch - self._base_epochs.get(n, 0)) for n, base in self.bases.items()}

    def count_epochs_from_zero(self) -> None:
        self.first_epoch, self._base_epochs = 0, {}

    def differs_from(self, state: Mapping[str, Any]) -> bool:
        """Whether this rank was seeded otherwise than the one that saved `state`."""
        bases = state.get("seeding", {}).get("bases", {})
        has_other_base = any(
            self.bases.get(n, b) != b for n, b in bases.items() if n in state["draws"]
        )
        return self.is_drawn and (self.value != state["seed"] or has_other_base)

    def note_draws(self, names: Iterable[str]) -> None:
        """Moves on a base's generator, as torch would, so that the next loader's differs."""
        for name in (self.bases.keys() & set(names)) - self._advanced:
            {"random": random.random, "numpy": np.random.rand, "torch": _draw_one}[name]()
            self._advanced.add(name)

    def renew(self, epoch: int, begins_epoch: bool, is_epoch_chosen: bool) -> None:
        """At each `iter()`. Under torch, a generator that was seeded again decides the pass."""
        was_loaded, self._was_loaded = self._was_loaded, False
        if self.bases and not self._has_begun:  # the script may have seeded them since
            self.bases = {}
            self.follow_global_generators()
        self._has_begun = True
        if not self._follows_source:
            return
        if begins_epoch:
            self._renew_bases()
        is_fresh = _is_fresh(self._source)
        is_other = self._source.initial_seed() not in (self._initial, self._saved_initial)
        if not is_fresh and (not is_other or (was_loaded and self._renewed_in is None)):
            self._initial = self._source.initial_seed()
            return
        was_fresh, value = self._was_fresh, self._draw()
        self._look()
        if was_loaded:
            # A script's first lines seed it too. Only a run that did so for each epoch means it.
            is_new = value != self.value and (is_other or not was_fresh)
            if self._renewed_in != epoch - 1 or not (is_new or epoch > 1):
                return
        if begins_epoch:
            self.value, self._renewed_in, self._saved_initial = value, epoch, None
            self.first_epoch = 0 if is_epoch_chosen else epoch
            seeded = [name for name in self.bases if _is_fresh(global_generators()[name])]
            self._base_epochs = self._base_epochs | dict.fromkeys(seeded, self.first_epoch)
            if self._shard_rank is not None:
                self.share(self._shard_rank, is_needed=True)

    def describe(self) -> dict[str, Any]:
        """What a state holds besides the seed itself."""
        extras = {
            "first_epoch": self.first_epoch,
            "bases": self.bases,
            "base_epochs": self._base_epochs,
            "generator": f"{self._initial:x}" if self._follows_source else None,
            "is_unused": bool(self.bases) and not self._has_begun,
        }
        extras = {name: value for name, value in extras.items() if value}
        if self._renewed_in is not None:
            extras["renewed_in"] = self._renewed_in
        return {"seeding": extras} if extras else {}

    def load(self, state: Mapping[str, Any]) -> None:
        extras = state.get("seeding", {})
        self.value, self.is_settled, self._was_loaded = state["seed"], True, True
        self.first_epoch = extras.get("first_epoch", 0)
        self.bases = dict(extras.get("bases", {}))
        self._base_epochs = dict(extras.get("base_epochs", {}))
        self._saved_initial = int(extras["generator"], 16) if "generator" in extras else None
        self._has_begun = not extras.get("is_unused")
        self._renewed_in = extras.get("renewed_in")
        self._look()

    @property
    def _follows_source(self) -> bool:
        # One rank may seed the global generator for ends of its own.
        return self.is_drawn and (self._shard_rank is None or self._generator is not None)

    @property
    def _source(self) -> torch.Generator:
        return torch.default_generator if self._generator is None else self._generator

    def _draw(self) -> int:
        number = torch.empty((), dtype=torch.int64, device=self._source.device)
        return int(number.random_(generator=self._source))

    def _look(self) -> None:
        self._initial, self._was_fresh = self._source.initial_seed(), _is_fresh(self._source)
        self._bases_seen = {name: state_hash(global_generators()[name]) for name in self.bases}

    def _renew_bases(self) -> None:
        for name in self.bases:
            generator = global_generators()[name]
            if _is_fresh(generator) and (now := state_hash(generator)) != self._bases_seen[name]:
                self.bases = {**self.bases, name: now}
                self._bases_seen[name] = now


def _draw_one() -> None:
    torch.rand((), device="cpu")


def _is_fresh(generator: Any) -> bool:
    """Whether nothing has been drawn from it since it was seeded."""
    if isinstance(generator, torch.Generator):
        twin = torch.Generator(generator.device).manual_seed(generator.initial_seed())
        return generator.get_state().equal(twin.get_state())
    if isinstance(generator, random.Random):
        # Seeding writes this first word, and leaves the position at the end.
        words = generator.getstate()[1]
        return (words[0], words[-1]) == (1 << 31, len(words) - 1)
    state = generator.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        return False
    words = state["state"]["key"]
    seeded = np.random.RandomState(words[0]).get_state(legacy=False)
    return bool(np.array_equal(words, seeded["state"]["key"]))
