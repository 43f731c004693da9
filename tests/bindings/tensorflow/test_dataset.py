import numpy as np
import pytest

import loaderd
from loaderd import ops
from support.containers import samples_of, tar_bytes, write
from support.data import train_ops

tf = pytest.importorskip("tensorflow", reason="runs under `tools/dev tensorflow`")
import keras  # noqa: E402

from loaderd.tensorflow import dataset, state_dict  # noqa: E402


def plain(batch):
    """Each field's type, shape and bytes, whether it comes from NumPy or TensorFlow."""
    arrays = {name: np.asarray(field) for name, field in batch.items()}
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in arrays.items()}


def indices(batches):
    return [np.asarray(batch["index"]).tolist() for batch in batches]


def make_loader(length=22):
    return loaderd.Loader(loaderd.Range(length), 4, shuffle=True, num_workers=0)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_each_pass_is_the_loaders_next_epoch_and_kept_batches_stay(photos, dtype):
    data = loaderd.ImageFolder(photos, train_ops(64, dtype=dtype, channels_last=True))
    ours, theirs = (loaderd.Loader(data, 5, True, num_workers=n, digest=True) for n in (0, 2))
    wrapped = dataset(theirs)
    assert wrapped.element_spec["image"] == tf.TensorSpec([None, 64, 64, 3], dtype)
    assert len(wrapped) == len(ours)
    kept = list(wrapped.prefetch(2).repeat(3))
    assert list(map(plain, kept)) == [plain(batch) for _ in range(3) for batch in ours]
    assert theirs.digest == ours.digest


def test_mixed_labels_and_shapes_that_vary(photos, tmp_path):
    for number in range(5):
        np.save(tmp_path / f"{number}.npy", np.random.default_rng(number).random((9 + number, 4)))
    mixed = {"batch_size": 4, "batch_transform": ops.CutMix(num_classes=3)}
    for data, options in [
        (loaderd.ImageFolder(photos, train_ops(16)), mixed),
        (loaderd.ImageFolder(photos), {}),
        (loaderd.PointClouds(tmp_path, ops.Voxelize(0.3)), {"batch_size": 2}),
        (loaderd.mix([loaderd.Range(3), loaderd.Range(9)], [1, 2]), {"batch_size": 5}),
    ]:
        ours, theirs = (loaderd.Loader(data, num_workers=0, **options) for _ in range(2))
        assert list(map(plain, dataset(theirs))) == list(map(plain, ours))


def test_text_keeps_its_bytes(photos, tmp_path):
    texts = ["Zürich".encode(), b"", b"\xff not UTF-8"]
    image = samples_of(photos)[0][0]
    members = [
        (f"{n}.{end}", data)
        for n, text in enumerate(texts)
        for end, data in [("jpg", image), ("txt", text)]
    ]
    data = loaderd.WebDataset(write(tmp_path / "0.tar", tar_bytes(members)))
    (batch,) = dataset(loaderd.Loader(data, 3, num_workers=0))
    assert batch["text"].numpy().tolist() == texts


def test_a_bad_sample_is_named_at_its_own_batch(photos, tmp_path):
    write(tmp_path / "a/0.jpg", b"not a photo")
    write(tmp_path / "a/1.jpg", samples_of(photos)[0][0])
    batches = iter(dataset(loaderd.Loader(loaderd.ImageFolder(tmp_path), num_workers=0)))
    with pytest.raises(tf.errors.OpError, match="DataError.*a/0.jpg"):
        next(batches)
    assert indices([next(batches)]) == [[1]]


def test_the_state_is_of_the_batches_trained_on_and_resumes():
    whole = make_loader()
    expected = indices(whole) + indices(whole)
    first, second = make_loader(), make_loader()
    batches = iter(dataset(first).prefetch(2))
    assert indices([next(batches), next(batches)]) == expected[:2]
    made_too_early = dataset(second)
    with pytest.raises(loaderd.StateError, match=r"tensorflow\.state_dict"):
        first.state_dict()
    with pytest.raises(loaderd.StateError, match="has not taken 9 batches"):
        state_dict(first, 0, 9)
    second.load_state_dict(state_dict(first, 0, 2))
    with pytest.raises(tf.errors.OpError, match="after load_state_dict"):
        list(made_too_early)
    rest = dataset(second)
    assert indices(rest) + indices(dataset(second)) == expected[2:]
    with pytest.raises(tf.errors.OpError, match="again after that epoch"):
        list(rest)


@pytest.mark.filterwarnings("ignore:`shuffle=True` was passed")
def test_fit_takes_every_epoch_whole_and_in_turn():
    seen = []

    def record(batch):
        noted = tf.numpy_function(
            lambda index: seen.append(index.tolist()) or index, [batch["index"]], tf.int64
        )
        inputs = tf.reshape(tf.cast(noted, tf.float32), [-1, 1])
        return inputs, inputs

    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mae")
    model.fit(dataset(make_loader()).map(record), epochs=3, verbose=0)
    whole = make_loader()
    assert seen == indices(whole) + indices(whole) + indices(whole)
    assert model.optimizer.iterations.numpy() == len(seen)


def test_only_a_loader_is_taken():
    with pytest.raises(loaderd.ArgumentError, match="takes a loaderd.Loader, not a Range"):
        dataset(loaderd.Range(3))


def test_views_are_a_tuple(photos):
    data = loaderd.ImageFolder(photos, ops.Views([train_ops(16), train_ops(8)]))
    wrapped = dataset(loaderd.Loader(data, 5, seed=0, num_workers=0))
    assert [spec.shape for spec in wrapped.element_spec["image"]] == [
        (None, 3, 16, 16),
        (None, 3, 8, 8),
    ]
    assert np.array_equal(next(iter(wrapped))["image"][1][2], data.sample(2)["image"][1])
