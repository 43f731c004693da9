import io

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.transform import Rotation

import loaderd
from loaderd import ops
from support.containers import batches, digest, write


def cloud(count=500, columns=5, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).normal(0, 2, (count, columns)).astype(dtype)


def npy(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


@pytest.fixture
def load(tmp_path_factory):
    """A dataset of one file, from an array or from bytes."""

    def load_one(content, *transform, name="cloud.npy", **arguments):
        root = tmp_path_factory.mktemp("cloud")
        write(root / name, content if isinstance(content, bytes) else npy(content))
        return loaderd.PointClouds(root, transform, **arguments)

    return load_one


def assert_voxelised_as_numpy(sample, points, size):
    voxels, inverse = np.unique(np.floor(points[:, :3] / size), axis=0, return_inverse=True)
    assert sample["coords"].dtype == np.int32
    assert np.array_equal(sample["coords"], voxels)
    features = points[:, 3:] if points.shape[1] > 3 else np.ones((len(points), 1))
    sums = [np.bincount(inverse.ravel(), column) for column in features.T]
    means = np.transpose(sums / np.bincount(inverse.ravel()))
    np.testing.assert_allclose(sample["features"], means, rtol=2e-7, atol=1e-7)


def test_published_clouds_are_voxelised_as_numpy_does(formats):
    kitti = loaderd.PointClouds(formats / "pointcloud/mmdetection3d", ops.Voxelize(0.05))
    for index in range(2):
        points = np.fromfile(kitti.explain(index)["source"], np.float32).reshape(-1, 4)
        assert_voxelised_as_numpy(kitti.sample(index), points, 0.05)
    scan = loaderd.PointClouds(formats / "pointcloud/geotransformer", ops.Voxelize(0.05))
    assert_voxelised_as_numpy(scan.sample(0), np.load(scan.explain(0)["source"]), 0.05)


@pytest.mark.parametrize(
    ("points", "size"),
    [
        (cloud(), 1.5),
        (cloud(), 1000),
        (cloud(1), 0.1),
        (cloud(), np.float32([0.5, 2, 100])),
        (np.tile(cloud(dtype=float), (2, 1)), 1e-8),
        (cloud(columns=3, dtype=float) / 50 + 5e6, 0.01),
    ],
    ids=["dense", "one voxel an octant", "one point", "pillars", "wide keys", "survey"],
)
def test_voxels_are_numpys(points, size, load):
    assert_voxelised_as_numpy(load(points, ops.Voxelize(size)).sample(0), points, size)


def test_the_order_of_points_changes_no_byte(load):
    points = cloud(3000)
    # Large values that cancel, so that a plain sum would depend on its order.
    points[:, 3] *= 10.0 ** np.random.default_rng(1).integers(-9, 19, len(points))
    points = np.r_[points, points * np.float32([1, 1, 1, -1, 1]), cloud(3000, seed=2)]
    transform = ops.RandomRotate(), ops.RandomScale(), ops.RandomJitter(), ops.Voxelize(3)
    orders = [np.random.default_rng(seed).permutation(points) for seed in range(4)]
    assert len({digest(load(order, *transform)) for order in orders}) == 1


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<i2", ">i4", "<i8", "<u2"])
@pytest.mark.parametrize(("order", "version"), [("C", (1, 0)), ("F", (2, 0)), ("C", (3, 0))])
def test_each_kind_of_npy_file(dtype, order, version, load):
    points = np.abs(cloud(20) * 100).astype(dtype, order=order)
    sample = load(npy(points, version)).sample(0)
    assert np.array_equal(np.c_[sample["coords"], sample["features"]], points.astype(np.float32))


def test_bin_files_have_kittis_columns_unless_named_or_told_otherwise(load):
    raw = cloud(12, 5).tobytes()
    assert load(raw, name="a.BIN").sample(0)["features"].shape == (15, 1)
    assert load(raw, name="a.pcd.bin").sample(0)["features"].shape == (12, 2)
    assert load(raw, name="a.bin", columns=6).sample(0)["features"].shape == (10, 3)
    with pytest.raises(loaderd.DataError, match="not whole rows of 4"):
        load(raw[:-4], name="a.bin").sample(0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.array([[{}, 1, 2]]), "pickled objects"),
        (np.zeros(4, [("x", "f4"), ("y", "f4")]), "structured array"),
        (np.zeros((4, 3), complex), "the type '<c16'"),
        (np.zeros((2, 4, 3)), "3 dimensions"),
        (np.zeros((4, 2)), r"shape is \(4, 2\)"),
        (np.zeros((3, 1024)), "transposed"),
        (np.array([[0, 0, 0], [0, np.nan, 0]]), "point 1 has nan in column 1"),
        (np.array([[0, 0, 0], [0, 0, 3e9]]), "point 1 is too far out"),
        (npy(cloud())[:-1], "are not 500 rows of 5"),
        (npy(cloud())[:40], "header is damaged"),
        (b"x y z\n1 2 3\n4 5 6\n", "not a .npy file"),
    ],
    ids=range(11),
)
def test_a_bad_cloud_is_named_with_its_cause(content, message, load):
    with pytest.raises(loaderd.DataError, match=f"cloud.npy: .*{message}"):
        load(content, ops.Voxelize(1)).sample(0)


