"""Any folder or zip of images, optionally with classes, factors or attributes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from ...base.bit_depth import may_be_high_depth
from ...base.errors import UserError
from ...base.images import Preprocessing, UnreadableImage
from ..attributes import keep_categories, shared_classes
from ..cache import Write, cached
from ..dataset import OWN_TERMS, Contents, Dataset
from ..decoding import Named, decode, with_one_range
from ..formats import arrays, columns, reading2, shards
from ..formats.layout import Layout, class_folders, folder_names, is_unlabelled, read_layout
from ..formats.metadata import Metadata, read_metadata
from ..formats.tree import Tree, open_tree
from ..source import Source
from ..splits import NO_LABEL, READING, TEST, TRAIN, by_picture, complete, split_notices
from . import sharded


def load(
    path: Path | None, preprocessing: Preprocessing, classes: bool = False, strict: bool = True, reading: int = READING
) -> Dataset:
    if path is None:
        raise UserError("No folder of images was given. Name one with --data.")
    if path.is_file() and path.suffix.lower() in arrays.SUFFIXES:
        data = arrays.load(path, preprocessing, classes, reading)
    elif not path.is_dir() and path.name.lower().endswith(shards.SUFFIXES):
        data = sharded.load(path, shards.find(path), preprocessing, classes)
    elif path.is_dir() or path.suffix.lower() == ".zip":
        with open_tree(path, reports=reading < 3) as tree:
            few = len(tree.images) < (shards.LOOSE_IMAGES if reading > 2 else 1)
            if few and path.is_dir() and (found := shards.find(path)):
                return checked(sharded.load(path, found, preprocessing, classes), strict)
            if not tree.images:
                raise UserError(f"Found no images in {path}. Give one that holds files such as .jpg, .png or .heic.")

            extra = list(filter(is_unlabelled, tree.images)) if classes and reading > 1 else []
            extra = extra if len(extra) < len(tree.images) else []

            def build(write: Write) -> Contents:
                return _build(tree, extra, preprocessing, write, classes, strict, reading)

            variant = preprocessing, classes, reading, *extra[:1]
            data = cached("folder", preprocessing, build, path=path, watched=tree.watched(), variant=variant)
    else:
        raise UserError(f"{path} is a file. Give a folder, or a .zip, .tar, .parquet, .npz or .npy.")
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
    table = _metadata(tree, reading, needed=classes and not all("/" in name for name in layout.inner))
    if reading > 2:
        layout.split = table.splits(files, layout.split)
    split, names, notices = layout.split, [], table.notices
    found, said = _labels(table, files, layout, classes, reading)
    label_of = dict(zip(files, found, strict=True))
    if classes:
        labelled = [name is not None for name in found]
        files, split, names = list(compress(files, labelled)), split[labelled], list(filter(None, found))
        notices += said
        if strict:  # before the wait for decoding, and again after it
            _check_classes(names, split == TRAIN, sorted(set(names)))

    if extra:
        files, split = files + extra, np.concatenate([split, np.full(len(extra), NO_LABEL)])
        notices.append(f"{len(extra):,} images, such as {extra[0]}, are in no class. --semi learns from them.")
    preprocessing, doubts = with_one_range(preprocessing, _high_depth_files(tree, files), reading)
    kept, keys, skipped, lost = decode(_sources(tree, files), len(files), preprocessing, write, reading)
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
    contents.notices = [*notices, *doubts, *skipped, *split_notices(given, contents.split, keys, contents.files, lost)]
    if reading > 2:
        categories = columns.describe(contents, table.rows, table.points)
    else:
        reading2.describe(contents, table.rows)
        others = {file: {h: cells[h] for h in cells if h not in reading2.LABELS} for file, cells in table.rows.items()}
        categories = columns.describe(replace(contents, notices=[]), others, table.points)
    own = [] if classes else shared_classes([label_of[file] for file in contents.files])
    keep_categories(contents, own + categories)
    return contents


def _metadata(tree: Tree, reading: int, needed: bool) -> Metadata:
    try:
        if reading > 2:
            return read_metadata(tree)
        return Metadata(*reading2.read_metadata(tree)) if reading > 1 else Metadata()
    except UserError as error:
        if needed:
            raise
        return Metadata(notices=[f"{error} The images are read without it."])


def _labels(
    table: Metadata, files: list[str], layout: Layout, classes: bool, reading: int
) -> tuple[list[str | None], list[str]]:
    """Each file's class, if it has one, and notices. Unless `classes` were asked for, nothing is refused."""
    if reading > 2:
        found = table.labels(files)
    else:
        found = (labels, _left_out(files, labels)) if (labels := reading2.labels(table.rows, files)) else None
    if not classes:
        return found or (folder_names(files, layout), [])
    if found and any(found[0]):
        return found
    if found:
        raise UserError(" ".join(["metadata.csv gives no image a label.", *found[1]]))
    if table.notices and not table.rows and not any("/" in name for name in layout.inner):
        raise UserError(f"metadata.csv gives no image a label. Its file_name column should hold names like {files[0]}.")
    if table.rows and not any("/" in name for name in layout.inner):
        others = f" Its other columns are {', '.join(table.headings)}." if table.headings else ""
        raise UserError(f"metadata.csv has no column headed label. Give that heading to the classes.{others}")
    return class_folders(files, layout, reading)


def _sources(tree: Tree, files: list[str]) -> Iterator[Named]:
    for file in files:
        try:
            yield file, tree.source(file)
        except UnreadableImage as error:
            yield file, error


def _high_depth_files(tree: Tree, files: list[str]) -> Iterator[Path | bytes]:
    for file in files:
        with suppress(OSError, UnreadableImage):  # decoding names it
            if may_be_high_depth(tree.read(file, 32)):
                yield tree.source(file)


def _left_out(files: list[str], labels: list[str | None]) -> list[str]:
    without = [file for file, label in zip(files, labels, strict=True) if label is None]
    said = f"Left out images that have no label in metadata.csv ({len(without):,}, such as {''.join(without[:1])})."
    return [said] if without else []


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
            raise UserError(
                f"The class {name!r} has no images under train/ or in the train split. Add some, or check its spelling."
            )


FOLDER = Source(load, Path.is_dir, Preprocessing(64))
