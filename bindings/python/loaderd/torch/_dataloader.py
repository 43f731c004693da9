"""torch's DataLoader on loaderd's coordinator, rings and slots."""

import json
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import torch
from torch.utils.data import IterableDataset, RandomSampler

from loaderd import _native
from loaderd._dataset import Dataset
from loaderd._description import to_count, to_json
from loaderd._errors import ArgumentError
from loaderd._progress import Digest, Progress
from loaderd.torch._engine import Engine
from loaderd.torch._feeds import Feed, OwnOrder, SamplerFeed, StreamFeed
from loaderd.torch._native_batches import to_torch
from loaderd.torch._pass import Pass
from loaderd.torch._samplers import (
    OwnRandomSampler,
    OwnSampler,
    OwnSequentialSampler,
    UserSampler,
)

T_co = TypeVar("T_co", covariant=True)


class DataLoader(Progress, torch.utils.data.DataLoader[T_co]):
    """Gives the same batches for every `num_workers`, survives killed workers, and resumes.

    It takes torch's arguments and, from `seed` on, those of `loaderd.Loader`. docs/pytorch.md
    describes where it differs from torch.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        seed: int | None = None,
        device: Any = "cpu",
        device_decode: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        distributed: bool = False,
        pad: bool | Literal["equal"] | None = None,
        batch_transform: Any = None,
        on_error: str = "raise",
        max_error_rate: float = 0.01,
        digest: bool | None = False,
        digest_log: str | os.PathLike[str] | None = None,
    ) -> None:
        # A loader that is rebuilt from another's attributes keeps its order.
        if isinstance(sampler, OwnSampler) and sampler.data_source is dataset and not shuffle:
            shuffle, sampler = isinstance(sampler, RandomSampler), None
        has_own_order = not isinstance(dataset, IterableDataset) and (
            sampler is None and batch_sampler is None
        )
        if has_own_order:
            sampler = OwnRandomSampler(dataset) if shuffle else OwnSequentialSampler(dataset)
            shuffle = None
        super().__init__(
            dataset,
            batch_size,
            shuffle,
            sampler,
            batch_sampler,
            num_workers,
            collate_fn,
            pin_memory,
            drop_last,
            timeout,
            worker_init_fn,
            multiprocessing_context,
            generator,
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
        )
        self.device = device
        self.device_decode = device_decode
        self.rank = rank
        self.world_size = world_size
        self.distributed = distributed
        self.pad = pad
        self.batch_transform = batch_transform
        self.on_error = on_error
        self.max_error_rate = max_error_rate
        # Lightning reads the arguments from `vars`, where the property does not hide this one.
        vars(self)["digest"] = self._digests = bool(digest) or digest_log is not None
        self.digest_log = digest_log
        self._has_own_order = has_own_order
        self.seed = self._choose_seed(seed)
        self._open()

    def _choose_seed(self, seed: int | None) -> int:
        shards = self.distributed or self.rank is not None or self.world_size is not None
        if shards and not self._has_own_order:
            raise ArgumentError(
                "distributed, rank and world_size shard the loader's own order, so they cannot be "
                "combined with a DistributedSampler, another sampler or an IterableDataset; drop "
                "one or the other (in Lightning, pass use_distributed_sampler=False)"
            )
        if seed is not None:
            return to_count("seed", seed)
        if shards:
            return 0  # the ranks' torch seeds may differ
        device = "cpu" if self.generator is None else self.generator.device
        return int(
            torch.empty((), dtype=torch.int64, device=device).random_(generator=self.generator)
        )

    def _open(self) -> None:
        self._user_sampler = None
        if isinstance(self.sampler, OwnSampler) and self._has_own_order:
            if self.sampler._owner() is None:
                self.sampler.belong_to(self)
        elif not isinstance(self.dataset, IterableDataset):
            self._user_sampler = UserSampler(self._index_sampler)
        self._pass: Callable[[], Pass | None] = lambda: None
        self._bookkeeping: list[_native.Tensor] = []
        self._before_last_batch: dict[str, int] | None = None
        self._earlier_digest = 0
        self._start_engine()
        self._follow_sampler()

    def _start_engine(self) -> None:
        self._engine = Engine(self)
        self._handle = self._engine.handle

    def __iter__(self) -> Pass:  # type: ignore[override]
        self._follow_sampler()
        place = self._place_of_pass()
        if self._engine.hooks is not None and not self.persistent_workers:
            self._engine.pause()  # new workers see the dataset as it is now
        self._handle.begin_epoch()
        self._detach_pass(place)
        self._before_last_batch = None
        if not self._engine.suits(self):
            self._replace_engine()
        self._engine.begin_pass(self, self._handle.progress().epoch)
        feed = self._make_feed()
        iterator = Pass(self, feed, self._pins())
        self._pass = weakref.ref(iterator)
        feed.top_up()
        self._handle.prefetch()
        return iterator

    def _replace_engine(self) -> None:
        state = json.loads(self._handle.save_state())
        self._earlier_digest += self._handle.progress().digest
        self._engine.pause()
        self._start_engine()
        self._handle.load_state(to_json({**state, "seed": self.seed}), False)
        self._handle.begin_epoch()

    def _make_feed(self) -> Feed:
        if isinstance(self.dataset, IterableDataset):
            return StreamFeed(self._handle, self.num_workers)
        if self._user_sampler is None:
            len(self.dataset)  # type: ignore[arg-type]  # raises as torch does if there is none
            return OwnOrder()
        self._user_sampler.begin_pass()
        batches = self.batch_sampler is not None
        return SamplerFeed(self._handle, self._index_sampler, batches, self._user_sampler.end_pass)

    def _pins(self) -> bool:
        if self._engine.gpu is not None:
            return False
        if self.pin_memory and not torch.accelerator.is_available():
            warnings.warn("pin_memory has no effect: no accelerator is found", stacklevel=3)
            return False
        return self.pin_memory

    def _place_of_pass(self) -> dict[str, Any] | None:
        """The state of an iterator that is still in use and has batches left."""
        iterator = self._pass()
        if iterator is None or not iterator.is_live:
            return None
        state = self.state_dict()
        return state if state["epoch"] == self.epoch else None

    def _detach_pass(self, place: dict[str, Any] | None) -> None:
        if (iterator := self._pass()) is not None and iterator.is_live:
            iterator.detach(place)

    def _follow_sampler(self) -> None:
        if self._user_sampler and (epoch := self._user_sampler.take_new_epoch()) is not None:
            super().set_epoch(epoch)
            self._before_last_batch = None

    def __len__(self) -> int:
        if not self._has_own_order:
            return super().__len__()
        engine = self._engine if self._engine.suits(self) else Engine(self)
        return engine.handle.progress().steps

    def _indices(self) -> Iterator[int]:
        """This rank's indices in the epoch at hand."""
        engine = self._engine if self._engine.suits(self) else Engine(self)
        options = {**engine.options, "num_workers": 0, "device": "cpu", "digest": False}
        options |= {"digest_log": None, "batch_transform": None, "device_decode": False}
        plain = Dataset.from_description({"dataset": "Range", "length": len(engine.order)})
        handle = _native.Loader(plain._handle, to_json(options), None)
        handle.set_epoch(self.epoch)
        while (tensors := handle.next()) is not None:
            yield from tensors[0].numpy().tolist()

    @property
    def epoch(self) -> int:
        self._follow_sampler()
        return super().epoch

    @property
    def digest(self) -> Digest | None:
        digest = super().digest
        return None if digest is None else digest + self._earlier_digest

    @property
    def batch_info(self) -> dict[str, torch.Tensor]:
        """Of the last batch: each row's "index", whether it is "valid" or padding, its "source"."""
        return {tensor.name: to_torch(tensor) for tensor in self._bookkeeping}

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(epoch)
        self._before_last_batch = None
        if self._user_sampler is not None:
            self._user_sampler.set_epoch(epoch)

    def state_dict(self, held_ahead: bool = False) -> dict[str, Any]:
        """With `held_ahead`, the last batch counts as not delivered: a prefetcher still has it."""
        self._follow_sampler()
        state = super().state_dict()
        if held_ahead:
            state |= self._before_last_batch or {}
        if self._user_sampler is not None:
            iterator = self._pass()
            begun = iterator is not None and iterator.is_live and state["epoch"] == self.epoch
            if extra := self._user_sampler.state(mid_pass=begun or state["position"] > 0):
                state["sampler"] = extra
        return state

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        place = self._place_of_pass()
        # A state that is refused must leave the loader as it was.
        engine = Engine(self)
        engine.handle.load_state(to_json(state), bool(strict))
        if self._user_sampler is not None:
            self._user_sampler.load_state(state.get("sampler", {}), strict)
        self._detach_pass(place)
        self._before_last_batch = None
        self._earlier_digest += self._handle.progress().digest
        self._engine.pause()
        self._engine, self._handle = engine, engine.handle
        self.seed = engine.options["seed"] = engine.handle.progress().seed

    def close(self) -> None:
        """Ends the processes. A later `iter()` starts new ones."""
        self._detach_pass(None)
        self._engine.pause()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # Accelerate asks this just before it swaps a loader for one of torch's class.
            if name == "_is_accelerate_prepared":
                raise ArgumentError(
                    "Accelerate would replace this loader with torch's; import Accelerator from "
                    "loaderd.torch.accelerate, or Trainer from loaderd.torch.transformers"
                )
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        runtime = ("_engine", "_handle", "_pass", "_bookkeeping", "_user_sampler")
        kept = {name: value for name, value in vars(self).items() if name not in runtime}
        return {**kept, "_place": self._handle.save_state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        place = state.pop("_place")
        vars(self).update(state)
        self._open()
        self._handle.load_state(place, False)
