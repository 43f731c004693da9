import pytest

import loaderd
from support.containers import digest, samples_of
from support.data import train_ops

tf = pytest.importorskip("tensorflow", reason="runs under `tools/dev tensorflow`")


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_what_tensorflow_writes_gives_the_batches_of_its_folder(photos, tmp_path, compression):
    with tf.io.TFRecordWriter(str(tmp_path / "shard"), compression) as writer:
        for image, label in samples_of(photos):
            example = tf.train.Example()
            features = example.features.feature
            features["image/encoded"].bytes_list.value.append(image)
            features["image/class/label"].int64_list.value.append(label - 1)
            features["image/object/bbox/xmin"].float_list.value.extend([0.1, 0.2])
            features["image/object/bbox/label"].int64_list.SetInParent()
            writer.write(example.SerializeToString())
    records = loaderd.TFRecord(tmp_path / "shard", train_ops(32), label_offset=1)
    folder = loaderd.ImageFolder(photos, train_ops(32))
    assert records.targets == folder.targets
    assert digest(records, shuffle=True) == digest(folder, shuffle=True)
