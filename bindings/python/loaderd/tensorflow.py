"""A loader as a `tf.data.Dataset`."""

import json
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from loaderd._arrays import Arrays
from loaderd._errors import ArgumentError
from loaderd._loader import Loader

__all__ = ["dataset"]


def dataset(loader: Loader) -> Any:
    """The loader's batches as a `tf.data.Dataset` of dicts. Each pass over it is the next epoch.

    The batches are already sharded, so give a strategy this dataset through its
    `distribute_datasets_from_function`. docs/tensorflow.md has the rest.
    """
    if not isinstance(loader, Loader):
        raise ArgumentError(f"this takes a loaderd.Loader, not a {type(loader).__name__}")
    is_resumed = loader.step > 0

    def begin_pass() -> Iterator[Arrays]:
        batches = iter(loader)
        # Keras takes the first pass's length for that of every pass, and would cut the others.
        if (loader.step > 0) != is_resumed:
            raise ArgumentError(
                "a resumed epoch is shorter than the others, so it needs a tf.data.Dataset of its "
                "own; call dataset(loader) after load_state_dict, and again after that epoch"
            )
        # Not a generator, which would end at the first bad batch.
        return map(_to_tensors, batches)

    data = tf.data.Dataset.from_generator(begin_pass, output_signature=_signature(loader))
    if not is_resumed:
        data = data.apply(tf.data.experimental.assert_cardinality(len(loader)))
    return data.with_options(_options())


def _options() -> Any:
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    # The loader works ahead by itself, and counts a batch as delivered once TensorFlow asks for it.
    options.experimental_optimization.inject_prefetch = False
    # Keras makes iterators that it never reads, and each would otherwise begin an epoch.
    options.experimental_warm_start = False
    return options


def _signature(loader: Loader) -> dict[str, Any]:
    """From one batch of another loader, which leaves this one's position and digest alone."""
    with Loader(
        loader.dataset,
        num_workers=0,
        batch_transform=loader.batch_transform,
        on_error="replace",
        max_error_rate=1,
        distributed=False,
    ) as probe:
        batch = _to_tensors(next(iter(probe)))
    fields = json.loads(loader.dataset._handle.info())["fields"]
    varying = {field["name"] for field in fields if field["shape"] is None}
    return {
        name: tf.TensorSpec(
            [None, *(None if name in varying else side for side in tensor.shape[1:])], tensor.dtype
        )
        for name, tensor in batch.items()
    }


def _to_tensors(batch: Arrays) -> Arrays:
    return {name: _to_tensor(field) for name, field in batch.items()}


def _to_tensor(field: Any) -> Any:
    if isinstance(field, list):
        return tf.constant([text.encode(errors="surrogateescape") for text in field])
    if field.dtype.name == "bfloat16":  # which NumPy cannot export
        return tf.bitcast(_to_tensor(field.view("uint16")), tf.bfloat16)
    return tf.experimental.dlpack.from_dlpack(field.__dlpack__())