@pytest.mark.parametrize("axis", "xyz")
def test_rotation_and_scale_are_what_explain_says(axis, load):
    points = cloud()
    data = load(points, ops.RandomRotate([20, 300], axis), ops.RandomScale([0.5, 2]))
    turn, scale = data.explain(0, epoch=4)["ops"]
    turned = Rotation.from_euler(axis, turn["degrees"], degrees=True).apply(points[:, :3])
    sample = data.sample(0, epoch=4)
    np.testing.assert_allclose(sample["coords"], turned * scale["scale"], atol=1e-5)
    assert np.array_equal(sample["features"], points[:, 3:])
    assert np.array_equal(data.trace(0, 0)["coords"], points[:, :3])


def test_draws_have_their_distributions(load):
    data = load(cloud(1), ops.RandomRotate(30), ops.RandomScale([1, 3]))
    draws = [data.explain(0, epoch=epoch)["ops"] for epoch in range(500)]
    assert stats.kstest([turn["degrees"] for turn, _ in draws], "uniform", (-30, 60)).pvalue > 1e-3
    assert stats.kstest([scale["scale"] for _, scale in draws], "uniform", (1, 2)).pvalue > 1e-3

    points = cloud(5000, 3)
    data = load(points, ops.RandomJitter(0.1))
    noise = np.hstack([data.sample(0, epoch=epoch)["coords"] - points for epoch in range(2)])
    assert stats.kstest(noise.ravel(), "norm", (0, 0.1)).pvalue > 1e-3
    assert np.abs(np.corrcoef(noise.T) - np.eye(6)).max() < 0.06
    clipped = load(points, ops.RandomJitter(0.1, clip=0.05)).sample(0)["coords"] - points
    np.testing.assert_allclose(clipped, noise[:, :3].clip(-0.05, 0.05), atol=1e-5)


@pytest.fixture
def classes(tmp_path):
    for number, count in enumerate([300, 0, 7, 20000, 1]):
        write(tmp_path / f"class{number // 2}/{number}.npy", npy(cloud(count, seed=number)))
    return tmp_path


@pytest.mark.parametrize("transform", [[], [ops.RandomRotate(), ops.Voxelize(0.2)]], ids=len)
def test_batches_have_minkowski_engines_layout(transform, classes):
    data = loaderd.PointClouds(classes, transform)
    [batch] = batches(data, 5, num_workers=2, shuffle=True)
    samples = [data.sample(index) for index in batch["index"]]
    rows = [np.insert(sample["coords"], 0, n, axis=1) for n, sample in enumerate(samples)]
    assert batch["coords"].dtype == (np.int32 if transform else np.float32)
    assert np.array_equal(batch["coords"], np.concatenate(rows))
    assert np.array_equal(batch["features"], np.concatenate([s["features"] for s in samples]))
    assert np.array_equal(batch["label"], batch["index"] // 2)
    assert digest(data, 1, num_workers=2) == digest(data, 5)


def test_python_datasets_get_the_same_layout(classes):
    data = loaderd.PointClouds(classes, ops.Voxelize(0.2))
    [native] = batches(data, 5)
    samples = [data.sample(index) for index in range(5)]
    named = loaderd.sparse_collate(samples)
    coords, features, label, names = loaderd.sparse_collate(
        [(torch.tensor(s["coords"] + 0.5), s["features"], int(s["label"]), "a") for s in samples]
    )
    for name, tensor in {"coords": coords, "features": features, "label": label}.items():
        torch.testing.assert_close(tensor, torch.from_numpy(native[name]), rtol=0, atol=0)
        torch.testing.assert_close(named[name], tensor, rtol=0, atol=0)
    assert names == ["a"] * 5
    with pytest.raises(loaderd.DataError, match="does not fit in int32"):
        loaderd.sparse_collate([(np.float32([[2**31, 0, 0]]),)])


def test_clouds_with_other_columns_cannot_share_a_batch(classes):
    write(classes / "class0/9.npy", npy(cloud(columns=6)))
    with pytest.raises(loaderd.DataError, match="2 columns in .*0.npy and 3 in .*9.npy"):
        batches(loaderd.PointClouds(classes))


def test_set_ups_that_cannot_work_are_refused(classes, photos):
    with pytest.raises(loaderd.ArgumentError, match="cannot follow Voxelize"):
        loaderd.PointClouds(classes, [ops.Voxelize(1), ops.RandomScale()])
    with pytest.raises(loaderd.ArgumentError, match="Resize works on images, not on point clouds"):
        loaderd.PointClouds(classes, ops.Resize(8))
    with pytest.raises(loaderd.ArgumentError, match="Voxelize works on point clouds"):
        loaderd.ImageFolder(photos, ops.Voxelize(1))
    with pytest.raises(loaderd.ArgumentError, match="above 0"):
        ops.Voxelize(0)
    with pytest.raises(loaderd.DataError, match="no .npy or .bin files"):
        loaderd.PointClouds(photos)
    write(classes / "loose.npy", npy(cloud()))
    with pytest.raises(loaderd.DataError, match="both in folders and beside them"):
        loaderd.PointClouds(classes)
