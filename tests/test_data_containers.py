"""The same pictures, labels and splits, in every container and every kind of table."""

import io
import json
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_data_shards import PIXELS, png

import icp
from icp.data import load
from icp.data.attributes import attribute_table

FILES = {f"shot 1.{row:02}.png": png(picture) for row, picture in enumerate(PIXELS)}
LABELS = ["cat", "dog"] * 12
SPLITS = ["train"] * 16 + ["test"] * 8
ROW_OF = {picture.transpose(2, 0, 1).tobytes(): row for row, picture in enumerate(PIXELS)}


def csv(columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]).encode()


def jsonl(columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in rows).encode()


def parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def tar(files, mode="w"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def under(folders, rows=range(24)):
    return {f"{folders[row]}/{name}": content for row, (name, content) in enumerate(FILES.items()) if row in rows}


def described(columns):
    return {"file_name": list(FILES), **columns}


def sidecars(columns):
    lines = jsonl(columns).splitlines()
    return {name.replace(".png", ".json"): line for name, line in zip(FILES, lines, strict=True)}


CONTAINERS = {
    "csv": lambda columns: FILES | {"metadata.csv": csv(described(columns))},
    "jsonl": lambda columns: FILES | {"metadata.jsonl": jsonl(described(columns))},
    "metadata.parquet": lambda columns: FILES | {"metadata.parquet": parquet(described(columns))},
    "labels.json": lambda columns: FILES | {"labels.json": b"[%s]" % jsonl(described(columns)).replace(b"\n", b",")},
    "parquet": lambda columns: {"a.parquet": parquet({"image": list(FILES.values()), **columns})},
    "tar with a table": lambda columns: {"a.tar": tar(FILES | {"metadata.csv": csv(described(columns))})},
    "tar out of order": lambda columns: {"a.tar.gz": tar(sidecars(columns) | FILES, "w:gz")},
    "beside a zip": lambda columns: {"a.zip": zipped(under(["a"] * 24)), "metadata.csv": csv(described(columns))},
}


@pytest.fixture
def opened(tmp_path):
    def read(files, inside="", classes=True):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return load("folder", tmp_path / inside, size=8, classes=classes)

    return read


def rows_of(data, places):
    return [ROW_OF[data[place].numpy().tobytes()] for place in places]


def assert_right(data, held_out=range(16, 24)):
    """The first 16 are for training, and `held_out` are the test split."""
    rows = rows_of(data, range(len(data)))
    assert sorted(rows) == sorted({*range(16), *held_out, *rows_of(data, data.splits["test"])})
    assert max(rows_of(data, data.splits["train"])) < 16
    assert not held_out or sorted(rows_of(data, data.splits["test"])) == list(held_out)
    assert [data.label_names[label] for label in data.labels] == [LABELS[row] for row in rows]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "marks",
    [
        {"subset": ["train"] * 16 + ["holdout"] * 8},
        {"is_test": [False] * 16 + [True] * 8},
    ],
)
def test_every_container_gives_the_same_data(opened, container, marks):
    columns = {"label": ["Cat", *LABELS[1:]], "site_id": [row % 3 for row in range(24)], **marks}
    data = opened(CONTAINERS[container](columns))
    assert_right(data)
    assert data.factor_names == ["site_id"]
    assert data.factors[:, 0].tolist() == columns["site_id"]


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_split_that_we_do_not_know_is_refused_in_any_column(opened, container):
    with pytest.raises(icp.UserError, match="holds 'ood'"):
        opened(CONTAINERS[container]({"split": ["train"] * 16 + ["ood"] * 8}), classes=False)


def shard(rows, labels=LABELS):
    return parquet({"image": [png(PIXELS[row]) for row in rows], "label": [labels[row] for row in rows]})


def card(second):
    splits = f"[{{split: train, path: a/*}}, {{split: {second}, path: b/*}}]"
    features = "[{name: label, dtype: {class_label: {names: {'0': cat, '1': dog}}}}]"
    text = (
        f"---\nconfigs:\n- {{config_name: default, data_files: {splits}}}\ndataset_info: {{features: {features}}}\n---"
    )
    return {"README.md": text.encode()}


def by_split(train, other):
    return under([f"{train if row < 16 else other}/{LABELS[row]}" for row in range(24)])


def part_table(rows, **columns):
    return csv({heading: [cells[row] for row in rows] for heading, cells in described(columns).items()})


