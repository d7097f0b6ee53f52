"""CelebA and CIFAR, in each layout that users have."""

import hashlib
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from icp import data
from icp.base.errors import UserError

NAMES = [f"{number:06}.jpg" for number in range(1, 13)]
PARTITION = np.repeat([0, 1, 2], [8, 2, 2])
ATTRIBUTES = np.random.RandomState(0).rand(12, 2) < 0.5
PIXELS = np.random.RandomState(0).randint(0, 256, (120, 32, 32, 3), np.uint8)


def encoded(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def write_faces(folder):
    folder.mkdir(parents=True)
    for name, pixels in zip(NAMES, PIXELS, strict=False):
        (folder / name).write_bytes(encoded(pixels, "JPEG"))
    (folder / "._000001.jpg").write_text("junk")
    return folder


def write_lists(folder, separator=None):
    """In reverse order, so that rows must be matched by name."""
    attributes = [[name, *np.where(row, "1", "-1")] for name, row in zip(NAMES, ATTRIBUTES, strict=True)][::-1]
    partition = [[name, str(part)] for name, part in zip(NAMES, PARTITION, strict=True)][::-1]
    if separator:
        attributes = [["image_id", "5_o_Clock_Shadow", "Smiling"], [], *attributes, ["", "", ""]]
        partition = [["image_id", "partition"], *partition]
    else:
        attributes = [["12"], ["5_o_Clock_Shadow", "Smiling", ""], *attributes]
    folder.mkdir(parents=True, exist_ok=True)
    for stem, rows in (("list_attr_celeba", attributes), ("list_eval_partition", partition)):
        text = "\r\n".join((separator or "  ").join(row) for row in rows)
        (folder / f"{stem}.{'csv' if separator else 'txt'}").write_text(text, encoding="utf-8-sig")


def write_celeba_parquet(folder):
    folder.mkdir(parents=True)
    cells = [{"bytes": encoded(PIXELS[index], "JPEG"), "path": name} for index, name in enumerate(NAMES)]
    table = pa.table(
        {"image": cells, "celeb_id": range(12), "5_o_Clock_Shadow": ATTRIBUTES[:, 0], "Smiling": ATTRIBUTES[:, 1]}
    )
    for part, split in enumerate(("train", "valid", "test")):
        pq.write_table(table.filter(part == PARTITION), folder / f"{split}-00000-of-00001.parquet")


def zipped(folder):
    archive = shutil.make_archive(str(folder), "zip", folder.parent, folder.name)
    shutil.rmtree(folder)
    return archive


@pytest.mark.parametrize(
    "layout",
    ["zip", "zip itself", "unpacked", "inner folder", "drive", "kaggle", "semicolons", "kaggle zip", "parquet"],
)
def test_celeba_layouts_agree(tmp_path, layout):
    path = root = tmp_path / "download"
    if layout == "parquet":
        write_celeba_parquet(root / "img_align+identity+attr")
    elif layout in ("kaggle", "semicolons", "kaggle zip"):
        write_faces(root / "img_align_celeba/img_align_celeba")
        write_lists(root, ";" if layout == "semicolons" else ",")
        path = zipped(root) if layout == "kaggle zip" else root
    elif layout == "drive":
        zipped(write_faces(root / "Img/img_align_celeba"))
        write_lists(root / "Anno")
    else:
        images = write_faces(root / "img_align_celeba")
        write_lists(root)
        images = zipped(images) if "zip" in layout else images
        path = images if layout in ("zip itself", "inner folder") else root

    assert data.recognise("celeba", path)
    dataset = data.load("celeba", path, size=16)
    assert dataset.description == "12-image CelebA subset, 16 px" and "non-commercial" in dataset.terms
    assert dataset.files == NAMES and dataset.preprocessing.faces
    assert dataset.attribute_names == ["5_o_Clock_Shadow", "Smiling"]
    assert dataset.attributes.dtype == bool and np.array_equal(dataset.attributes, ATTRIBUTES)
    assert [indices.tolist() for indices in dataset.splits.values()] == [list(range(8)), [8, 9], [10, 11]]
    assert np.array_equal(dataset[5].permute(1, 2, 0), dataset.preprocessing(encoded(PIXELS[5], "JPEG")))


def test_celeba_without_lists_and_with_a_broken_image(tmp_path, capsys):
    (write_faces(tmp_path / "img_align_celeba") / NAMES[2]).write_text("junk")
    dataset = data.load("celeba", tmp_path, crop=None)
    assert dataset.attributes is None and dataset.preprocessing.crop is None
    assert len(dataset) == 11 and all(len(indices) for indices in dataset.splits.values())
    assert f"Skipped {NAMES[2]}" in capsys.readouterr().err
    write_lists(tmp_path)
    assert np.array_equal(data.load("celeba", tmp_path, crop=None).attributes, np.delete(ATTRIBUTES, 2, axis=0))


@pytest.mark.parametrize(
    ("heading", "yes", "no", "separator", "index"),
    [
        ("Image_ID", "True", "False", ",", ""),
        ("filename", "1.0", "-1.0", "\t", None),
        ("", "1,0", "0,0", ";", "Unnamed: 0"),
    ],
)
def test_celeba_lists_that_were_saved_again(tmp_path, heading, yes, no, separator, index):
    write_faces(tmp_path / "img_align_celeba")
    attributes = [[heading, "5 o Clock Shadow", " Smiling"], *np.c_[NAMES, np.where(ATTRIBUTES, yes, no)]]
    partition = [[heading, "partition"], *np.c_[NAMES, PARTITION.astype(float)]]
    for stem, rows in (("list_attr_celeba", attributes), ("list_eval_partition", partition)):
        rows = (
            rows if index is None else [[str(number - 1) if number else index, *row] for number, row in enumerate(rows)]
        )
        (tmp_path / f"{stem}.csv").write_text("\n".join(map(separator.join, rows)))
    dataset = data.load("celeba", tmp_path, size=8)
    assert dataset.attribute_names == ["5_o_Clock_Shadow", "Smiling"] and np.array_equal(dataset.attributes, ATTRIBUTES)
    assert dataset.splits["test"].tolist() == [10, 11]


@pytest.mark.parametrize(
    ("name", "cut", "message"),
    [
        ("img_align_celeba.zip", 2000, "truncated"),
        ("list_attr_celeba.txt", 3, "Line 14 of list_attr"),
        ("list_eval_partition.txt", 15, "no row for 1 of the images"),
    ],
)
def test_celeba_truncated_files(tmp_path, name, cut, message):
    zipped(write_faces(tmp_path / "img_align_celeba"))
    write_lists(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-cut])
    with pytest.raises(UserError, match=message):
        data.load("celeba", tmp_path)


