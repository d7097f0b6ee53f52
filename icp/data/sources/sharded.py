"""A user's parquet files or WebDataset shards, with the labels, attributes and splits that they hold."""

import re
from collections.abc import Iterator
from itertools import compress, islice
from pathlib import Path

import numpy as np

from ...base.bit_depth import may_be_high_depth
from ...base.errors import UserError
from ...base.images import Preprocessing
from ..attributes import keep_categories, shared_classes
from ..cache import Write, cached
from ..dataset import OWN_TERMS, Contents, Dataset
from ..decoding import decode, with_one_range
from ..formats import columns, parquet, tars
from ..formats.cells import no_labels
from ..formats.layout import folder_names, read_layout, split_of
from ..formats.metadata import LABELS, SPLIT_HEADING
from ..formats.shards import Catalogue
from ..splits import NO_LABEL, READING, TEST, TRAIN, by_picture, split_notices

# Columns that are about the file, and not about what it shows.
BOOKKEEPING = re.compile(r"(.*_)?(id|url|path|width|height)|key|status|error_message|sha256|md5|exif|file_?name|__.*")
LOOKED_AT = 256  # images, for any of more than 8 bits


def load(path: Path, shards: dict[Path, int], view: Preprocessing, classes: bool) -> Dataset:
    def build(write: Write) -> Contents:
        tables = [shard for shard in shards if shard.suffix.lower() == ".parquet"]
        # Beside tars, parquet files may hold only their metadata.
        files = [shard for shard in tables if parquet.image_column(shard)] or [s for s in shards if s not in tables]
        found = (parquet.catalogue if files and files[0] in tables else tars.catalogue)(files)
        if not found.names:
            raise UserError(
                f"Found no images in {path}. A parquet file needs a column of encoded images, as `datasets` writes "
                "it, and a tar needs files such as 0001.jpg."
            )
        return _build(found, np.repeat([shards[file] for file in files], found.counts), view, classes, write)

    return cached("folder", view, build, path=path, watched=shards, variant=(view, classes, list(shards.values())))


def _build(found: Catalogue, split: np.ndarray, view: Preprocessing, classes: bool, write: Write) -> Contents:
    headings = [heading for heading in found.headings if not BOOKKEEPING.fullmatch(heading)]
    split, labels = _splits_and_labels(found, headings, split)
    notices, known = found.notices, np.array([label is not None for label in labels])
    if found.unused:
        notices.append(f"These columns hold free text or lists, and are not used: {', '.join(found.unused)}.")
    wanted = np.ones(len(split), bool)
    if classes:
        if not known.any():
            others = f" Its columns are {', '.join(headings)}." if headings else ""
            raise UserError(f"The data has no classes. Give it a column named label, or each sample a .cls.{others}")
        wanted = known | np.isin(split, (TRAIN, NO_LABEL))
        split = np.where(known, np.where(split == NO_LABEL, TRAIN, split), NO_LABEL)
        if not wanted.all():
            notices.append(f"Left out {(~wanted).sum():,} validation and test images that have no label.")
        if count := (wanted & ~known).sum():
            notices.append(f"{count:,} images are in no class. --semi learns from them.")
    else:
        split = np.where(split == NO_LABEL, TRAIN, split)

    view, doubts = with_one_range(view, _high_depth(found), READING)
    images = compress(zip(found.names, found.images(), strict=True), wanted)
    kept, keys, skipped, lost = decode(images, int(wanted.sum()), view, write)
    wanted[wanted] = kept
    given, labels = split[wanted], list(compress(labels, wanted))
    contents = Contents(f"{len(keys):,} images from shards", OWN_TERMS, given, keys=keys, levels=list(view.levels))
    contents.files = list(compress(found.names, wanted))
    contents.own_test = bool((given == TEST).any() and (given == TRAIN).any())
    if classes:
        contents.label_names = sorted(set(filter(None, labels)))
        places = {name: place for place, name in enumerate(contents.label_names)}
        contents.labels = np.array([places.get(label or "", -1) for label in labels])
    contents.split = by_picture(given, keys, contents.labels)
    contents.notices = [*notices, *doubts, *skipped, *split_notices(given, contents.split, keys, contents.files, lost)]
    cells = ((heading, list(compress(found.column(heading), wanted))) for heading in headings)
    categories = columns.describe_columns(contents, cells, "the data")
    keep_categories(contents, ([] if classes else shared_classes(labels)) + categories)
    return contents


def _splits_and_labels(found: Catalogue, headings: list[str], split: np.ndarray) -> tuple[np.ndarray, list[str | None]]:
    """From the shards' names and columns, which leave `headings`, or else from the folders in the images' names."""
    layout = read_layout(found.names, READING) if any("/" in name for name in found.names) else None
    if layout and (split == TRAIN).all():
        split = layout.split
    for heading in [heading for heading in headings if SPLIT_HEADING.fullmatch(heading)]:
        cells = found.column(heading)
        if parts := {cell: part[0] for cell in set(cells) if (part := split_of(cell))}:
            headings.remove(heading)
            split = np.where(split == TRAIN, [parts.get(cell, TRAIN) for cell in cells], split)
    if label := next((heading for heading in (*LABELS, "cls") if heading in headings), None):
        headings.remove(label)
        marks = no_labels(cells := found.column(label))
        return split, [None if cell in marks else cell for cell in cells]
    return split, folder_names(found.names, layout) if layout else [None] * len(split)


def _high_depth(found: Catalogue) -> Iterator[bytes]:
    """Another pass through all the shards is made only if their first images call for it."""
    if any(may_be_high_depth(image[:32]) for image in islice(found.images(), LOOKED_AT)):
        yield from (image for image in found.images() if may_be_high_depth(image[:32]))
