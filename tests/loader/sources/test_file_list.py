import csv
import os

import pytest

import loaderd
from support.containers import digest, write
from support.data import train_ops

NAMES = ["a.jpg", "my photos/b 1.JPG", "猫, c;.jpg"]
A, B, C = NAMES


@pytest.fixture
def read(samples, tmp_path):
    """Gives the names, labels and classes of a list with this content."""
    for name in [*NAMES, 'd "x".jpg', "bare"]:
        write(tmp_path / name, samples[0][0])

    def read_list(content, **arguments):
        path = write(tmp_path / "list", content.encode() if isinstance(content, str) else content)
        data = loaderd.FileList(path, **arguments)
        sources = [data.explain(index)["source"] for index in range(len(data))]
        return [os.path.relpath(source, tmp_path) for source in sources], data.targets, data.classes

    return read_list


@pytest.mark.parametrize(
    "content",
    [
        f'{A},3\n{B},0\n"{C}",12',
        f"{A} 3\n{B}   0\n{C} 12\n",
        f'"{A}" 3\n"{B}"\t0\n  {C} 12  \n',
        f"{A}\t3\r{B}\t0\r{C}\t12\r",
        f"{A} | 3\n{B} | 0\n{C} | 12\n",
        f'\ufeffsep=;\r\nFile;Label\r\n{A};3\r\nmy photos\\b 1.JPG;0\r\n"{C}";12\r\n;\r\n',
        f'Photos of May 2024,,\n\n,,\nimage,class,\n{A}, 3 ,\n\n{B},0,\n,,\n"{C}",12,\n',
        f"# made by ls\nimage label\n{A} 003\n{B} 0\n{C} 12\n",
        f',path,label\n0,{A},3.0\n1,{B},0.0\n2,"{C}",12.0\n',
        f'0,1\n{A},3\n{B},0\n"{C}",12\n',
        f'id,LABEL,file,note\n7,3,{A},"two\nlines"\n8,0,{B}\n9,12,"{C}",x\n',
        f"3\t{A}\n0\t{B}\n12\t{C}\n",
        f'file,y\n{A},3\nfile,y\n{B},0\n"{C}",12\n',
        f"file\tlabel\r\n{A}\t3\r\n{B}\t0\r\n{C}\t12\r\n".encode("utf-16"),
        f"\ufeff{A} 3\n{B} 0\n{C} 12\n".encode("utf-16-be"),
        f'\ufefffile,y\n{A},3\n\ufefffile,y\n{B},0\n\ufeff"{C}",12\n',
        f"{A} {3:.18e}\n{B} {0:.18e}\n{C} {12:.18e}\n",
        f'Unnamed: 0,file,kind\n0,{A},3\n1,{B},0\n2,"{C}",12\n',
    ],
    ids=range(18),
)
def test_lists_as_people_save_them(content, read):
    assert read(content) == (NAMES, [3, 0, 12], [])


@pytest.mark.parametrize("dialect", ["excel", "excel-tab", "unix"])
def test_what_pythons_csv_writes(dialect, read, tmp_path):
    rows = [('d "x".jpg', "tench, Tinca"), (C, 'a "cat"'), (B, "tench, Tinca")]
    with open(tmp_path / "written", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, dialect).writerows([("path", "class name"), *rows])
    names, labels, classes = read((tmp_path / "written").read_bytes())
    assert [(name, classes[label]) for name, label in zip(names, labels, strict=True)] == rows


def test_a_list_gives_the_batches_of_its_folder(photos, tmp_path):
    lines = [
        f"{path.relative_to(photos)} {path.parent.name}" for path in sorted(photos.glob("*/*"))
    ]
    path = write(tmp_path / "train.txt", "\n".join(lines).encode())
    data = loaderd.FileList(path, train_ops(32), root=photos)
    folder = loaderd.ImageFolder(photos, train_ops(32))
    assert data.classes == folder.classes
    assert digest(data, num_workers=2, shuffle=True) == digest(folder, shuffle=True)


