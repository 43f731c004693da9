"""One open loader of the library, for a `DataLoader` as it is set up now."""

import functools
import json
import multiprocessing.util
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any

from torch.utils.data import IterableDataset, IterDataPipe, MapDataPipe

from loaderd import _native
from loaderd._dataset import Dataset
from loaderd._description import to_json
from loaderd._errors import ArgumentError
from loaderd.torch import _device
from loaderd.torch._making.hooks import Maker, TrainerHooks, WorkerHooks
from loaderd.torch._making.indexed import IndexedMaker, splits_first_batch
from loaderd.torch._orders.order import Order, PassStart, State
from loaderd.torch._orders.stream_order import StreamOrder
from loaderd.torch._ranks import process_rank
from loaderd.torch._settings import Setup
from loaderd.torch._torch_internals import shard_data_pipes
from loaderd.torch._wrappers import raise_why_not_native

_TORCH_PREFETCH_FACTOR = 2


class NativeLoader:
    def __init__(
        self, setup: Setup, order: Order, seed: int, owns_generators: Callable[[], bool]
    ) -> None:
        self.dataset = _native_dataset(setup)
        self._options = _options_of(setup, order)
        self.hooks = None
        if not setup.runs_natively:
            _check_batch_transform(setup)
            self.hooks = TrainerHooks(splits_first_batch(setup), owns_generators)
        self._is_for_wrapper = setup.runs_natively and self.dataset is not setup.dataset
        options = to_json({**self._options, "seed": seed})
        self.handle = _native.Loader(self.dataset._handle, options, self.hooks, _device.allocate)
        on_gpu = _device.is_gpu(setup.settings.device)
        self.gpu = _device.Gpu(self._options["device"]) if on_gpu else None
        self.pause = functools.partial(_pause, self.handle, self.hooks)
        # At exit `multiprocessing` waits for the coordinator, which only the library can stop.
        multiprocessing.util.Finalize(self, self.pause, exitpriority=0)

    def suits(self, setup: Setup, order: Order) -> bool:
        """False once the dataset's length, or an attribute that the library holds, has changed."""
        if self.hooks is None:
            same_work = setup.runs_natively and self.dataset is setup.native_form
        else:
            splits = splits_first_batch(setup)
            same_work = not setup.runs_natively and self.hooks.splits_first_batch == splits
        is_native = self.dataset is setup.dataset
        same_length = is_native or len(self.dataset) == _length_of(setup.dataset)
        return same_work and same_length and self._options == _options_of(setup, order)

    def state_at(self, place: tuple[int, int]) -> dict[str, Any]:
        """A torch wrapper has the same state whoever makes its samples: that of a `Range`."""
        state = dict(json.loads(self.handle.save_state_at(place)))
        return state | _identity(_range(len(self.dataset))) if self._is_for_wrapper else state

    def load_state(self, state: State, strict: bool) -> None:
        if self._is_for_wrapper:
            saved_as, own = _identity(_range(len(self.dataset))), _identity(self.dataset)
            state = {**state, **{key: own[key] for key in own if state[key] == saved_as[key]}}
        self.handle.load_state(to_json(state), strict)

    def begin_pass(self, start: PassStart, order: Order, states: Sequence[bytes | None]) -> None:
        if self.hooks is None:
            return
        setup, init_fn = start.setup, start.setup.worker_init_fn
        if isinstance(setup.dataset, IterDataPipe | MapDataPipe):
            rank, world_size = process_rank()
            init_fn = functools.partial(shard_data_pipes, init_fn, world_size, rank)
        if isinstance(order, StreamOrder):
            maker: Maker = order.maker(setup, init_fn)
        else:
            # Persistent workers that start late, after a resume, must not differ for it.
            epoch = 0 if setup.persistent_workers else start.key_epoch
            maker = IndexedMaker(setup, self.dataset, init_fn, start.seed.value, epoch, states)
        self.hooks.begin_pass(WorkerHooks(maker, uploads=self.gpu is not None))

    def indices(self, seed: int, key_epoch: int) -> Iterator[int]:
        """This rank's, in the library's own order."""
        options = {
            **self._options,
            "seed": seed,
            "num_workers": 0,
            "device": "cpu",
            "digest": False,
        }
        options |= {"digest_log": None, "batch_transform": None, "device_decode": False}
        handle = _native.Loader(_range(len(self.dataset))._handle, to_json(options), None)
        handle.set_epoch(key_epoch)
        held: list[list[_native.Tensor] | None] = []
        while True:
            handle.next(held)
            if (tensors := held.pop()) is None:
                return
            yield from tensors[0].numpy().tolist()


def _pause(handle: _native.Loader, hooks: TrainerHooks | None) -> None:
    handle.pause()
    if hooks is not None:
        hooks.reap()


def _length_of(dataset: Any) -> int:
    if isinstance(dataset, IterableDataset) or not isinstance(dataset, Sized):
        return 0
    try:
        return len(dataset)
    except (NotImplementedError, TypeError):  # a sampler of keys needs no length
        return 0


def _range(length: int) -> Dataset:
    return Dataset.from_description({"dataset": "Range", "length": length})


def _identity(dataset: Dataset) -> dict[str, str]:
    info = json.loads(dataset._handle.info())
    return {key: info[key] for key in ("dataset", "pipeline")}


def _native_dataset(setup: Setup) -> Dataset:
    """If Python makes the samples, it gives only their order."""
    dataset = setup.native_form if setup.runs_natively else setup.dataset
    return dataset if isinstance(dataset, Dataset) else _range(_length_of(dataset))


def _check_batch_transform(setup: Setup) -> None:
    transform = setup.settings.batch_transform
    if transform is not None and not callable(transform):
        if setup.native_form is None:
            raise_why_not_native(setup.dataset)
        raise ArgumentError(
            "ops as batch_transform need a native dataset and the default collate_fn; otherwise "
            "give a function of the batch, such as torchvision's v2.MixUp"
        )


def _options_of(setup: Setup, order: Order) -> dict[str, Any]:
    settings, native = setup.settings, setup.runs_natively
    options = {
        "batch_size": setup.batch_size or 1,
        "num_workers": setup.num_workers,
        "drop_last": setup.drop_last,
        "pad": settings.pad,
        "device": _device.device_option(settings.device),
        "device_decode": settings.device_decode,
        "on_error": settings.on_error,
        "max_error_rate": settings.max_error_rate,
        "digest": settings.digest,
        "digest_log": settings.digest_log,
        "distributed": False,
        **order.options(setup),
    }
    if native and settings.batch_transform is not None:
        options["batch_transform"] = settings.batch_transform
    if native and setup.native_form is not setup.dataset:
        options["data_may_change"] = True
    if setup.timeout or not native:
        options["timeout"] = setup.timeout
    # All workers share a native batch, so torch's default of two each would only waste memory.
    if setup.num_workers and not (native and setup.prefetch_factor == _TORCH_PREFETCH_FACTOR):
        factor = setup.prefetch_factor or _TORCH_PREFETCH_FACTOR
        options["prefetch"] = min(factor * setup.num_workers, 1024)
    return options
