"""Trains a small Keras model on two CPU workers, each with its own shard of an ImageFolder.

    python examples/keras_workers.py FOLDER

With TF_CONFIG set, this is one worker of that cluster. Without, it starts two on this machine.
"""

import json
import os
import socket
import subprocess
import sys
from typing import Any

from loaderd import ops

WORKERS = 2
EPOCHS = 3
BATCH_SIZE = 8  # for each worker
SIZE = 32


def train(folder: str) -> None:
    import keras
    import tensorflow as tf

    import loaderd.tensorflow

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    transform = [
        ops.RandomResizedCrop(SIZE),
        ops.RandomHorizontalFlip(),
        ops.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], channels_last=True),
    ]
    data = loaderd.ImageFolder(folder, transform)
    loader = loaderd.Loader(data, BATCH_SIZE, shuffle=True, distributed=True)
    # Unlike experimental_distribute_dataset, this leaves the batches as they are.
    batches = strategy.distribute_datasets_from_function(
        lambda _: loaderd.tensorflow.dataset(loader)
    )

    keras.utils.set_random_seed(0)
    with strategy.scope():
        model = keras.Sequential(
            [
                keras.Input((SIZE, SIZE, 3)),
                keras.layers.Conv2D(16, 3, activation="relu"),
                keras.layers.GlobalAveragePooling2D(),
                keras.layers.Dense(len(data.classes)),
            ]
        )
        optimizer = keras.optimizers.SGD(0.1)
        optimizer.build(model.trainable_variables)

    def replica_step(batch: dict[str, Any]) -> Any:
        with tf.GradientTape() as tape:
            logits = model(batch["image"], training=True)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(batch["label"], logits)
            # A worker with no sample left for the last step gets a repeat, which must not count.
            loss = tf.reduce_sum(losses * tf.cast(batch["valid"], losses.dtype))
            scaled = loss / (BATCH_SIZE * strategy.num_replicas_in_sync)
        optimizer.apply(tape.gradient(scaled, model.trainable_variables), model.trainable_variables)
        return loss, tf.boolean_mask(batch["index"], batch["valid"])

    @tf.function(reduce_retracing=True)
    def step(batch: dict[str, Any]) -> Any:
        loss, indices = strategy.run(replica_step, args=(batch,))
        return strategy.reduce("SUM", loss, axis=None), strategy.gather(indices, axis=0)

    with loader:
        for epoch in range(EPOCHS):
            losses, indices = zip(*map(step, batches), strict=True)
            seen = tf.concat(indices, 0).numpy().tolist()
            weights = sum(abs(weight).sum() for weight in model.get_weights())
            sys.stdout.write(
                f"worker {strategy.cluster_resolver.task_id}, epoch {epoch}: {len(seen)} samples, "
                f"{len(set(seen))} different, loss {sum(losses) / len(seen):.4f}, "
                f"weights {weights:.4f}\n"
            )


def free_addresses(count: int) -> list[str]:
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]
    for server in servers:
        server.close()
    return addresses


def start_workers() -> int:
    cluster = {"worker": free_addresses(WORKERS)}
    workers = []
    for index in range(WORKERS):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        environment = {**os.environ, "TF_CONFIG": config}
        workers.append(subprocess.Popen([sys.executable, *sys.argv], env=environment))
    try:
        # One that fails would leave the others waiting for it.
        return 0 if all(os.wait()[1] == 0 for _ in workers) else 1
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if "TF_CONFIG" in os.environ:
        train(sys.argv[1])
    else:
        sys.exit(start_workers())
