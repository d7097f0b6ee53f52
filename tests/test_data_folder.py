"""Folders of images, and through them the cache and the splits that every source shares."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image

from icp import data
from icp.base.errors import UserError
from icp.data.splits import by_picture, complete


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ICP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def make(tmp_path):
    def write(*names):
        for index, name in enumerate(names):
            file = tmp_path / "images" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (10 + index, 12), (index, 100, 200)).save(file)
        return tmp_path / "images"

    return write


def several(*folders, count=10):
    return [f"{folder}/{index:02}.png" for folder in folders for index in range(count)]


def files_of(dataset, split):
    return [dataset.files[index] for index in dataset.splits[split]]


def test_a_messy_folder(make, capsys):
    root = make("a.PNG", "deep/er/b.jpg", "é c.webp", ".hidden/d.png", "__MACOSX/e.png", "runs/icp/traversal.png")
    for junk in (
        ".DS_Store",
        "._a.PNG",
        "Thumbs.db",
        "notes.txt",
        "runs/icp/config.json",
        "runs/icp/model.safetensors",
    ):
        (root / junk).write_text("junk")
    (root / "deep/broken.jpg").write_text("junk")
    (root / "dangling.png").symlink_to("nowhere")
    (root / "deep/loop").symlink_to(root)
    for _ in ("prepared", "cached"):
        dataset = data.load("folder", root, size=16)
        assert dataset.files == ["a.PNG", "deep/er/b.jpg", "é c.webp"]
        out, err = capsys.readouterr()
        assert not out
        assert [line.split(":")[0] for line in err.splitlines() if "Skipped" in line] == [
            "Skipped dangling.png",
            "Skipped deep/broken.jpg",
        ]
    assert dataset.description == "3 images from a folder, 16 px"
    for image, name in zip(dataset, dataset.files, strict=True):
        assert np.array_equal(image.permute(1, 2, 0), dataset.preprocessing(root / name))
    with pytest.raises(UserError, match="trained model"):
        data.load("folder", root / "runs/icp")


def test_mistakes(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/x.png").write_text("junk")
    for path, message in [
        ("gone", "does not exist"),
        ("empty", "no images"),
        ("bad", "x.png"),
        ("bad/x.png", "a file"),
    ]:
        with pytest.raises(UserError, match=message):
            data.load("folder", tmp_path / path)
    with pytest.raises(UserError, match="--data"):
        data.load("folder")
    with pytest.raises(UserError, match="cifar10"):
        data.load("mnist")


@pytest.mark.parametrize("name", ["celeba", "dsprites", "faces3d", "cifar10", "cifar100"])
def test_a_plain_folder_is_no_other_source(make, name):
    root = make("a.png", "train/b.png", "test/c.png")
    assert not data.recognise(name, root)
    with pytest.raises(UserError, match="Found no"):
        data.load(name, root)


@pytest.mark.parametrize("channels", [1, 3])
def test_batches_are_channels_last_copies_on_any_device(make, channels):
    dataset = data.load("folder", make(*several("a")), size=9, channels=channels)
    indices = torch.tensor([7, 0, 7, -1])
    expected = torch.stack([dataset[index] for index in indices])
    for source in (dataset, dataset.to("cpu"), dataset.to("cpu").to("cpu")):
        for batch in (source.batch(indices), source.batch(indices.numpy())):
            assert batch.shape == (4, channels, 9, 9) and batch.dtype == torch.uint8
            assert batch.is_contiguous(memory_format=torch.channels_last) and torch.equal(batch, expected)
            batch.zero_()
        assert source.batch(indices[:0]).shape == (0, channels, 9, 9)
    assert dataset.nbytes == 10 * 81 * channels


def test_classes_are_stratified(make):
    dataset = data.load("folder", make(*several("train", "car", count=20), "car/red/x.png"), classes=True)
    assert dataset.label_names == ["car", "train"]
    assert [dataset.label_names[label] for label in dataset.labels] == [name.split("/")[0] for name in dataset.files]
    counts = [np.bincount(dataset.labels[indices]).tolist() for indices in dataset.splits.values()]
    assert np.sum(counts, 0).tolist() == [21, 20] and 1 <= np.min(counts[1:]) <= np.max(counts[1:]) <= 5


@pytest.mark.parametrize("classes", [False, True])
def test_split_folders_are_honoured(make, classes):
    root = make(*several("Train/cat", "Train/dog"), "TEST/dog/x.png")
    dataset = data.load("folder", root, classes=classes)
    assert files_of(dataset, "test") == ["TEST/dog/x.png"] and 1 <= len(dataset.splits["validation"]) <= 5
    assert dataset.label_names == (["cat", "dog"] if classes else [])
    make("val/cat/y.png")
    assert files_of(data.load("folder", root, classes=classes), "validation") == ["val/cat/y.png"]


@pytest.mark.parametrize(
    ("names", "message", "scorable"),
    [
        (several("cat"), "single class", True),
        ([*several("cat"), "dog/x.png"], "'dog' has only one", True),
        (several("train/cat", "train/dog", "test/dogs"), "'dogs' has no images under train", True),
        ([*several("cat", "dog"), "x.png"], r"no class folder.*x\.png", False),
    ],
)
def test_unusable_classes(make, names, message, scorable):
    root = make(*names)
    if scorable:
        assert len(data.load("folder", root, classes=True, strict=False).labels) == len(names)
    with pytest.raises(UserError, match=message):
        data.load("folder", root, classes=True, strict=scorable)


def test_unreadable_images_do_not_count_towards_a_class(make):
    root = make(*several("cat"), "dog/x.png")
    (root / "dog/y.png").write_text("junk")
    with pytest.raises(UserError, match="'dog' has only one"):
        data.load("folder", root, classes=True)


def test_any_split_keeps_every_class_in_train():
    random = np.random.RandomState(0)
    for _ in range(200):
        labels = random.randint(random.randint(1, 6), size=random.randint(1, 60))
        given, keys = np.full(len(labels), random.randint(3)), random.randint(2**64, size=len(labels), dtype=np.uint64)
        for split in (complete(given, labels), by_picture(given, keys, labels)):
            for label in set(labels):
                own = split[labels == label]
                assert set(own) == set(range(min(3, len(own))))


def test_a_changed_folder_is_never_stale_and_old_entries_go(make, cache):
    root = make("a.bmp", "b.bmp")
    data.load("folder", root, size=8)
    before, status = data.load("folder", root), (root / "a.bmp").stat()
    Image.new("RGB", (10, 12), "white").save(root / "a.bmp")
    os.utime(root / "a.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    after = data.load("folder", root)
    assert (after[0] == 255).all() and after.fingerprint != before.fingerprint
    assert before[0][:, 0, 0].tolist() == [0, 100, 200]
    (root / "b.bmp").rename(root / "c.bmp")
    assert data.load("folder", root).files == ["a.bmp", "c.bmp"]
    assert len(list(cache.rglob("pixels.u8"))) == 1


def test_the_fingerprint_follows_content_and_not_place(make, tmp_path):
    root = make(*several("cat", "dog"))
    first = data.load("folder", root).fingerprint
    assert data.load("folder", shutil.copytree(root, tmp_path / "moved")).fingerprint == first
    others = [data.load("folder", root, **settings).fingerprint for settings in ({"classes": True}, {"size": 32})]
    assert len({first, *others}) == 3


@pytest.mark.parametrize("name", ["pixels.u8", "index.npz"])
@pytest.mark.parametrize("damage", ["cut", "emptied", "overwritten", "removed"])
def test_a_damaged_cache_is_rebuilt(make, cache, name, damage):
    root = make(*several("a"))
    expected = data.load("folder", root).batch(np.arange(10))
    (file,) = cache.rglob(name)
    content = file.read_bytes()
    file.unlink()
    if damage != "removed":
        overwritten = content[:400] + b"x" * 50 + content[450:]
        file.write_bytes({"cut": content[:500], "emptied": b"", "overwritten": overwritten}[damage])
        os.utime(file, (1, 1))
    assert torch.equal(data.load("folder", root).batch(np.arange(10)), expected)


def test_simultaneous_loads_prepare_once(make, cache):
    root = make(*several("a", count=50))

    def load(_):
        return data.load("folder", root).fingerprint, next(cache.rglob("pixels.u8")).stat().st_mtime_ns

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(load, range(4)))) == 1


def test_a_failed_write_is_explained_and_leaves_nothing(make, cache):
    # A limit on file size fails a write part-way, as a full disk does.
    code = """
import resource, sys, icp.data
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
icp.data.load("folder", sys.argv[1])
"""
    result = subprocess.run([sys.executable, "-c", code, make(*several("a"))], capture_output=True, text=True)
    assert "UserError" in result.stderr and "ICP_CACHE" in result.stderr
    assert all(file.suffix == ".lock" for file in (cache / "data").iterdir())
