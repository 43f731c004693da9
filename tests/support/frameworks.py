"""Tiny runs under each framework. Each returns its steps' rows, and saves after every step."""

import json
import os
import sys

import torch

from loaderd.torch import DataLoader
from support.torch_orders import resumed, rows, stored
from support.trainers import CALL, torchrun

EPOCHS = 3


def by_hand(make, folder, resume=None, after_step=lambda loader: None):
    loader, steps = make(DataLoader), []
    if resume is not None:
        resumed(loader, torch.load(resume / "state"))
    for epoch in range(loader.epoch, EPOCHS):
        loader.set_epoch(epoch)
        for batch in loader:
            steps.append(rows([batch["x"]]))
            (folder / str(len(steps))).mkdir(parents=True)
            torch.save(stored(loader.state_dict()), folder / str(len(steps)) / "state")
            after_step(loader)
    return steps


def accelerate(make, folder, resume=None, after_step=lambda loader: None):
    from loaderd.torch.accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    loader, steps = accelerator.prepare(make(torch.utils.data.DataLoader)), []
    active = loader
    if resume is not None:
        accelerator.load_state(resume)
        # Scripts work this out from their own count, which another batch size makes wrong.
        active = accelerator.skip_first_batches(loader, int(loader.state_dict()["position"] > 0))
    for _ in range(loader.epoch, EPOCHS):
        for batch in active:
            steps.append(rows([batch["x"]]))
            accelerator.save_state(folder / str(len(steps)))
            after_step(loader)
        active = loader
    return steps


def lightning(make, folder, resume=None, after_step=lambda loader: None, asks=False, **options):
    import lightning

    steps = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))

        def train_dataloader(self):
            return make(DataLoader)

        def configure_optimizers(self):
            assert not asks or self.trainer.estimated_stepping_batches
            return torch.optim.SGD(self.parameters(), 0.1)

        def training_step(self, batch):
            parts = batch if isinstance(batch, list) else [batch]
            steps.append(rows(part["x"] for part in parts))
            return self.weight * 1

        def on_train_batch_end(self, *_):
            self.trainer.save_checkpoint(folder / str(len(steps)))
            after_step(self.trainer.train_dataloader)

        def on_train_epoch_end(self):
            self.trainer.save_checkpoint(folder / f"end{len(steps)}")

    ranks = int(os.environ.get("WORLD_SIZE", 0))
    quiet = {name: False for name in ["logger", "enable_checkpointing", "enable_progress_bar"]}
    options |= {"devices": ranks, "strategy": "ddp"} if ranks else {}
    trainer = lightning.Trainer(max_epochs=EPOCHS, accelerator="cpu", **quiet, **options)
    trainer.fit(Model(), ckpt_path=resume)
    return steps


def trainer(make, folder, resume=None, after_step=lambda loader: None, kind=None, **options):
    import transformers

    from loaderd.torch.transformers import Trainer

    steps, wanted = [], make(torch.utils.data.DataLoader)

    class Model(torch.nn.Linear):
        def forward(self, x):
            steps.append(rows([x]))
            return {"loss": self.weight.sum() + self.bias.sum()}

    class Steps(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, train_dataloader, **_):
            after_step(train_dataloader)

        def on_save(self, args, state, control, **_):
            if args.should_save:
                (folder / str(len(steps))).symlink_to(f"checkpoint-{state.global_step}")

        def on_epoch_end(self, args, state, control, **_):
            epochs.append(getattr(run._train_loader, "epoch", 0) if kind is None else 0)
            control.should_training_stop |= is_stream and epochs[-1] >= EPOCHS

    class Sampled(kind or Trainer):
        def _get_train_sampler(self, *_):
            return wanted.sampler

    is_stream, epochs = isinstance(wanted.dataset, torch.utils.data.IterableDataset), []
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=wanted.batch_size,
        dataloader_num_workers=wanted.num_workers,
        **{"max_steps": 1000} if is_stream else {"num_train_epochs": EPOCHS},
        save_steps=1,
        use_cpu=True,
        disable_tqdm=True,
        dataloader_pin_memory=False,
        **options,
    )
    run = Sampled(Model(1, 1), arguments, train_dataset=wanted.dataset, callbacks=[Steps()])
    run.remove_callback(transformers.PrinterCallback)
    run.train(resume and str(resume))
    return steps


def on_ranks(count, module, function, *arguments):
    """What the function prints last on rank 0, as JSON."""
    call = [sys.executable, "-c", CALL, module, function, *map(str, arguments)]
    lines = torchrun(count, "--no-python", *call).splitlines()
    return json.loads(next(line for line in reversed(lines) if line.startswith('{"')))


def with_all_ranks(steps):
    """Each step's rows on all ranks together."""
    gathered = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(gathered, steps)
    return [sum(parts, []) for parts in zip(*gathered, strict=True)]