LABELS = np.arange(120) % 10
CLASSES = [f"class {label}" for label in range(10)]


def write_cifar_parquet(folder):
    folder.mkdir(parents=True)
    table = pa.table({"img": [{"bytes": encoded(image, "PNG"), "path": None} for image in PIXELS], "label": LABELS})
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": {"names": CLASSES}}}})}
    for name, rows in (("train-00000-of-00001", table[:100]), ("test-00000-of-00001", table[100:])):
        pq.write_table(rows.replace_schema_metadata(metadata), folder / f"{name}.parquet")


def write_cifar_pickles(folder, protocol=2):
    folder.mkdir(parents=True)
    for index, name in enumerate([*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]):
        rows = slice(20 * index, 20 * index + 20)
        batch = {"data": PIXELS[rows].transpose(0, 3, 1, 2).reshape(20, -1), b"labels": LABELS[rows].tolist()}
        (folder / name).write_bytes(pickle.dumps(batch, protocol))
    (folder / "batches.meta").write_bytes(pickle.dumps({"label_names": CLASSES}, protocol))
    return folder


def test_cifar_layouts_agree(tmp_path):
    write_cifar_parquet(tmp_path / "hub/plain_text")
    folders = [
        write_cifar_pickles(tmp_path / str(protocol) / "cifar-10-batches-py", protocol) for protocol in (2, 4, 5)
    ]
    with tarfile.open(tmp_path / "cifar-10-python.tar.gz", "w:gz") as tar:
        tar.add(folders[0], folders[0].name)
    fingerprints = set()
    for path in (tmp_path / "hub", folders[0].parent, *folders[1:], tmp_path / "cifar-10-python.tar.gz"):
        assert data.recognise("cifar10", path)
        dataset = data.load("cifar10", path)
        assert np.array_equal(dataset.batch(np.arange(120)).permute(0, 2, 3, 1), PIXELS)
        assert np.array_equal(dataset.labels, LABELS) and dataset.label_names == CLASSES
        assert dataset.splits["test"].tolist() == list(range(100, 120))
        assert sorted(dataset.labels[dataset.splits["validation"]]) == list(range(10))
        fingerprints.add(dataset.fingerprint)
    assert len(fingerprints) == 1
    with pytest.raises(UserError, match="no CIFAR-100"):
        data.load("cifar100", tmp_path / "hub")


