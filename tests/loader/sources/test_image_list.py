import numpy as np
import pytest

import loaderd
from support.containers import digest
from support.data import train_ops


def test_a_list_of_paths_gives_the_batches_of_its_folder(photos):
    folder = loaderd.ImageFolder(photos, train_ops(16))
    paths = sorted(photos.glob("*/*"))
    paths[::2] = [path.relative_to(photos) for path in paths[::2]]
    listed = loaderd.ImageList(paths, folder.targets, train_ops(16), photos, folder.classes)
    assert listed.classes == folder.classes
    assert digest(listed, shuffle=True) == digest(folder, shuffle=True)


@pytest.mark.parametrize(
    ("paths", "labels", "message"),
    [
        ([], [], "paths must be a list of one file or more"),
        (["a.jpg", "b.jpg"], [0], "labels must be a list of 2 labels"),
        (["a.jpg"], ["cat"], "labels.* must be an integer"),
    ],
)
def test_paths_and_labels_must_agree(paths, labels, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        loaderd.ImageList(paths, labels)


def test_a_label_must_be_one_of_the_classes():
    with pytest.raises(loaderd.ArgumentError, match=r"labels\[1\] must be an integer from 0 to 1"):
        loaderd.ImageList(["a.jpg", "b.jpg"], [1, 2], classes=["cat", "dog"])


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (np.broadcast_to(np.uint8(0), (10**6, 224, 224, 3)), r"ndarray of shape \(1000000, 224"),
        ([np.broadcast_to(np.uint8(0), (224, 224, 3))] * 10**6, r"list of shape \(1000000, 224"),
        (range(10**12), "past the limit"),
    ],
    ids=["array", "arrays", "range"],
)
def test_samples_in_place_of_paths_are_refused_unread(paths, message):
    with pytest.raises(loaderd.ArgumentError, match=f"ImageList: paths .*{message}"):
        loaderd.ImageList(paths, [0])
