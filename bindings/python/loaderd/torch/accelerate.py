"""Accelerate's `Accelerator` and `skip_first_batches`, keeping loaderd's loaders in place."""

from typing import Any

import accelerate
import torch
from accelerate.utils import DistributedType

from loaderd._errors import ArgumentError
from loaderd.torch._frameworks.prepared import PreparedLoader, gather_for_metrics
from loaderd.torch._frameworks.resharding import shard

__all__ = ["Accelerator", "prepare", "skip_first_batches"]


def prepare(
    accelerator: accelerate.Accelerator,
    loader: "torch.utils.data.DataLoader[Any] | PreparedLoader",
    device_placement: bool | None = None,
    seed: int | None = None,
) -> PreparedLoader:
    """Shards `loader` for `accelerator`. One of torch's becomes one of loaderd's, with `seed`."""
    if not isinstance(loader, PreparedLoader):
        _require_plain_data_parallelism(accelerator)
        if seed is None:
            seed = accelerator.dataloader_config.data_seed
        if device_placement is None:
            device_placement = accelerator.device_placement
        sharded, batch_size = shard(loader, accelerator, seed)
        loader = PreparedLoader(sharded, accelerator, batch_size, device_placement)
    # So that `save_state` and `load_state` include it.
    if loader not in accelerator._dataloaders:
        accelerator._dataloaders.append(loader)
    return loader


def _require_plain_data_parallelism(accelerator: accelerate.Accelerator) -> None:
    config = getattr(accelerator, "parallelism_config", None)
    mesh = accelerator._prepare_device_mesh()
    if (
        accelerator.distributed_type in (DistributedType.XLA, DistributedType.MEGATRON_LM)
        or (config is not None and config.non_data_parallel_size > 1)
        or (mesh is not None and "tp" in mesh.mesh_dim_names)
    ):
        raise ArgumentError(
            "loaderd gives each process its own shard, which does not suit XLA, Megatron, or "
            "tensor, context or sequence parallelism; leave the loader out of prepare() and give "
            "it the data-parallel rank and world_size"
        )
    if accelerator.dispatch_batches:
        raise ArgumentError("each process loads its own batches; leave dispatch_batches unset")


def skip_first_batches(dataloader: Any, num_batches: int = 0) -> Any:
    """A view of a prepared loader whose passes begin at batch `num_batches` of their epoch."""
    if not isinstance(dataloader, PreparedLoader):
        raise ArgumentError(
            "skip_first_batches takes a loader that loaderd's Accelerator has prepared; any other "
            "loader of loaderd's resumes with load_state_dict"
        )
    return dataloader.starting_at(num_batches)


class Accelerator(accelerate.Accelerator):  # type: ignore[misc]
    """Every data loader that it prepares runs on loaderd."""

    def prepare_data_loader(
        self,
        data_loader: Any,
        device_placement: bool | None = None,
        slice_fn_for_dispatch: Any = None,
    ) -> PreparedLoader:
        return prepare(self, data_loader, device_placement)

    def load_state(self, *args: Any, **kwargs: Any) -> None:
        for loader in self._dataloaders:
            loader.shared.lacks_state = True  # until it loads one
        super().load_state(*args, **kwargs)

    def gather_for_metrics(self, input_data: Any, use_gather_object: bool = False) -> Any:
        return gather_for_metrics(self, input_data, use_gather_object)

    def skip_first_batches(self, dataloader: Any, num_batches: int = 0) -> Any:
        return skip_first_batches(dataloader, num_batches)
