"""tf.data on TFRecords. It decodes only the crop, as TensorFlow's ImageNet models do."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import tensorflow as tf

from peers.job import MEAN, STD, Job

SHARDS = 8
SHUFFLE_BUFFER_BATCHES = 4
FEATURES = {
    "image/encoded": tf.io.FixedLenFeature([], tf.string),
    "image/class/label": tf.io.FixedLenFeature([], tf.int64),
}


def prepare(job: Job) -> None:
    samples = job.samples()
    for shard in range(SHARDS):
        with tf.io.TFRecordWriter(str(job.converted(f".{shard}.tfrecord"))) as writer:
            for path, label in samples[shard::SHARDS]:
                example = tf.train.Example()
                features = example.features.feature
                features["image/encoded"].bytes_list.value.append(path.read_bytes())
                features["image/class/label"].int64_list.value.append(label)
                writer.write(example.SerializeToString())


def random_window(shape: Any) -> Any:
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        shape,
        tf.zeros([1, 0, 4]),
        min_object_covered=0,
        aspect_ratio_range=(3 / 4, 4 / 3),
        area_range=(0.08, 1),
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    return tf.concat([begin[:2], size[:2]], 0)


def centre_window(shape: Any, job: Job) -> Any:
    side = tf.minimum(shape[0], shape[1]) * job.size // job.resize
    return tf.stack([(shape[0] - side) // 2, (shape[1] - side) // 2, side, side])


def make_sample(record: Any, job: Job) -> tuple[Any, Any]:
    example = tf.io.parse_single_example(record, FEATURES)
    jpeg = example["image/encoded"]
    shape = tf.io.extract_jpeg_shape(jpeg)
    window = random_window(shape) if job.train else centre_window(shape, job)
    image = tf.io.decode_and_crop_jpeg(jpeg, window, channels=3)
    if job.train:
        image = tf.image.random_flip_left_right(image)
    image = tf.image.resize(image, (job.size, job.size))
    # Whole images as constants, since broadcasting three channels is slow.
    mean, std = (tf.broadcast_to(255 * tf.constant(each), image.shape) for each in (MEAN, STD))
    return (image - mean) / std, example["image/class/label"]


def batches(job: Job) -> Iterator[Any]:
    shards = [str(job.converted(f".{shard}.tfrecord")) for shard in range(SHARDS)]
    data = tf.data.Dataset.from_tensor_slices(shards).repeat()
    data = data.interleave(tf.data.TFRecordDataset, num_parallel_calls=tf.data.AUTOTUNE)
    if job.train:
        data = data.shuffle(SHUFFLE_BUFFER_BATCHES * job.batch_size)
    data = data.map(partial(make_sample, job=job), tf.data.AUTOTUNE, deterministic=False)
    for images, _ in data.batch(job.batch_size, drop_remainder=True).prefetch(tf.data.AUTOTUNE):
        yield images
