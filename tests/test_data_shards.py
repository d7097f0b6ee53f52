"""Parquet files, WebDataset shards and Hub data sets."""

import io
import json
import shutil
import tracemalloc
from collections import namedtuple
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forked import Forked
from hub_server import HubServer, Repo
from PIL import Image
from webdataset import TarWriter

import icp
from icp.data import cache
from icp.data.attributes import attribute_table

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 8, 8, 3), np.uint8)
SPLITS = {"train": range(16), "validation": range(16, 20), "test": range(20, 24)}
NAMES = ["dog", "cat"]
CARD = """---
configs:
- {config_name: other, data_files: other/*}
- {config_name: mine, default: true, data_files: [{split: train, path: mine/a*}, {split: test, path: mine/b*}]}
dataset_info:
- {config_name: mine, splits: [{name: train, num_examples: 16}, {name: test, num_examples: 4}]}
---"""


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


def write_parquet(path, rows, labelled=True, pixels=PIXELS):
    columns = {
        "picture": [{"bytes": png(pixels[row]), "path": None} for row in rows],
        "kind": [row % 2 if labelled else -1 for row in rows],
        "Hat": [row % 3 == 0 for row in rows],
        "boxes": [[row] for row in rows],
    }
    features = {"huggingface": json.dumps({"info": {"features": {"kind": {"names": NAMES}}}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata=features), path, use_dictionary=False, write_batch_size=8)


def write_tar(path, rows, pixels=PIXELS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with TarWriter(str(path), encoder=False) as tar:
        for row in rows:
            about = json.dumps({"attributes": {"Hat": row % 3 == 0}, "url": f"u{row}"}).encode()
            sample = {"png": png(pixels[row]), "cls": NAMES[row % 2].encode(), "json": about, "pkl": b"junk"}
            tar.write({"__key__": f"{row:04}", **sample})


@pytest.mark.parametrize(
    ("write", "name", "given"),
    [
        (write_parquet, "data/{}-00000-of-00001.parquet", ""),
        (write_parquet, "{}/0000.parquet", ""),
        (write_tar, "pets-{}-000.tar", ""),
        (write_tar, "{}/0.tar.gz", "{train,validation,test}/*.tar.gz"),
    ],
)
def test_images_labels_attributes_and_splits_are_the_shards(tmp_path, write, name, given):
    for split, rows in SPLITS.items():
        write(tmp_path / name.format(split), rows)
    Image.new("RGB", (8, 8)).save(tmp_path / "preview.png")
    data = icp.data.load("folder", tmp_path / given, size=8, classes=True)
    for split, rows in SPLITS.items():
        found = data.splits[split]
        assert np.array_equal(data.batch(found).permute(0, 2, 3, 1), PIXELS[rows])
        assert [data.label_names[label] for label in data.labels[found]] == [NAMES[row % 2] for row in rows]
        assert data.attributes[found, 0].tolist() == [row % 3 == 0 for row in rows]
    assert data.factors is None and not icp.data.recognise("celeba", tmp_path)
    assert attribute_table(icp.data.load("folder", tmp_path / given, size=8)).names == ["cat", "dog", "hat"]


def test_a_test_split_without_labels_is_left_out_of_a_classifiers_data(tmp_path, capsys):
    write_parquet(tmp_path / "train.parquet", range(20))
    write_parquet(tmp_path / "test.parquet", range(20, 24), labelled=False)
    data = icp.data.load("folder", tmp_path, size=8, classes=True)
    assert len(data) == 20 and len(data.splits["test"]) and "Left out 4" in capsys.readouterr().err
    assert len(icp.data.load("folder", tmp_path, size=8).splits["test"]) == 4


def test_mistakes_are_named(tmp_path):
    write_tar(tmp_path / "0.tar", range(8))
    write_parquet(tmp_path / "none.parquet", range(8), labelled=False)
    (tmp_path / "cut.tar").write_bytes((tmp_path / "0.tar").read_bytes()[:2_100])
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "text.parquet")
    cases = {"cut.tar": "cut.tar is trunc", "cut.parquet": "cut.parquet is trunc", "{0..1}.tar": "1.tar does not exist"}
    for name, words in (cases | {"text.parquet": "no images", "none.parquet": "no classes"}).items():
        with pytest.raises(icp.UserError, match=words):
            icp.data.load("folder", tmp_path / name, size=8, classes=True)


@pytest.mark.parametrize(("write", "name"), [(write_parquet, "a.parquet"), (write_tar, "a.tar")])
def test_memory_stays_flat_at_ten_times_the_data(tmp_path, monkeypatch, write, name):
    monkeypatch.setattr("icp.data.formats.parquet.AT_ONCE", 2**19)
    monkeypatch.setattr("icp.data.overviews.MOST_PICTURES", 16)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    pixels, peaks = np.random.default_rng(0).integers(0, 256, (64, 96, 96, 3), np.uint8), []
    write(tmp_path / "1" / name, range(64), pixels=pixels)
    for copy in range(10):
        shutil.copytree(tmp_path / "1", tmp_path / f"10/{copy}")
    for folder in ("1", "10"):
        tracemalloc.start()
        assert len(icp.data.load("folder", tmp_path / folder, size=96)) == 64 * int(folder)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 9 * pixels.nbytes / 5


def test_a_cache_that_will_not_fit_is_refused_before_it_is_written(tmp_path, monkeypatch):
    write_tar(tmp_path / "a.tar", range(24))
    monkeypatch.setenv("ICP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(10**7))
    monkeypatch.setattr(cache._Appender, "__call__", None)
    with pytest.raises(icp.UserError, match=r"24 images would take 19 MB .* 10 MB is free.*ICP_CACHE"):
        icp.data.load("folder", tmp_path / "a.tar", size=512)
    assert not list(tmp_path.rglob("*.u8"))


def main(words):
    """In a process that knows only the loopback Hub."""
    from huggingface_hub import constants

    from icp.data.survey import surveying

    def sizes(name):
        return [len(rows) for rows in icp.data.load("folder", name, size=8).splits.values()]

    with surveying():
        unseen = icp.data.load("folder", "alice/pets", size=8)
    assert (len(unseen), len(unseen.splits["test"]), unseen.download) == (20, 4, int(words[0]))
    assert not list(Path(constants.HF_HUB_CACHE).rglob("*.parquet"))
    assert sum(found := sizes("alice/pets")) == 20 and found[2] == 4
    assert sum(sizes("hf://datasets/alice/pets/other")) == 4
    assert icp.data.load("folder", "alice/loose", size=8, classes=True).label_names == ["cat", "dog"]
    with pytest.raises(icp.UserError, match=r"no data set on the Hub.*hf auth login"):
        sizes("alice/absent")
    constants.HF_HUB_OFFLINE = True
    assert sizes("alice/pets") == found


def test_a_hub_data_set_is_downloaded_by_its_card_and_then_found_offline(tmp_path):
    for name, rows in zip(("mine/a", "other/c", "mine/b"), SPLITS.values(), strict=True):
        write_parquet(tmp_path / f"{name}.parquet", rows)
    files = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in tmp_path.glob("*/*.parquet")}
    with HubServer(tmp_path) as hub:
        hub.repos["datasets/alice/pets"] = Repo(commits=[files | {"README.md": CARD.encode()}])
        loose = {f"{NAMES[row % 2]}/{row}.png": png(PIXELS[row]) for row in range(6)}
        hub.repos["datasets/alice/loose"] = Repo(commits=[loose])
        done = Forked(__name__, len(files["mine/a.parquet"] + files["mine/b.parquet"]), env=hub.env()).wait()
    assert done.returncode == 0, done.stderr