def test_cifar_pickles_run_no_code(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (write_cifar_pickles(tmp_path / "cifar-10-batches-py") / "test_batch").write_bytes(pickle.dumps({"data": Call()}))
    with pytest.raises(UserError, match=r"test_batch.*mkdir"):
        data.load("cifar10", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_truncated_parquet(tmp_path):
    write_cifar_parquet(tmp_path / "plain_text")
    os.truncate(tmp_path / "plain_text/train-00000-of-00001.parquet", 1000)
    with pytest.raises(UserError, match=r"train-00000.*truncated"):
        data.load("cifar10", tmp_path)


def test_default_downloads_through_the_real_hub_client(tmp_path):
    hub, commit = tmp_path / "hub", "a" * 40
    write_celeba_parquet(hub / "flwrlabs/celeba/img_align+identity+attr")
    write_cifar_parquet(hub / "uoft-cs/cifar10/plain_text")

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = unquote(urlparse(self.path).path).removeprefix("/api").split("/")[2:]
            repo = hub.joinpath(*parts[:2])
            if len(parts) < 2 or not repo.is_dir():
                return self.send_error(404)
            sizes = {str(file.relative_to(repo)): file.stat().st_size for file in repo.rglob("*.parquet")}
            if "resolve" in parts:
                body = repo.joinpath(*parts[4:]).read_bytes()
            elif "tree" in parts:
                listing = [
                    {"type": "file", "path": name, "size": size, "oid": hashlib.sha1(name.encode()).hexdigest()}
                    for name, size in sizes.items()
                ]
                body = json.dumps(listing).encode()
            else:
                siblings = [{"rfilename": name} for name in sizes]
                body = json.dumps({"id": "/".join(parts[:2]), "sha": commit, "siblings": siblings}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", commit)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    code = """
import icp.data, icp.base.errors
for name in ("celeba", "celeba", "cifar10", "cifar100"):
    try:
        print(len(icp.data.load(name)))
    except icp.base.errors.UserError as error:
        print(str(error).split(":")[0])
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "ICP_CACHE": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        server.shutdown()
    assert result.stdout.splitlines() == ["12", "12", "120", "Could not download uoft-cs/cifar100"], result.stderr
    assert result.stderr.count("11.7 GB") == 1 and "non-commercial" in result.stderr


def test_real_celeba(real_data):
    dataset = data.load("celeba", real_data / "celeba", size=16)
    assert dataset.description == "9,600-image CelebA subset, 16 px"
    assert [len(indices) for indices in dataset.splits.values()] == [8800, 300, 500]
    assert dataset.attributes.shape == (9600, 40)
    assert dataset.attributes[:3, dataset.attribute_names.index("Smiling")].tolist() == [True, True, False]


def test_real_cifar100(real_data):
    dataset = data.load("cifar100", real_data / "cifar100")
    assert dataset.label_names[:2] == ["apple", "aquarium_fish"]
    for split, count in (("train", 36), ("validation", 4), ("test", 10)):
        assert np.bincount(dataset.labels[dataset.splits[split]]).tolist() == [count] * 100
