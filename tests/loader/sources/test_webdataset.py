import io
import tarfile

import numpy as np
import pytest
import webdataset
from PIL import Image

import loaderd
from support.containers import batches, tar_bytes, tar_members, write
from support.data import train_ops


def pixels_of(encoded):
    return np.asarray(Image.open(io.BytesIO(encoded)).convert("RGB")).transpose(2, 0, 1)


def link(name, target, kind):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


@pytest.fixture
def photo(samples):
    return samples[0][0]


@pytest.fixture
def shard(tmp_path):
    def open_shard(members, transform=None, **arguments):
        path = write(tmp_path / "shard.tar", tar_bytes(members))
        return loaderd.WebDataset(path, transform, **arguments)

    return open_shard


def assert_agrees_with_webdataset(paths):
    data = loaderd.WebDataset(paths)
    expected = list(webdataset.WebDataset(str(paths), shardshuffle=False))
    assert len(data) == len(expected) > 0
    for index, theirs in enumerate(expected):
        ours = data.sample(index)
        assert np.array_equal(ours["image"], pixels_of(theirs.get("jpg") or theirs["png"]))
        assert ours.get("label") == (int(theirs["cls"]) if "cls" in theirs else None)
        assert ours.get("text") == (theirs["txt"].decode() if "txt" in theirs else None)


@pytest.mark.parametrize(
    "name", ["webdataset/sample.tgz", "dalle2/0.tar", "clip-retrieval/image1.tar"]
)
def test_published_shards_read_as_webdataset_reads_them(name, formats):
    assert_agrees_with_webdataset(formats / "webdataset" / name)


def test_shards_that_webdataset_wrote(samples, tmp_path):
    with webdataset.ShardWriter(str(tmp_path / "%03d.tar"), maxcount=4, verbose=0) as writer:
        for number, (image, label) in enumerate(samples[:10]):
            writer.write(
                {"__key__": f"a.b/{number}", "jpg": image, "cls": label, "txt": "é" * number}
            )
    assert_agrees_with_webdataset(tmp_path / "{000..002}.tar")


def test_a_published_shard_with_no_images_lists_what_it_has(formats):
    with pytest.raises(loaderd.DataError, match="no member for its image among .*0001.txt.gz"):
        loaderd.WebDataset(formats / "webdataset/webdataset/compressed.tar")


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_and_foreign_names_in_each_tar_format(format, samples, tmp_path):
    folder = "./" + "d" * 120 + "/e\u0301猫/"
    members = [(folder + name, content) for name, content in tar_members(samples[11:16])]
    path = write(tmp_path / "shard.tar", tar_bytes(members, format))
    data = loaderd.WebDataset(path)
    assert data.targets == [label for _, label in samples[11:16]]
    with tarfile.open(path) as archive:
        for index, member in enumerate(archive.getmembers()[::2]):
            source = f"{path}, {member.name} at byte {member.offset_data}"
            assert data.explain(index)["source"] == source


def test_text_is_a_list_of_strings(shard, photo):
    captions = ["a cat", "", "猫 " * 500, "line\n"]
    members = [(f"{n}.txt", text.encode()) for n, text in enumerate(captions)]
    data = shard(members + [(f"{n}.jpg", photo) for n in range(4)], train_ops(16))
    assert [batch["text"] for batch in batches(data, 3, num_workers=2)] == [
        captions[:3],
        captions[3:],
    ]
    assert batches(data, 1)[1]["text"] == [""]


def test_scattered_members_are_regrouped(shard, photo):
    data = shard([("b.JPG", photo), ("a.cls", b" 1\r\n"), ("a.png", photo), ("b.cls", b"2")])
    assert data.targets == [2, 1]


