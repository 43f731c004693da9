import shutil

import pytest
from torchvision import datasets

import loaderd
from support.containers import write


@pytest.fixture
def tree(samples, tmp_path):
    def make(*names):
        for name in names:
            write(tmp_path / "root" / name, samples[0][0])
        return tmp_path / "root"

    return make


def listing(data):
    return [(data.explain(index)["source"], label) for index, label in enumerate(data.targets)]


def assert_lists_as_torchvision(root):
    ours, theirs = loaderd.ImageFolder(root), datasets.ImageFolder(root, allow_empty=True)
    assert ours.class_to_idx == theirs.class_to_idx
    assert listing(ours) == theirs.samples


def test_order_and_labels_are_torchvisions(tree):
    classes = ["10", "9", "B", "a", "a b", "a-b", "é", "猫"]
    files = ["z.jpg", "Z.JPEG", "10.Png", "9.webp", "notes.txt", "x.gif", "jpg", "x/1.tif"]
    files += ["x y/1.bmp", "x/y/1.ppm", "x-y/1.pgm", "x.y/1.TIFF", "folder.jpg/1.jpg"]
    assert_lists_as_torchvision(tree("loose.jpg", *(f"{c}/{f}" for c in classes for f in files)))


def test_real_photos_are_listed_as_torchvision_lists_them(imagenet):
    assert_lists_as_torchvision(imagenet)


def test_links_are_followed_and_labelled_by_their_place(tree, tmp_path):
    root = tree("a/1.jpg", "../elsewhere/2.jpg")
    (root / "b").symlink_to(tmp_path / "elsewhere")
    (root / "a/inner").symlink_to(tmp_path / "elsewhere")
    (root / "a/link.jpg").symlink_to(tmp_path / "elsewhere/2.jpg")
    assert_lists_as_torchvision(root)


def test_a_cycle_of_links_is_announced_and_not_followed(tree, capfd):
    root = tree("a/1.jpg", "b/2.jpg")
    (root / "a/again").symlink_to(root / "a")
    (root / "a/up").symlink_to(root)
    assert loaderd.ImageFolder(root).targets == [0, 1]
    assert "a/again" in capfd.readouterr().err


def test_a_broken_link_is_an_error_and_not_lost(tree):
    root = tree("a/1.jpg")
    (root / "a/2.jpg").symlink_to("gone.jpg")
    with pytest.raises(loaderd.DataError, match="a/2.jpg"):
        loaderd.ImageFolder(root).sample(1)


def test_hidden_entries_are_skipped_with_a_warning(tree, capfd):
    root = tree(
        "a/1.jpg", "a/._1.jpg", "a/.cache/1.jpg", ".ipynb_checkpoints/1.jpg", "__MACOSX/1.jpg"
    )
    data = loaderd.ImageFolder(root)
    assert (data.classes, listing(data)) == (["a"], [(str(root / "a/1.jpg"), 0)])
    assert "labels differ from torchvision's" in capfd.readouterr().err


def test_pictures_that_torchvision_skips_are_announced(tree, capfd):
    assert_lists_as_torchvision(tree("a/1.jpg", "a/2.HEIC", "a/3.gif", "a/notes.txt"))
    message = capfd.readouterr().err
    assert "passing over 3 files" in message and "2.HEIC" in message


def test_hidden_files_are_counted_but_litter_is_not(tree, capfd):
    loaderd.ImageFolder(tree("a/1.jpg", "a/._1.jpg", "a/.DS_Store"))
    assert capfd.readouterr().err == ""
    loaderd.ImageFolder(tree("a/.2.jpg", "a/bare", "a/.old/3.jpg"))
    assert "passing over 2 files and 1 folders" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("extensions", "names"),
    [
        (["JFIF", ".jpg"], ["1.jpg", "2.jfif"]),
        (".jpg_large", ["3.jpg_large"]),
        ("", ["1.jpg", "2.jfif", "3.jpg_large", "4"]),
    ],
)
def test_extensions_choose_the_files(extensions, names, tree):
    root = tree("a/1.jpg", "a/2.jfif", "a/3.jpg_large", "a/4")
    data = loaderd.ImageFolder(root, extensions=extensions)
    assert listing(data) == [(str(root / "a" / name), 0) for name in names]


def test_an_empty_class_keeps_its_number(tree):
    root = tree("a/1.jpg", "b/notes.txt", "c/1.jpg")
    assert loaderd.ImageFolder(root).targets == [0, 2]
    assert_lists_as_torchvision(root)


def test_given_classes_fix_the_labels(tree, capfd):
    data = loaderd.ImageFolder(tree("a/1.jpg", "c/1.jpg", "d/1.jpg"), classes=["c", "b", "a"])
    assert (data.classes, data.targets) == (["c", "b", "a"], [0, 2])
    assert "such as 'd'" in capfd.readouterr().err


def test_folders_with_no_classes_or_images_are_clear_errors(tree, tmp_path):
    with pytest.raises(loaderd.DataError, match="cannot list the folder .*absent"):
        loaderd.ImageFolder(tmp_path / "absent")
    with pytest.raises(loaderd.DataError, match="has no images"):
        loaderd.ImageFolder(tree("a/notes.txt"))
    with pytest.raises(loaderd.DataError, match=r'classes=\["."\]'):
        loaderd.ImageFolder(root := tree("1.jpg"))
    assert loaderd.ImageFolder(root, classes=["."]).targets == [0]


def test_a_state_follows_a_moved_folder_but_not_a_renamed_file(tree, tmp_path):
    def loader(root):
        return loaderd.Loader(loaderd.ImageFolder(root), num_workers=0)

    root = tree("a/1.jpg", "a/2.jpg")
    state = loader(root).state_dict()
    moved = shutil.move(root, tmp_path / "moved")
    loader(moved).load_state_dict(state)
    (moved / "a/2.jpg").rename(moved / "a/3.jpg")
    with pytest.raises(loaderd.StateError, match="the dataset changed"):
        loader(moved).load_state_dict(state)


def test_images_beside_the_class_folders_are_left_out_with_a_warning(tree, capfd):
    assert len(loaderd.ImageFolder(tree("cat/a.jpg", "b.jpg", "c.jpg", "notes.txt"))) == 1
    assert "leaving out 2 images" in capfd.readouterr().err


def test_a_path_may_start_at_the_home_folder(tree, monkeypatch):
    root = tree("cat/a.jpg", "masks/a.png", "clouds/a.npy")
    monkeypatch.setenv("HOME", str(root.parent))
    write(root / "list", b"a.jpg\n")
    for data in [
        loaderd.ImageFolder("~/root"),
        loaderd.ImageList(["a.jpg"], [0], root="~/root/cat"),
        loaderd.FileList("~/root/list", root="~/root/cat"),
        loaderd.Segmentation("~/root/cat", "~/root/masks", split="~/root/list"),
    ]:
        assert data.explain(0)["source"] == str(root / "cat/a.jpg")
    assert len(loaderd.PointClouds("~/root/clouds")) == 1
