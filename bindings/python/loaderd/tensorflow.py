"""A loader as a `tf.data.Dataset`."""

import json
import weakref
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from loaderd._arrays import Arrays
from loaderd._errors import ArgumentError, StateError
from loaderd._loader import Loader

__all__ = ["dataset", "state_dict"]

_MID_EPOCH = (
    "TensorFlow is in the middle of an epoch, and may have taken batches that no step has trained "
    "on; save loaderd.tensorflow.state_dict(loader, epoch, steps) instead"
)
# `repeat()` and `prefetch` may have run on through short epochs.
_EPOCHS_KEPT = 64
# For each of a loader's last epochs, its place before the pass and after each batch.
_places: weakref.WeakKeyDictionary[Loader, dict[int, list[tuple[int, int]]]]
_places = weakref.WeakKeyDictionary()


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
        loader._read_ahead = loader._pass, _MID_EPOCH
        passes, places = _places.setdefault(loader, {}), [loader._handle.places().saved]
        passes.pop(loader.epoch, None)
        passes[loader.epoch] = places
        if len(passes) > _EPOCHS_KEPT:
            del passes[next(iter(passes))]

        def hand_over(batch: Arrays) -> Arrays:
            places.append(loader._handle.places().saved)
            return _to_tensors(batch)

        # Not a generator, which would end at the first bad batch.
        return map(hand_over, batches)

    data = tf.data.Dataset.from_generator(begin_pass, output_signature=_signature(loader))
    if not is_resumed:
        data = data.apply(tf.data.experimental.assert_cardinality(len(loader)))
    return data.with_options(_options())


def state_dict(loader: Loader, epoch: int, steps: int) -> dict[str, Any]:
    """The state after `steps` batches of the pass over `epoch`, however far TensorFlow has read."""
    places = _places.get(loader, {}).get(epoch, [])
    if not 0 <= steps < len(places):
        raise StateError(
            f"TensorFlow has not taken {steps} batches of epoch {epoch}; count the loader's "
            "epochs, and a resumed epoch's steps from the resume"
        )
    return loader._state_at(places[steps])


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
    fields = json.loads(loader.dataset._handle.info())["fields"]
    if any(field["by_sample"] for field in fields):
        raise ArgumentError(
            "this dataset's batches hold lists of arrays, one for each sample, which tf.data "
            "cannot take; iterate over the loader itself"
        )
    with Loader(
        loader.dataset,
        num_workers=0,
        batch_transform=loader.batch_transform,
        on_error="replace",
        max_error_rate=1,
        distributed=False,
    ) as probe:
        batch = _to_tensors(next(iter(probe)))
    varying = {field["name"] for field in fields if field["shape"] is None}

    def describe(name: str, tensor: Any) -> Any:
        if isinstance(tensor, tuple):
            return tuple(describe(f"{name}.{place}", view) for place, view in enumerate(tensor))
        sides = (None if name in varying else side for side in tensor.shape[1:])
        return tf.TensorSpec([None, *sides], tensor.dtype)

    return {name: describe(name, tensor) for name, tensor in batch.items()}


def _to_tensors(batch: Arrays) -> Arrays:
    return {name: _to_tensor(field) for name, field in batch.items()}


def _to_tensor(field: Any) -> Any:
    if isinstance(field, list) and not isinstance(field[0], str):
        return tuple(map(_to_tensor, field))
    if isinstance(field, list):
        return tf.constant([text.encode(errors="surrogateescape") for text in field])
    if field.dtype.name == "bfloat16":  # which NumPy cannot export
        return tf.bitcast(_to_tensor(field.view("uint16")), tf.bfloat16)
    return tf.experimental.dlpack.from_dlpack(field.__dlpack__())
