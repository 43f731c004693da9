"""One open loader of the library, set up for a `DataLoader` as its attributes now are."""

import functools
import multiprocessing.util
from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset, IterDataPipe, MapDataPipe, default_collate
from torch.utils.data.dataloader import _sharding_worker_init_fn

from loaderd import _native
from loaderd._dataset import Dataset
from loaderd._description import to_json
from loaderd._errors import ArgumentError
from loaderd.torch import _device
from loaderd.torch._hooks import Maker, TrainerHooks, WorkerHooks
from loaderd.torch._makers import MapMaker
from loaderd.torch._samplers import OwnRandomSampler, UserSampler, process_rank
from loaderd.torch._stream_maker import StreamMaker

if TYPE_CHECKING:
    from loaderd.torch._dataloader import DataLoader

_TORCH_PREFETCH_FACTOR = 2


class Engine:
    def __init__(self, loader: "DataLoader[Any]", seed: int, sampler: UserSampler | None) -> None:
        self.order = _order_of(loader.dataset)
        self.options = _options_of(loader, seed, sampler)
        self.hooks = None
        if not _runs_natively(loader):
            self.hooks = TrainerHooks(_maker_of(loader, self.order).splits_first_batch)
        self.handle = _native.Loader(
            self.order._handle, to_json(self.options), self.hooks, _device.allocate
        )
        on_gpu = _device.is_gpu(loader._settings.device)
        self.gpu = _device.Gpu(self.options["device"]) if on_gpu else None
        self.pause = functools.partial(_pause, self.handle, self.hooks)
        # At exit `multiprocessing` waits for the coordinator, which only the library can stop.
        multiprocessing.util.Finalize(self, self.pause, exitpriority=0)

    def suits(self, loader: "DataLoader[Any]", seed: int, sampler: UserSampler | None) -> bool:
        """False once the dataset's length, or an attribute that the library holds, has changed."""
        if self.hooks is None:
            same_work = _runs_natively(loader)
        else:
            splits = _maker_of(loader, self.order).splits_first_batch
            same_work = not _runs_natively(loader) and self.hooks.splits_first_batch == splits
        dataset: object = loader.dataset
        same_length = self.order is dataset or len(self.order) == _length_of(dataset)
        return same_work and same_length and self.options == _options_of(loader, seed, sampler)

    def begin_pass(self, loader: "DataLoader[Any]", epoch: int) -> None:
        if self.hooks is None:
            return
        init_fn = loader.worker_init_fn
        if isinstance(loader.dataset, IterDataPipe | MapDataPipe):
            rank, world_size = process_rank()
            init_fn = functools.partial(_sharding_worker_init_fn, init_fn, world_size, rank)
        maker = _maker_of(loader, self.order)
        # Persistent workers that start late, after a resume, must not differ for it.
        epoch = 0 if loader.persistent_workers else epoch
        seed, uploads = self.options["seed"], self.gpu is not None
        workers = WorkerHooks(maker, loader.num_workers, init_fn, seed, epoch, uploads)
        self.hooks.begin_pass(workers, loader.multiprocessing_context)


def _pause(handle: _native.Loader, hooks: TrainerHooks | None) -> None:
    handle.pause()
    if hooks is not None:
        hooks.reap()


def _runs_natively(loader: "DataLoader[Any]") -> bool:
    return (
        isinstance(loader.dataset, Dataset)
        and not loader.dataset.python_parts
        and loader.collate_fn is default_collate
        and loader.batch_sampler is not None
        and not callable(loader._settings.batch_transform)
    )


def _length_of(dataset: Any) -> int:
    if isinstance(dataset, IterableDataset) or not isinstance(dataset, Sized):
        return 0
    try:
        return len(dataset)
    except (NotImplementedError, TypeError):  # a sampler of keys needs no length
        return 0


def _order_of(dataset: Any) -> Dataset:
    if isinstance(dataset, Dataset):
        return dataset
    return Dataset.from_description({"dataset": "Range", "length": _length_of(dataset)})


def _maker_of(loader: "DataLoader[Any]", order: Dataset) -> Maker:
    settings = loader._settings
    transform = settings.batch_transform
    if transform is not None and not callable(transform):
        raise ArgumentError(
            "ops as batch_transform need a native dataset and the default collate_fn; otherwise "
            "give a function of the batch, such as torchvision's v2.MixUp"
        )
    if isinstance(loader.dataset, IterableDataset):
        return StreamMaker(
            loader.dataset,
            loader.collate_fn,
            transform,
            loader.batch_size,
            loader.drop_last,
            loader.num_workers,
            loader.persistent_workers,
            settings.digest,
            *loader._stream_share,
        )
    batches = loader.batch_sampler is not None
    replaces = settings.on_error.lower() == "replace"
    return MapMaker(
        loader.dataset, order, loader.collate_fn, transform, batches, settings.digest, replaces
    )


def _options_of(
    loader: "DataLoader[Any]", seed: int, sampler: UserSampler | None
) -> dict[str, Any]:
    settings = loader._settings
    # torch reads these from the batch sampler, where a script can change them.
    batcher: Any = loader._index_sampler if loader._has_own_order else loader
    options = {
        "batch_size": getattr(batcher, "batch_size", None) or 1,
        "seed": seed,
        "num_workers": loader.num_workers,
        "drop_last": bool(getattr(batcher, "drop_last", False)),
        "pad": settings.pad,
        "device": _device.device_option(settings.device),
        "device_decode": settings.device_decode,
        "on_error": settings.on_error,
        "max_error_rate": settings.max_error_rate,
        "digest": settings.digest,
        "digest_log": settings.digest_log,
        **_order_options(loader, sampler),
    }
    native = _runs_natively(loader)
    if native and settings.batch_transform is not None:
        options["batch_transform"] = settings.batch_transform
    if loader.timeout or not native:
        options["timeout"] = loader.timeout
    # All workers share a native batch, so torch's default of two each would only waste memory.
    if loader.num_workers and not (native and loader.prefetch_factor == _TORCH_PREFETCH_FACTOR):
        factor = loader.prefetch_factor or _TORCH_PREFETCH_FACTOR
        options["prefetch"] = min(factor * loader.num_workers, 1024)
    return options


def _order_options(loader: "DataLoader[Any]", sampler: UserSampler | None) -> dict[str, Any]:
    settings = loader._settings
    if settings.shards and not loader._has_own_order:
        raise ArgumentError(
            "distributed, rank and world_size shard the loader's own order, so they cannot be "
            "combined with a DistributedSampler, another sampler or an IterableDataset; drop "
            "one or the other (in Lightning, pass use_distributed_sampler=False)"
        )
    if isinstance(loader.dataset, IterableDataset):
        name = f"an iterable on {loader.num_workers or 1} workers in batches of {loader.batch_size}"
        return {"distributed": False, "sampler": {"name": name, "rank": 0, "world_size": 1}}
    if sampler is not None:
        return {"distributed": False, "sampler": sampler.describe()}
    rank, world_size = settings.rank, settings.world_size
    if settings.distributed and rank is None and world_size is None:
        rank, world_size = process_rank()
    shuffle = isinstance(loader._own_sampler, OwnRandomSampler)
    return {"shuffle": shuffle, "distributed": False, "rank": rank, "world_size": world_size}
