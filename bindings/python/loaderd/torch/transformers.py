"""The Hugging Face `Trainer`, with its data loaded by loaderd."""

import functools
import os
from typing import Any

import transformers
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR, seed_worker

from loaderd._errors import Error
from loaderd.torch._frameworks.prepared import PreparedLoader, gather_for_metrics
from loaderd.torch._frameworks.trainer_checkpoint import Resumption, save_place
from loaderd.torch.accelerate import prepare, skip_first_batches

__all__ = ["Trainer", "TrainerMixin"]

_OVERRIDDEN = (
    "get_resumed_dataloader",
    "set_initial_training_values",
    "_init_training_state",
    "_inner_training_loop",
    "_save_checkpoint",
)


class TrainerMixin:
    """Goes before any subclass of `transformers.Trainer` in a list of bases."""

    accelerator: Any
    args: Any
    state: Any
    # False resumes by the count of steps from a checkpoint that has no state of the loader's, and
    # from one that has, even if the data has changed.
    strict_resume = True
    _train_loader: PreparedLoader | None = None
    _resumption: Resumption | None = None

    def create_accelerator_and_postprocess(self) -> None:
        if missing := [name for name in _OVERRIDDEN if not hasattr(transformers.Trainer, name)]:
            raise Error(
                f"loaderd cannot keep its place under transformers {transformers.__version__}, "
                f"whose Trainer has no {missing[0]}; use transformers 5.27, or a later loaderd"
            )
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

    def _inner_training_loop(self, *args: Any, **kwargs: Any) -> Any:
        self._checkpoint = kwargs["resume_from_checkpoint"]
        return super()._inner_training_loop(*args, **kwargs)  # type: ignore[misc]

    def set_initial_training_values(self, args: Any, dataloader: Any) -> tuple[Any, ...]:
        values = super().set_initial_training_values(args, dataloader)  # type: ignore[misc]
        self._train_loader = dataloader if isinstance(dataloader, PreparedLoader) else None
        self._resumption, checkpoint = None, vars(self).pop("_checkpoint", None)
        if self._train_loader is None or checkpoint is None or args.ignore_data_skip:
            return values  # type: ignore[no-any-return]
        epochs, updates_an_epoch, *middle, max_steps = values
        self._resumption = Resumption.load(
            checkpoint, dataloader, args, updates_an_epoch, self.strict_resume
        )
        if self._resumption is not None:
            epochs, max_steps = self._resumption.totals(epochs, max_steps)
        return epochs, updates_an_epoch, *middle, max_steps

    def _init_training_state(self, *args: Any, **kwargs: Any) -> tuple[int, int]:
        place = super()._init_training_state(*args, **kwargs)  # type: ignore[misc]
        return place if self._resumption is None else self._resumption.place

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        # First, since the Trainer may upload the folder or take its own last file to mean whole.
        if self._train_loader is not None:
            name = f"{PREFIX_CHECKPOINT_DIR}-{self.state.global_step}"
            folder = os.path.join(self._get_output_dir(trial=trial), name)  # type: ignore[attr-defined]
            save_place(folder, self._train_loader, self.args, self.state)
        super()._save_checkpoint(model, trial)  # type: ignore[misc]


class Trainer(TrainerMixin, transformers.Trainer):
    """Takes the same arguments. A run does not depend on `dataloader_num_workers`."""
