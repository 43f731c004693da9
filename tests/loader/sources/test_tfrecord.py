import io
import mmap
import os

import numpy as np
import pytest
from PIL import Image

import loaderd
from support.containers import batches, tf_example, tf_frame, tf_header, tf_record, write
from support.data import train_ops


def test_tensorflows_imagenet_shards(formats):
    data = loaderd.TFRecord(sorted(formats.glob("tfrecord/tf-benchmarks/train-*")))
    assert data.targets == [number % 10 for number in range(128)]  # as TensorFlow reads them
    shades = [data.sample(index)["image"].mean() for index in range(128)]
    np.testing.assert_allclose(shades, np.multiply(data.targets, 25.5), atol=1.5)  # plain greys


def test_tfds_records_hold_the_pngs_that_are_in_the_file(formats):
    path = formats / "tfrecord/tfx-cifar10/cifar10_test.tfrecord"
    data = loaderd.TFRecord(path, image="image", label="label")
    pngs = path.read_bytes().split(b"\x89PNG")[1:]
    assert len(data) == len(pngs) == 128
    assert set(data.targets) == set(range(10))
    for index, png in enumerate(pngs):
        expected = np.asarray(Image.open(io.BytesIO(b"\x89PNG" + png))).transpose(2, 0, 1)
        assert np.array_equal(data.sample(index)["image"], expected)


def test_records_with_no_integer_label(formats):
    path = formats / "tfrecord/tensor2robot/pose_env_test_data.tfrecord"
    with pytest.raises(loaderd.DataError, match="no key 'image/encoded'.*'state/image'"):
        loaderd.TFRecord(path)
    with pytest.raises(loaderd.DataError, match="'reward' holds floats, not integers"):
        loaderd.TFRecord(path, image="state/image", label="reward")
    [batch] = batches(loaderd.TFRecord(path, image="state/image", label=None), 100)
    assert list(batch) == ["image", "index", "valid"]
    assert len(batch["image"]) == 100


def test_labels_keep_64_bits_and_take_the_offset(samples, tmp_path):
    path = write(tmp_path / "shard", b"".join(tf_record(samples[0][0], n) for n in (-3, 1, 2**40)))
    assert loaderd.TFRecord(path, label_offset=-1).targets == [-4, 0, 2**40 - 1]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"image/class/label": [1, 2]}, "holds 2 values, not one"),
        ({"image/class/label": b"cat"}, "holds bytes, not integers"),
        ({"id": [1]}, "no key 'image/class/label'.*its keys are 'id', 'image/encoded'"),
    ],
)
def test_an_odd_record_keeps_its_place_and_says_why_it_fails(features, message, samples, tmp_path):
    good = tf_record(*samples[0])
    odd = tf_frame(tf_example({"image/encoded": samples[0][0], **features}))
    data = loaderd.TFRecord(write(tmp_path / "shard", good + odd + good))
    assert data.targets == [0, -1, 0]
    with pytest.raises(loaderd.DataError, match=f"the record at byte {len(good)}: .*{message}"):
        data.sample(1)


def test_a_flipped_bit_is_announced_and_can_be_replaced(samples, tmp_path, capfd):
    records = [bytearray(tf_record(*sample)) for sample in samples]
    records[1][900] ^= 1
    path = write(tmp_path / "shard", b"".join(records))
    for _ in "scanned", "cached":
        data = loaderd.TFRecord(path, train_ops(16))
        assert f"byte {len(records[0])}: it is damaged" in capfd.readouterr().err
    with pytest.raises(loaderd.DataError, match=f"{path}, the record at byte {len(records[0])}"):
        batches(data)
    [batch] = batches(data, 37, on_error="replace", max_error_rate=0.1)
    assert 1 not in batch["index"]


def test_the_checksum_is_verified_at_every_read(samples, tmp_path):
    record = tf_record(*samples[0])
    path = write(tmp_path / "shard", record)
    # Like a failing disk, a write to a mapped page that is already dirty changes no file time.
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[900] = record[900]
        data = loaderd.TFRecord(path)
        mapped[900] ^= 1
    with pytest.raises(loaderd.DataError, match="checksum does not match"):
        data.sample(0)


def test_a_damaged_length_is_refused(samples, tmp_path):
    record = tf_record(*samples[0])
    path = write(tmp_path / "shard", record + bytes([record[0] ^ 1]) + record[1:])
    with pytest.raises(loaderd.DataError, match=f"damaged: the length at byte {len(record)}"):
        loaderd.TFRecord(path)


@pytest.mark.parametrize("length", [2**30 + 1, 2**64 - 1])
def test_a_record_past_the_limit_is_refused_unread(length, tmp_path):
    path = write(tmp_path / "shard", tf_header(length))
    os.truncate(path, 2**31)
    with pytest.raises(loaderd.DataError, match="past the limit of 1073741824 bytes"):
        loaderd.TFRecord(path)


def test_a_length_that_spells_gzips_magic_number_is_no_gzip_file(samples, tmp_path):
    def record(padding):
        return tf_example({"image/encoded": samples[0][0], "padding": bytes(padding)})

    example = record(500_000 + 0x088B1F - len(record(500_000)))
    path = write(tmp_path / "shard", tf_frame(example))
    assert path.read_bytes().startswith(b"\x1f\x8b\x08")
    assert len(loaderd.TFRecord(path, label=None)) == 1
