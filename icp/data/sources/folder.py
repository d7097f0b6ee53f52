"""Any folder or zip of images, optionally with classes, factors or attributes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np

from ...base.bit_depth import may_be_high_depth
from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached
from ..dataset import OWN_TERMS, Contents, Dataset
from ..decoding import decode, with_one_range
from ..formats import arrays, metadata
from ..formats.layout import class_folders, is_unlabelled, read_layout
from ..formats.tree import Tree, open_tree
from ..source import Source
from ..splits import NO_LABEL, READING, TEST, TRAIN, by_picture, complete, repeats


def load(
    path: Path | None, preprocessing: Preprocessing, classes: bool = False, strict: bool = True, reading: int = READING
) -> Dataset:
    if path is None:
        raise UserError("No folder of images was given. Name one with --data.")
    if path.is_file() and path.suffix.lower() in arrays.SUFFIXES:
        data = arrays.load(path, preprocessing, classes)
    elif path.is_dir() or path.suffix.lower() == ".zip":
        with open_tree(path) as tree:
            if not tree.images:
                raise UserError(f"Found no images in {path}. Give one that holds files such as .jpg, .png or .heic.")

            extra = list(filter(is_unlabelled, tree.images)) if classes and reading > 1 else []
            extra = extra if len(extra) < len(tree.images) else []

            def build(write: Write) -> Contents:
                return _build(tree, extra, preprocessing, write, classes, strict, reading)

            variant = preprocessing, classes, reading, *extra[:1]
            data = cached("folder", preprocessing, build, path=path, watched=tree.watched(), variant=variant)
    else:
        raise UserError(f"{path} is a file. Give a folder, a .zip, an .npz or an .npy, and unpack other archives.")
    return checked(data, strict)


def checked(data: Dataset, strict: bool) -> Dataset:
    """If `strict`, its classes must be fit to train on."""
    if data.labels is not None and strict:
        trained = np.isin(np.arange(len(data)), data.splits["train"])
        known = data.labels >= 0
        _check_classes([data.label_names[label] for label in data.labels[known]], trained[known], data.label_names)
    return data


def _build(
    tree: Tree, extra: list[str], preprocessing: Preprocessing, write: Write, classes: bool, strict: bool, reading: int
) -> Contents:
    """`extra` are the tree's unlabelled images."""
    files = sorted(set(tree.images) - set(extra))
    layout = read_layout(files, reading)
    try:
        rows, notices = metadata.read_metadata(tree) if reading > 1 else ({}, [])
    except UserError as error:
        if classes and not all("/" in name for name in layout.inner):
            raise
        rows, notices = {}, [f"{error} The images are read without it."]
    split, names = layout.split, []
    if classes:
        if (found := metadata.labels(rows, files)) is None:
            found, said = class_folders(files, layout, reading)
        else:
            said = _unlabelled(files, found)
        labelled = [name is not None for name in found]
        files, split, names = list(compress(files, labelled)), split[labelled], list(filter(None, found))
        notices += said
        if strict:
            _check_classes(
                names, split == TRAIN, sorted(set(names))
            )  # before the wait for decoding, and again after it

    if extra:
        files, split = files + extra, np.concatenate([split, np.full(len(extra), NO_LABEL)])
        notices.append(f"{len(extra):,} images, such as {extra[0]}, are in no class. --semi learns from them.")
    preprocessing, doubts = with_one_range(preprocessing, _high_depth_files(tree, files))
    kept, keys, skipped = decode(((file, tree.source(file)) for file in files), len(files), preprocessing, write)
    count, given = len(keys), split[kept]
    contents = Contents(f"{count:,} image{'s' * (count != 1)} from a folder", OWN_TERMS, given, keys=keys)
    contents.files, contents.levels = list(compress(files, kept)), list(preprocessing.levels)
    contents.own_test, contents.reading = bool((given == TEST).any() and (given == TRAIN).any()), reading
    if classes:
        contents.label_names = sorted(set(names))
        contents.labels = np.pad(np.searchsorted(contents.label_names, names), (0, len(extra)), constant_values=-1)[
            kept
        ]
    contents.split = by_picture(given, keys, contents.labels) if reading > 1 else complete(given, contents.labels)
    contents.notices = [*notices, *doubts, *skipped, *repeats(contents.split, keys, contents.files)]
    metadata.describe(contents, rows)
    return contents


def _high_depth_files(tree: Tree, files: list[str]) -> Iterator[Path | bytes]:
    for file in files:
        with suppress(OSError):  # decoding names it
            if may_be_high_depth(tree.read(file, 32)):
                yield tree.source(file)


def _unlabelled(files: list[str], labels: list[str | None]) -> list[str]:
    without = [file for file, label in zip(files, labels, strict=True) if label is None]
    if len(without) == len(files):
        raise UserError(f"metadata.csv gives no image a label. Its file_name column should hold names like {files[0]}.")
    if not without:
        return []
    return [f"Left out images that have no label in metadata.csv ({len(without):,}, such as {without[0]})."]


def _check_classes(names: list[str], in_train: np.ndarray, classes: list[str]) -> None:
    counts = Counter(names)
    if len(classes) < 2:
        raise UserError(
            f"Found a single class, {classes[0]!r}, and a classifier needs at least two. "
            "Give the folder that holds one subfolder for each class."
        )
    trained = set(compress(names, in_train)) or set(names)
    for name in classes:
        if counts[name] < 2:
            raise UserError(
                f"The class {name!r} has {'only one' if counts[name] else 'no'} readable image, and needs at least "
                "two. Add images to it, or remove it."
            )
        if name not in trained:
            raise UserError(f"The class {name!r} has no images under train/. Add some, or check its spelling.")


FOLDER = Source(load, Path.is_dir, Preprocessing(64))
