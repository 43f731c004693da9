"""Two workers that each print the indices of their batches under both ways to distribute."""

import json
import os
import sys

from keras_workers import start_workers

import loaderd


def work():
    import tensorflow as tf

    from loaderd.tensorflow import dataset

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    ways = {
        "function": lambda data: strategy.distribute_datasets_from_function(lambda _: data),
        "rebatched": strategy.experimental_distribute_dataset,
    }
    found = {"rank": strategy.cluster_resolver.task_id}
    for way, distribute in ways.items():
        loader = loaderd.Loader(loaderd.Range(int(sys.argv[1])), 4, True, distributed=True)
        batches = distribute(dataset(loader))
        found[way] = [
            [strategy.experimental_local_results(b["index"])[0].numpy().tolist() for b in batches]
            for _ in range(2)
        ]
    sys.stdout.write(json.dumps(found) + "\n")


if "TF_CONFIG" in os.environ:
    work()
else:
    sys.exit(start_workers())
