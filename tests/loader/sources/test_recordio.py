import io
import struct

import numpy as np
import pytest
from PIL import Image

import loaderd
from support.containers import RECORDIO_MAGIC, batches, recordio_record, write
from support.data import train_ops


def shard_of(tmp_path, *records):
    return write(tmp_path / "train.rec", b"".join(recordio_record(*record) for record in records))


def test_a_published_image_record(formats):
    path = formats / "recordio/ml-io/test_image_0.rec"
    sample = loaderd.RecordIO(path).sample(0)
    expected = np.asarray(Image.open(io.BytesIO(path.read_bytes()[32:])).convert("RGB"))
    assert np.array_equal(sample["image"], expected.transpose(2, 0, 1))
    assert sample["label"] == 0


@pytest.mark.parametrize("name", ["split_records.pr", "complete_records.pr"])
def test_published_records_that_hold_no_images_are_refused(name, formats):
    with pytest.raises(loaderd.DataError, match="byte 0: it is not an image record"):
        loaderd.RecordIO(formats / "recordio/ml-io" / name)


def test_split_records_are_joined_with_their_magic_numbers(tmp_path):
    pixels = np.frombuffer((RECORDIO_MAGIC * 2 + bytes(range(16))) * 2, np.uint8).reshape(4, 4, 3)
    image = b"P6\n4 4\n 255\n" + pixels.tobytes()
    [label] = struct.unpack("<f", RECORDIO_MAGIC)
    path = shard_of(tmp_path, (image, 3), (image, label))
    assert path.read_bytes()[7] >> 5 == 1
    [batch] = batches(loaderd.RecordIO(path))
    assert np.array_equal(batch["image"], [pixels.transpose(2, 0, 1)] * 2)
    assert batch["label"].tolist() == [3, label]


def test_label_arrays_arrive_whole(samples, tmp_path):
    image = samples[0][0]
    path = shard_of(tmp_path, (image, [7, 0.5, 2]), (image, [8, 1]), (image, 9))
    [batch] = batches(loaderd.RecordIO(path, train_ops(16)), num_workers=1)
    assert batch["label"].tolist() == [7, 8, 9]
    expected = [[7, 0.5, 2], [8, 1, np.nan], [9, np.nan, np.nan]]
    assert np.array_equal(batch["labels"], expected, equal_nan=True)


def test_fractional_labels_are_not_rounded(samples, tmp_path):
    path = shard_of(tmp_path, (samples[0][0], 1), (samples[0][0], 2.5))
    [batch] = batches(loaderd.RecordIO(path))
    assert "label" not in batch
    assert batch["labels"].tolist() == [[1], [2.5]]


def test_a_face_datasets_identity_records_are_not_samples(samples, tmp_path):
    image = samples[0][0]
    path = shard_of(tmp_path, (b"", [3, 5]), (image, 0), (image, [1]), (b"", [1, 2]), (b"", [2, 3]))
    data = loaderd.RecordIO(path)
    assert data.targets == [0, 1]
    assert list(data.sample(1)) == ["image", "label"]


def test_a_record_that_lost_its_image_is_an_error(samples, tmp_path):
    data = loaderd.RecordIO(shard_of(tmp_path, samples[0], (b"", 4)))
    with pytest.raises(loaderd.DataError, match="holds no image"):
        data.sample(1)


@pytest.mark.parametrize(
    ("frame", "message"),
    [(bytes(8), "no magic number"), (RECORDIO_MAGIC + struct.pack("<I", 3 << 29), "out of order")],
)
def test_damaged_frames_are_refused_with_their_offset(frame, message, samples, tmp_path):
    record = recordio_record(*samples[0])
    with pytest.raises(loaderd.DataError, match=f"{message} at byte {len(record)}"):
        loaderd.RecordIO(write(tmp_path / "train.rec", record + frame + record))
