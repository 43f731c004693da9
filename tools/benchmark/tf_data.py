"""Prints the seconds that tf.data takes for a training epoch: tf_data.py PATTERN BATCH_SIZE.

containers.py runs it in an environment of its own. It decodes only the crop, as TensorFlow's
ImageNet models do.
"""

import sys
import time
from typing import Any

import tensorflow as tf

FEATURES = {
    "image/encoded": tf.io.FixedLenFeature([], tf.string),
    "image/class/label": tf.io.FixedLenFeature([], tf.int64),
}
MEAN = tf.constant([0.485, 0.456, 0.406]) * 255
STD = tf.constant([0.229, 0.224, 0.225]) * 255


def make_sample(record: Any) -> tuple[Any, Any]:
    example = tf.io.parse_single_example(record, FEATURES)
    jpeg = example["image/encoded"]
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(jpeg),
        tf.zeros([1, 0, 4]),
        min_object_covered=0,
        aspect_ratio_range=(3 / 4, 4 / 3),
        area_range=(0.08, 1),
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    image = tf.io.decode_and_crop_jpeg(jpeg, tf.concat([begin[:2], size[:2]], 0), channels=3)
    # With no antialiasing, which is TensorFlow's default and less work than loaderd does.
    image = tf.image.resize(tf.image.random_flip_left_right(image), (224, 224))
    return (image - MEAN) / STD, example["image/class/label"]


def main() -> None:
    data = tf.data.Dataset.list_files(sys.argv[1])
    data = data.interleave(tf.data.TFRecordDataset, num_parallel_calls=tf.data.AUTOTUNE)
    data = data.shuffle(100).map(make_sample, tf.data.AUTOTUNE, deterministic=False)
    data = data.batch(int(sys.argv[2])).prefetch(tf.data.AUTOTUNE)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        for _ in data:
            pass
        times.append(time.perf_counter() - start)
    print(min(times))


if __name__ == "__main__":
    main()
