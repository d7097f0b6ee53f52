"""Labels in tables and arrays: the right value, or a message."""

import os
import shutil

import numpy as np
import pytest
from test_data_layouts import PIXELS, inside, write

import icp
from icp.base.images import Preprocessing
from icp.data import load, load_as
from icp.data.formats.cells import numbers
from icp.publishing.report.writing import publish

FILES = [f"{number:02}.png" for number in range(12)]
X, Y = PIXELS[:12], np.arange(12) % 2


@pytest.fixture
def table(tmp_path):
    """Loads twelve pictures with these columns, whose cells repeat."""
    write(tmp_path, FILES)

    def read(above="", files=FILES, separator=",", classes=True, **columns):
        rows = [[file, *(cells[n % len(cells)] for cells in columns.values())] for n, file in enumerate(files)]
        (tmp_path / "metadata.csv").write_text(above + "\n".join(map(separator.join, [["file_name", *columns], *rows])))
        return load_as("folder", tmp_path, Preprocessing(8), classes and "label" in columns, True)

    return read


def names(data):
    return [data.label_names[label] if label >= 0 else None for label in data.labels]


@pytest.mark.parametrize(
    ("columns", "validation"),
    [
        ({"split": ["train", "train", "Val", "TEST"]}, [2, 6, 10]),
        ({"usage": ["Training", "Training", "dev", "PrivateTest"]}, [2, 6, 10]),
        ({"partition": "0012"}, [2, 6, 10]),
        ({"split": ["train", "train", "train", "hold-out"]}, None),
        ({"is_train": "1110"}, None),
        ({"is_valid": "0010", "is_test": "0001"}, [2, 6, 10]),
    ],
)
@pytest.mark.parametrize("classes", [False, True])
def test_a_split_column_is_honoured(table, columns, validation, classes):
    data = table(label="aaabbbaaabbb", classes=classes, **columns)
    assert data.splits["test"].tolist() == [3, 7, 11] and data.own_test
    assert data.factors is None and data.attributes is None
    assert validation in (None, data.splits["validation"].tolist())


def test_splits_in_doubt_are_refused(table, tmp_path):
    with pytest.raises(icp.UserError, match="holds 'tets'"):
        table(split=["train", "tets"])
    with pytest.raises(icp.UserError, match="'split' and 'set'"):
        table(split=["train", "test"], set=["test", "train"])
    with pytest.raises(icp.UserError, match="holds '0', '1', so it is unclear"):
        table(split="01")
    root = write(tmp_path / "both", inside("train", "test"))
    (root / "metadata.csv").write_text("file_name,split\ntest/0.png,train")
    with pytest.raises(icp.UserError, match=r"train on test/0\.png"):
        load("folder", root)


@pytest.mark.parametrize("mark", ["NA", "#N/A", "n/a", "NaN", "null", "None", "<NA>", "#REF!", "-", "?", "-1", ""])
def test_a_mark_for_no_label_is_no_class(table, capsys, mark):
    assert names(table(label=["cat", "dog", mark])) == ["cat", "dog"] * 4
    data = load("folder", (X, ["cat", "dog", mark] * 4), classes=True)
    assert names(data) == ["cat", "dog", None] * 4 and data.unlabelled.tolist() == [2, 5, 8, 11]
    assert capsys.readouterr().err.count(f"no label: {mark!r}") == 2 * bool(mark)


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, np.nan],
        [0, 1, -1],
        [0, 1, None],
        np.ma.masked_equal([0, 1, 2], 2),
        [[1, 0], [0, 1], [0, 0]],
        [b"0", b"1.0", b"NA"],
    ],
)
def test_an_array_without_some_labels(labels):
    arrays = {"images": X[:6], "labels": np.ma.concatenate([labels] * 2), "label_names": ["é".encode(), b"b"]}
    assert names(load("folder", arrays, classes=True)) == ["é", "b", None] * 2


@pytest.mark.parametrize("labels", [["-1", "1"], ["+", "-", "="], ["none", "scratch"], ["1", "1,000"], list("aAbB")])
def test_classes_that_only_look_like_marks_or_like_each_other(table, labels):
    assert names(table(separator=";", label=labels)) == labels * (12 // len(labels))


def test_letter_case_is_never_settled_without_a_word(table, capsys):
    assert table(label=["cat", "cat", "Cat", "dog"], sign="aAbB").factors[:4, 0].tolist() == [1, 0, 3, 2]
    said = capsys.readouterr().err
    assert "taken as one (1, such as 'cat' and 'Cat')" in said and "'a' and 'A' are kept apart" in said


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("5|10|1e2", [5, 10, 100]),
        ("1,000|2.5|999", [1000, 2.5, 999]),
        ("1.000|2,5|999", [1000, 2.5, 999]),
        ("1,250|0,5", [1.25, 0.5]),
        ("1.250|3", [1.25, 3]),
        ("1,234,567|1,000|1 200|1'300|12,34,567", [1234567, 1000, 1200, 1300, 1234567]),
        ("1.234,5|−2", [1234.5, -2]),
        ("5 %|10%|7%", [5, 10, 7]),
        ("$5|-$1,000.50", [5, -1000.5]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert numbers(cells.split("|"), points=True).tolist() == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5.5", "10", "100", "NA"], "no value for 03.png, only 'NA'"),
        (["5.5", "10", "100", "unknown"], "no value for 03.png"),
        (["5", "10", "100", "1O"], "numbers, and also '1O'"),
        (["5", "999", "1,200"], "1,200 may be 1.2 or 1200"),
        (["5", "999", "1.200"], "1.200 may be 1.2 or 1200"),
    ],
)
def test_numbers_in_doubt_are_no_factor(table, capsys, cells, message):
    assert table(separator=";", size=cells).factors is None and message in capsys.readouterr().err