def test_names_are_numbered_in_sorted_order_or_as_given(read):
    content = f"{A} white shark\n{B} cat, tabby\n"
    assert read(content)[1:] == ([1, 0], ["cat, tabby", "white shark"])
    assert read(content, classes=["white shark", "dog", "cat, tabby"])[1] == [0, 2]
    assert read(f"{A},1\n{B},0", classes=["cat", "dog"])[1:] == ([1, 0], ["cat", "dog"])
    assert read(f"{A},1\n{B},x", classes=["x", "y", "1"])[1] == [2, 0]
    assert read(f"{A},1\n{B},2.0", classes=["01", "02", "03"])[1] == [0, 1]
    assert read(f"{A},NA\n{B},EU", classes=["EU", "NA"])[1] == [1, 0]


def test_columns_can_be_chosen(read):
    assert read(f"0\t5.000000\t{A}\n", label=1)[1] == [5]
    assert read(f"left,right,age,size\n{A},{B},4,9\n", image="right", label="Size")[:2] == (
        [B],
        [9],
    )


def test_absolute_paths_bare_names_and_no_labels(read, tmp_path):
    assert read(f"bare 1\n{tmp_path / A} 2\n")[:2] == (["bare", A], [1, 2])
    assert read(f"filename\n{A}\n{B}\n")[:2] == ([A, B], [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{A},1\r\n\r\n{B}\r\n", "line 3 has no label"),
        (f"{A}\n{B} 2\n", "line 2 has 2 columns, but line 1 has 1"),
        (f"{A},1\n,2\n", "line 2 has no path"),
        (f"{A},1\n{C},2\n", "line 2 has 3 columns"),
        (f"{A},1\n{B},N/A\n", "line 2 has the label 'N/A', which is not a whole number"),
        (f"{A},0.5\n", "line 1 has the label '0.5'"),
        (f"{A} 1 2\n", "line 1 has the label '1 2'"),
        (f"{A},cat\n{B},Cat\n", "line 1 has the label 'cat' and line 2 has 'Cat'"),
        (f'{A},1\n"{B},2\n{A},3\n', "line 2 has a quote that is not closed"),
        (f'{A},1\n"{B},2\n"{C}",3\n', "line 2 has a quote that is not closed"),
        (f"file,age,size\n{A},1,2\n", "not clear which is the label"),
        (f"{A},{B},1\n", "line 1 names 2 images"),
        (f"gone.gif,1\n{A},2\n", "line 1 names 'gone.gif', which is not a file"),
        (f"gone,1\n{A},2\n", "line 1 names 'gone', which is not a file"),
        ("gone.jpg,1\n", "pass their folder as `root`"),
        ("file,label\n", "none of its first lines names an image"),
        ("", "none of its first lines names an image"),
        (b"PK\3\4\0\0", "not text"),
        (f"{A},5.0e-01\n", "line 1 has the label '5.0e-01', which is not a whole number"),
        (f"{A},1.23457E+11\n", "line 1 has the label '1.23457E.11', which is not a whole number"),
        (f'{A},"[1, 2]"\n', "line 1 has the label '.1, 2.', which is not a whole number"),
        (f"{A},tensor(1)\n", "line 1 has the label 'tensor.1.', which is not a whole number"),
        (f"{A},cat\n{B},#N/A\n", "line 2 has the label '#N/A', which marks a missing value"),
        (f"{A},café\n".encode("cp1252"), "line 1 has a label that is not UTF-8"),
        (f"{A},1\né.jpg,2\n".encode("cp1252"), "line 2 has a path that is not UTF-8"),
    ],
    ids=range(25),
)
def test_a_bad_list_is_refused_by_line(content, message, read):
    with pytest.raises(loaderd.DataError, match=f"list: .*{message}"):
        read(content)


@pytest.mark.parametrize("heading", ["id", "split", "class_weight", "Größe"])
@pytest.mark.parametrize("separator", [",", " "])
def test_a_column_headed_as_something_else_is_asked_about(heading, separator, read):
    content = f"path{separator}{heading}\n{A}{separator}7\n"
    with pytest.raises(loaderd.DataError, match=f"pass label='{heading}' if it is, or label=False"):
        read(content)
    assert read(content, label=heading)[1] == [7]
    assert read(content, label=False)[1] == []