TRAIN, REST = range(16), range(16, 24)
NUMBERS = [0, 1] * 12
ONE_HOT = {" cat": [1, 0] * 12, " dog": [0, 1] * 12}
LAYOUTS = {
    "folders": lambda name: by_split("train", name),
    "a wrapped tar": lambda name: {"a.tar": tar(by_split("pets/train", f"pets/{name}"))},
    "shards": lambda name: {"train-0-of-1.parquet": shard(TRAIN), f"{name}-0-of-1.parquet": shard(REST)},
    "zips": lambda name: {"train.zip": zipped(under(LABELS, TRAIN)), f"{name}.zip": zipped(under(LABELS, REST))},
    "a card of shards": lambda name: (
        card(name) | {"a/0.parquet": shard(TRAIN, NUMBERS), "b/0.parquet": shard(REST, NUMBERS)}
    ),
    "a card of folders": lambda name: (
        card(name)
        | under(["a"] * 16 + ["b"] * 8)
        | {"a/metadata.csv": part_table(TRAIN, label=NUMBERS), "b/metadata.csv": part_table(REST, label=NUMBERS)}
    ),
    "roboflow": lambda name: (
        under(["train"] * 16 + [name] * 8)
        | {"train/_classes.csv": part_table(TRAIN, **ONE_HOT), f"{name}/_classes.csv": part_table(REST, **ONE_HOT)}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_holdout_is_the_test_split(opened, layout):
    assert_right(opened(LAYOUTS[layout]("holdout")))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_split_of_another_name_is_left_out(opened, capsys, layout):
    files = LAYOUTS[layout]("ood")
    assert_right(opened(files), held_out=())
    assert len(opened(files, classes=False)) == 16
    assert "Left out 8 images that are not marked" in capsys.readouterr().err


@pytest.mark.parametrize(("folder", "rows"), [("train", TRAIN), ("test", REST)])
def test_a_table_for_one_split_leaves_the_other_its_class_folders(opened, folder, rows):
    table = csv({"file_name": list(under(LABELS, rows)), "label": [LABELS[row] for row in rows]})
    assert_right(opened(by_split("train", "test") | {f"{folder}/metadata.csv": table}))


def test_tables_named_after_splits_and_rows_without_a_suffix(opened):
    def table(rows):
        return csv({"id": [list(FILES)[row][:-4] for row in rows], "category": [LABELS[row] for row in rows]})

    assert_right(opened(under(["images"] * 24) | {"train.csv": table(TRAIN), "test.csv": table(REST)}))


def test_a_zip_that_is_named_takes_the_table_beside_it_only_if_that_is_about_it(opened):
    assert_right(opened(CONTAINERS["beside a zip"]({"label": LABELS, "split": SPLITS}), "a.zip"))
    other = csv({"file_name": ["x.png"], "label": ["bird"]})
    assert_right(opened({"a.zip": zipped(by_split("train", "test")), "metadata.csv": other}, "a.zip"))


def test_a_split_in_an_array_or_in_a_datasets_items():
    items = [{"image": PIXELS[row], "label": LABELS[row], "split": SPLITS[row]} for row in range(24)]
    for source in ({"images": PIXELS, "labels": LABELS, "split": SPLITS}, items):
        assert_right(load("folder", source, size=8, classes=True))


def test_a_column_that_may_only_call_rows_valid_is_refused(opened):
    with pytest.raises(icp.UserError, match=r"'is_valid'.*unclear"):
        opened(CONTAINERS["csv"]({"label": LABELS, "is_valid": [True] * 22 + [False] * 2}))


def test_a_class_called_train_is_no_split(opened):
    folders = ["car", "train"] * 12
    files = under(folders)
    assert len(opened(files | {"metadata.csv": csv({"file_name": list(files), "label": NUMBERS})})) == 24


def test_data_that_is_all_held_out_is_not_trained_on(opened):
    with pytest.raises(icp.UserError, match="no images to train on"):
        opened(by_split("val", "test"))


def test_a_sample_with_a_mask_gives_one_picture(opened):
    files = {}
    for row in range(24):
        files |= {f"{row}.mask.png": png(~PIXELS[row]), f"{row}.png": png(PIXELS[row])}
    labels = {f"{row}.cls": LABELS[row].encode() for row in range(24)}
    data = opened({"a.tar": tar(files | labels)})
    assert rows_of(data, range(len(data))) == list(range(24))
    assert data.labels.tolist() == NUMBERS


@pytest.mark.parametrize("join", [" ".join, "|".join, ", ".join, str, list])
def test_several_labels_are_attributes_and_no_classes(opened, join):
    lists = [["dent"], ["crack"], ["dent", "crack"], ["crack", "dent"]] * 6
    files = CONTAINERS["jsonl"]({"labels": list(map(join, lists))})
    with pytest.raises(icp.UserError, match="12 images have several labels"):
        opened(files)
    table = attribute_table(opened(files, classes=False))
    assert table.names == ["crack", "dent"]
    assert table.values[:4].tolist() == [[-1, 1], [1, -1], [1, 1], [1, 1]]


@pytest.mark.parametrize(
    "names",
    [
        ["red apple", "green apple", "red pepper", "green pepper"],
        ["dog", "hot dog", "tench, Tinca tinca", "T-shirt/top"],
        ["Tomato, healthy", "Potato, healthy", "Tomato, blight", "Potato, blight"],
    ],
)
def test_a_class_may_have_several_words(opened, names):
    assert opened(CONTAINERS["jsonl"]({"label": names * 6})).label_names == sorted(names)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"metadata.csv": b"file_name,label\n"}, "metadata.csv has no rows"),
        ({"metadata.jsonl": b'{"file_name": '}, "Line 1 of metadata.jsonl"),
        ({"metadata.parquet": b"PAR1"}, "metadata.parquet is truncated"),
    ],
)
def test_a_table_that_cannot_be_used_is_named(opened, table, message):
    with pytest.raises(icp.UserError, match=message):
        opened(under(["images"] * 24) | table)


def test_every_column_is_used_or_named(opened, capsys):
    columns = {
        "about": [{"indoors": row % 2 == 0} for row in range(24)],
        "box": [[0.5, 0.5]] * 24,
        "mask": list(FILES.values()),
        "url": ["x"] * 24,
    }
    assert opened(CONTAINERS["parquet"](columns), classes=False).attribute_names == ["indoors"]
    assert "not used: box, mask, url." in capsys.readouterr().err


def test_stored_keys_and_fingerprints_still_match(opened):
    """Models hold these values, which the release gave for the same files."""
    data = opened(CONTAINERS["csv"]({"label": LABELS, "size": np.arange(24) % 3, "hat": NUMBERS}))
    assert (data.fingerprint, int(data.keys[0])) == ("dc4f58f1587307d0", 11527603640152079618)
