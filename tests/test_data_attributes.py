"""The table of labels that edits learn from."""

import numpy as np
import pytest
import torch
from test_data_layouts import PIXELS, inside, write

from icp.base.images import Preprocessing
from icp.data import load, load_as
from icp.data.attributes import attribute_table


def columns(data):
    table = attribute_table(data)
    assert table.values.dtype == np.int8 and table.values.shape == (len(data), len(table.names))
    return dict(zip(table.names, table.values.T.tolist(), strict=True))


@pytest.mark.parametrize("classes", [False, True])
def test_a_tables_classes_yes_and_no_and_categories(tmp_path, classes):
    write(tmp_path, inside("x"))
    (tmp_path / "metadata.csv").write_text(
        "file_name,label,Top Hat,colour,angle,legs\n"
        "x/0.png,cat,yes,Red,0.5,2\nx/1.png,dog,no,Red,1.5,4\nx/2.png,cat,NA,blue,2.5,2\n"
        "x/3.png,dog,,blue,3.5,4\nx/4.png,cat,yes,N/A,4.5,2\nx/5.png,dog,no,blue,5.5,4\n"
    )
    for _ in ("prepared", "cached"):
        data = load_as("folder", tmp_path, Preprocessing(8), classes, True)
        assert all(attribute_table(data).editable)
        assert columns(data) == {
            "cat": [1, -1] * 3,
            "dog": [-1, 1] * 3,
            "top hat": [1, -1, 0, 0, 1, -1],
            "colour: blue": [-1, -1, 1, 1, 0, 1],
            "colour: red": [1, 1, -1, -1, 0, -1],
            "legs: 2": [1, -1] * 3,
            "legs: 4": [-1, 1] * 3,
        }


@pytest.mark.parametrize("classes", [False, True])
def test_class_folders_and_array_labels(tmp_path, classes):
    expected = {"cat": [1, 1, -1, -1, 0, 0], "dog": [-1, -1, 1, 1, 0, 0]}
    root = write(tmp_path / "pets", inside("cat", "dog", "unlabelled", count=2))
    arrays = {"images": PIXELS[:6], "labels": [0, 0, 1, 1, -1, -1], "label_names": ["cat", "dog"]}
    np.savez(tmp_path / "pets.npz", **arrays)
    items = list(zip(torch.tensor(PIXELS[:6]), ["cat", "cat", "dog", "dog", None, None], strict=True))
    for source in (root, tmp_path / "pets.npz", arrays, items):
        assert columns(load("folder", source, size=8, classes=classes)) == expected


def test_data_without_labels_has_none(tmp_path):
    assert columns(load("folder", write(tmp_path, inside("train", "test")), size=8)) == {}
    assert columns(load("folder", {"images": PIXELS[:6], "factors": np.arange(6) % 2}, size=8)) == {}


def test_celebas_opinions_are_not_editable(tmp_path):
    write(tmp_path, ["000001.png", "000002.png"])
    (tmp_path / "list_attr_celeba.txt").write_text("2\nBlond_Hair Big_Nose\n000001.jpg 1 -1\n000002.jpg -1 -1\n")
    data = load("celeba", tmp_path, size=8)
    assert columns(data) == {"blond hair": [1, -1], "big nose": [-1, -1]}
    assert attribute_table(data).editable == [True, False]