@pytest.mark.parametrize(
    "content",
    [
        f"path label split\n{A} dog train\npath label split\n{B} cat val\n",
        f"# file id class\n{A} 7 dog\n{B} 8 cat\n",
        f"file name class name\n{A} dog\n{B} cat\n",
        f"The photos of May\n{A} dog\n{B} cat\n",
        f"path,Class ID,species\n{A},dog,x\n{B},cat,y\n",
        f"path,Species\n{A},dog\n{B},cat\n",
        f'"V1","V2"\n{A},dog\n{B},cat\n',
    ],
    ids=range(7),
)
def test_headings_find_the_label(content, read):
    assert read(content) == ([A, B], [1, 0], ["cat", "dog"])


@pytest.mark.parametrize(
    "label",
    [
        *["None", "<NA>", "NaT", "\\N", "-", "#DIV/0!", "#NAME?", "#ЗНАЧ!", "####", "Err:502"],
        *[
            "['cat']",
            "[]",
            "('cat', 'dog')",
            "{'cat'}",
            "b'cat'",
            "np.str_('cat')",
            "cat|dog",
            "\033[32mcat\033[0m",
        ],
    ],
)
def test_what_is_no_name_is_refused_unless_it_is_listed(label, read):
    content = f"{A}\tcat\n{B}\tdog\n{C}\t{label}\n"
    with pytest.raises(loaderd.DataError, match="line 3 has the label .* `classes`"):
        read(content)
    assert read(content, classes=[label, "cat", "dog"])[1] == [1, 2, 0]


def test_unusual_names_are_still_names(read):
    names = ["#ff0000", "(other)", "A", "A'", "crane (bird)", "freight train", "none"]
    assert read("".join(f"{A},{name}\n" for name in names))[1:] == (list(range(7)), names)


@pytest.mark.parametrize(
    ("name", "alike"),
    [
        ("café", "cafe\u0301"),
        ("cat", "cat\xa0"),
        ("a b", "a\u3000 b"),
        ("한", "\u200b\u1112\u1161\u11ab"),
    ],
)
def test_names_that_look_the_same_are_one_class(name, alike, read):
    content = f"{A},{alike}\n{B},{name}\n"
    assert read(content)[1:] == ([0, 0], [name])
    assert read(content, classes=["x", name])[1] == [1, 1]


@pytest.mark.parametrize(
    "names",
    [
        ("Кот", "кот"),
        ("STRASSE", "straße"),
        ("ﾈｺ", "ネコ"),
        ("a b", "a_b"),
        ("cat", 'cat"'),
        ("cat", "cat."),
        ("cat", "**cat**"),
    ],
)
def test_two_spellings_of_a_name_are_refused(names, read):
    content = f"{A},{names[0]}\n{B},{names[1]}\n"
    with pytest.raises(loaderd.DataError, match="spell them alike"):
        read(content)
    assert read(content, classes=names)[1] == [0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'path\tlabel\tnote\n{A}\t0\t"Hi\n{B}\t1\tnail 7"\n', "line 2 has a quote"),
        (f'note,path,label\n"Hi,{A},0\n7",{B},1\n', "line 2 has a quote"),
        (f'"{A},0\n{B},1\n', "line 1 has a quote"),
        (f"{A} cat train\n{B} cat val\n", "ends in the name of a split"),
        (f"{A},1\n{B},2\nTotal,3\n", "line 3 names 'Total', which is not a file"),
    ],
    ids=range(5),
)
def test_rows_and_columns_are_not_run_together(content, message, read):
    with pytest.raises(loaderd.DataError, match=message):
        read(content)


def test_a_label_outside_the_given_classes_is_refused(read):
    with pytest.raises(loaderd.DataError, match="line 2 has the label 'cow'"):
        read(f"{A},cat\n{B},cow\n", classes=["cat", "dog"])


def test_a_missing_file_fails_by_name_when_it_is_read(read):
    with pytest.raises(loaderd.DataError, match="gone.jpg: cannot open"):
        read(f"{A},1\ngone.jpg,2\n")


def test_a_y_beside_an_x_is_not_taken_for_the_label(read):
    with pytest.raises(loaderd.Error, match="label="):
        read(f"image,x,y\n{A},10,37\n{B},12,41\n")