def test_leftovers_are_skipped_and_strays_are_announced(shard, photo, capfd):
    leftovers = [("._a.jpg", b"x"), ("__MACOSX/a.jpg", b"x"), (".cache/a.jpg", b"x")]
    data = shard([*leftovers, ("README.md", b"x"), ("a.jpg", photo), ("a.cls", b"4")])
    assert data.targets == [4]
    assert "leaving out 1 of its samples" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["b.cls"], "no member for its image among 'b.cls'"),
        (["b.jpg"], "no member for its label"),
        (["b.jpg", "b.cls", "b.jpg"], "several members for its image"),
        (["b.jpg", "b.cls", "b.cls"], "several members for its label"),
        (["b.v2.jpg", "b.v2.cls"], "follows a name's first dot"),
        (["b.cls", link("b.jpg", "a.jpg", tarfile.SYMTYPE)], "'b.jpg' is a symbolic link"),
        (["b.jpg", ("b.cls", b"cat")], "holds 'cat', not a whole number"),
    ],
)
def test_an_odd_sample_keeps_its_place_and_says_why_it_fails(members, message, shard, photo):
    members = [(member, b"1") if isinstance(member, str) else member for member in members]
    data = shard([("a.jpg", photo), ("a.cls", b"0"), *members])
    assert data.targets == [0, -1]
    with pytest.raises(loaderd.DataError, match=message):
        data.sample(1)


def test_members_are_chosen_by_extension(shard, samples):
    members = [("a.left.jpg", samples[0][0]), ("a.right.jpg", samples[1][0])]
    members += [("a.id", b"7"), ("a.json", b"{}"), ("a.cls", b"cat")]
    sample = shard(members, image="right.jpg", label=".ID", text="json").sample(0)
    assert np.array_equal(sample["image"], pixels_of(samples[1][0]))
    assert (sample["label"], sample["text"]) == (7, "{}")
    assert list(shard(members, image="left.jpg", label=None).sample(0)) == ["image"]
    with pytest.raises(loaderd.DataError, match="no member for its label among .*'a.id'"):
        shard(members, image="left.jpg", label="class")


def test_a_hard_link_reads_as_its_target(shard, photo):
    data = shard([("a.jpg", photo), link("b.jpg", "a.jpg", tarfile.LNKTYPE)])
    assert np.array_equal(data.sample(1)["image"], pixels_of(photo))


def test_joined_tar_files_lose_nothing(photo, tmp_path):
    path = write(
        tmp_path / "all.tar", tar_bytes([("a.jpg", photo)]) + tar_bytes([("b.jpg", photo)])
    )
    assert len(loaderd.WebDataset(path)) == 2


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda tar: tar[:1024], "no end marker at byte 1024"),
        (lambda tar: tar[:1024] + b"?" + tar[1025:], "damaged: the header at byte 1024"),
    ],
)
def test_damage_between_members_is_refused(harm, message, tmp_path):
    path = write(tmp_path / "shard.tar", harm(tar_bytes([("a.jpg", b"x"), ("b.jpg", b"x")])))
    with pytest.raises(loaderd.DataError, match=message):
        loaderd.WebDataset(path)


def test_shards_with_other_fields_are_refused(photo, tmp_path):
    write(tmp_path / "0.tar", tar_bytes([("a.jpg", photo)]))
    write(tmp_path / "1.tar", tar_bytes([("a.jpg", photo), ("a.cls", b"1")]))
    with pytest.raises(loaderd.DataError, match="1.tar has the field 'label' but .*0.tar does not"):
        loaderd.WebDataset(tmp_path / "*.tar")


def test_a_label_may_be_saved_by_notepad_or_numpy(shard, photo):
    labels = [("a.cls", b"\xef\xbb\xbf3\r\n"), ("b.cls", b"1.200000000000000000e+01\n")]
    assert shard([("a.jpg", photo), ("b.jpg", photo), *labels]).targets == [3, 12]


def test_a_captioned_picture_of_an_unknown_kind_is_not_left_out(samples, tmp_path):
    members = [("0.jpg", samples[0][0]), ("0.txt", b"a"), ("1.gif", b"GIF8"), ("1.txt", b"b")]
    data = loaderd.WebDataset(write(tmp_path / "shard", tar_bytes([*members, ("README.txt", b"")])))
    assert len(data) == 2
    with pytest.raises(loaderd.DataError, match="no member for its image among '1.gif'"):
        data.sample(1)