@pytest.mark.parametrize(("separator", "mass", "angle"), [("\t", "1,200", "0.5"), (";", "1.200", "0,5")])
def test_another_column_shows_which_mark_is_the_decimal_one(table, separator, mass, angle):
    assert table(separator=separator, mass=["5", "999", mass], angle=["0", angle]).factors[:3, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "form",
    [
        {"above": "Pets; photos; 2024; all\n\n"},
        {"above": "Pets,,\nSee 00.png,by me,\n"},
        {"above": "sep=;\n", "separator": ";"},
        {"tags": ["a;b;c;d;e;f|g"]},
        {"files": [f"/home/me/pets/{file}" for file in FILES]},
        {"files": [f"C:\\pets\\{file}" for file in FILES]},
        {"files": [f"data/pets/{file}" for file in FILES]},
        {"files": [file[:2] for file in FILES]},
    ],
)
def test_a_table_as_it_is_really_saved(table, form):
    assert names(table(label=["cat", "dog"], **form)) == ["cat", "dog"] * 6


def test_a_table_that_gives_no_classes_says_why(table, tmp_path):
    with pytest.raises(icp.UserError, match=r"names like 00\.png"):
        table(files=["gone.png"], label="a")
    with pytest.raises(icp.UserError, match="not closed"):
        table(label=["cat", "dog"] * 5 + ['"cat', "dog"])
    table(species="ab")
    with pytest.raises(icp.UserError, match=r"no column headed label.*species"):
        load("folder", tmp_path, classes=True)


@pytest.mark.parametrize("change", [lambda x: x / 255, lambda x: x / 127.5 - 1, lambda x: x * np.uint16(257)])
def test_each_split_of_an_array_keeps_its_brightness(change):
    data = load("folder", {"x_train": change(X[:8]), "x_val": X[:0], "x_test": X[8:]}, size=8)
    assert np.array_equal(data.batch(np.arange(12)).permute(0, 2, 3, 1), X)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": X / 255, "x_test": X / 1}, "train images run from 0 to 1, and the test images from 0 to 255"),
        ({"x_train": X / 255, "x_test": X / 127.5 - 1}, "Scale them alike"),
        ({"images": X, "labels": Y, "y": 1 - Y}, "both labels and y"),
        ({"x": X, "x_train": X[:6]}, "both x and x_train"),
        ({"x_train": X, "x_val": X[:3], "x_dev": X[3:]}, "both x_val and x_dev"),
        ({"x": X, "y": Y, "label_names": ["a", "b"], "test_label_names": ["b", "a"]}, "both label_names and test_"),
        ({"x": X, "y": Y, "label_names": ["crane", "crane "]}, "'crane' 2 times"),
        ({"x": X, "y": Y, "factors": np.c_[Y, Y], "factor_names": ["a", "a"]}, "'a' 2 times"),
        ({"x": X, "y": Y.astype("datetime64[D]")}, "one class for each image"),
    ],
)
def test_ambiguous_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    for source in (tmp_path / "a.npz", arrays):
        with pytest.raises(icp.UserError, match=message):
            load("folder", source, classes=True)


def test_an_array_that_is_not_read_is_named(capsys):
    assert len(load("folder", {"x_train": X[:8], "x_extra": X[8:]}, size=8)) == 8
    assert "not read: x_extra" in capsys.readouterr().err


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_any_damage_to_an_npz_is_explained_or_harmless(tmp_path, save):
    save(file := tmp_path / "a.npz", images=X[:4] // 64 * 64, labels=Y[:4])
    whole, expected = file.read_bytes(), load("folder", file, size=8).fingerprint
    for place in range(0, len(whole), 17):
        for content in (whole[:place], whole[:place] + b"\xff" * 9 + whole[place + 9 :]):
            file.write_bytes(content)
            try:
                assert load("folder", file, size=8).fingerprint == expected
            except icp.UserError as error:
                assert "a.npz" in str(error)


def test_a_reports_plots_are_no_data(tmp_path):
    root = write(tmp_path / "data", FILES)
    for folder in (root, root / "runs/report"):
        publish(folder, {"plot.png": (root / FILES[0]).read_bytes()})
    for source in (root, shutil.make_archive(tmp_path / "all", "zip", root)):
        assert load("folder", source).files == FILES


def test_a_class_folder_in_another_encoding_has_a_name_that_can_be_written(tmp_path):
    assert load("folder", write(tmp_path, inside("a", "caf\udce9")), classes=True).label_names == ["a", r"caf\xe9"]


def test_the_cache_follows_a_name_to_another_file(tmp_path, monkeypatch):
    """Even if the two have the same size and times, as files that are unpacked together may."""
    write(tmp_path, ["one.bmp", "other.bmp"])
    (root := tmp_path / "data").mkdir()
    stat, times = os.stat, {"st_mtime_ns": 0, "st_ctime_ns": 0}
    monkeypatch.setattr(
        "os.stat", lambda f, **k: os.stat_result(stat(f, **k), times) if str(f).endswith(".bmp") else stat(f, **k)
    )
    for name, pixels in zip(("one.bmp", "other.bmp"), PIXELS, strict=False):
        (root / "a.bmp").unlink(missing_ok=True)
        (root / "a.bmp").symlink_to(tmp_path / name)
        assert np.array_equal(load("folder", root, size=8)[0].permute(1, 2, 0), pixels)
