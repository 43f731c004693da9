"""The Hugging Face `Trainer`, with its data loaded by loaderd."""

import functools
from typing import Any

import transformers
from transformers.trainer_utils import seed_worker

from loaderd.torch._prepared import gather_for_metrics
from loaderd.torch.accelerate import prepare, skip_first_batches

__all__ = ["Trainer", "TrainerMixin"]


class TrainerMixin:
    """Goes before any subclass of `transformers.Trainer` in a list of bases."""

    accelerator: Any
    args: Any

    def create_accelerator_and_postprocess(self) -> None:
        super().create_accelerator_and_postprocess()  # type: ignore[misc]
        # The Trainer makes its accelerator itself, and has no way to name another class.
        self.accelerator.prepare_data_loader = self._prepare_data_loader
        gather = functools.partial(gather_for_metrics, self.accelerator)
        self.accelerator.gather_for_metrics = gather
        as_objects = self.args.eval_use_gather_object
        self.gather_function = functools.partial(gather, use_gather_object=as_objects)

    def _prepare_data_loader(self, loader: Any, device_placement: bool | None = None) -> Any:
        # It would give each rank its own stream of an iterable that the ranks then share out.
        if getattr(loader.worker_init_fn, "func", None) is seed_worker:
            loader.worker_init_fn = None
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        return prepare(self.accelerator, loader, device_placement, seed)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        return skip_first_batches(dataloader, num_batches)


class Trainer(TrainerMixin, transformers.Trainer):
    """Takes the same arguments. A run does not depend on `dataloader_num_workers`."""
