"""CelebA as users have it: the official zip or its folder, Kaggle's copy, torchvision's, or the Hub's parquet."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached
from ..dataset import Contents, Dataset
from ..decoding import Named, decode
from ..formats import archives, parquet
from ..formats.cells import plain, truths
from ..formats.tables import Sheet, read_table
from ..source import Source
from ..splits import SPLIT_NAMES, TEST, TRAIN, by_picture
from ..survey import Expected

TOTAL = 202_599
SPLIT_SIZES, DOWNLOAD = (162_770, 19_867, 19_962), 11_700 * 10**6  # images, and bytes
FIRST_TEST = 182_638  # the number of the first image of the official test split
HUB = "flwrlabs/celeba", "img_align+identity+attr"  # the repository, and the folder in it
TERMS = (
    "CelebA is by Liu, Luo, Wang and Tang (ICCV 2015), who also labelled its attributes. "
    "It is for non-commercial research only and may not be redistributed."
)
IMAGES, ATTRIBUTES, PARTITION = "img_align_celeba", "list_attr_celeba", "list_eval_partition"
LISTS = [stem + suffix for stem in (ATTRIBUTES, PARTITION) for suffix in (".txt", ".csv")]
IMAGE_NAME = re.compile(r"\d+\.(jpe?g|png)", re.IGNORECASE)
SPLIT_NUMBERS = {"0": 0, "1": 1, "2": 2} | SPLIT_NAMES
# A labeller's opinion of the person, or what would change who the person is or their skin.
NOT_EDITABLE = (
    *("attractive", "big lips", "big nose", "blurry", "chubby", "double chin", "high cheekbones", "male"),
    *("narrow eyes", "oval face", "pale skin", "pointy nose"),
    *("5 o clock shadow", "heavy makeup", "wearing lipstick"),  # in this data, they mostly tell women from men
)


def recognise(path: Path) -> bool:
    if path.is_file():
        named = path.stem == IMAGES or bool(_find_lists(path, path))
        return path.suffix.lower() == ".zip" and (named or not archives.names(path).isdisjoint([IMAGES, *LISTS]))
    images = _find_images(path)
    named = images is not None and (images.stem == IMAGES or bool(_find_lists(path, images)))
    shards = [] if named else parquet.find(path, "image")
    return named or any({"celeb_id", "Smiling"} & set(parquet.schema(shard).names) for shard in shards[:1])


def load(path: Path | None, preprocessing: Preprocessing) -> Dataset:
    watched: list[str | Path] = []
    if path is None:
        build = partial(_from_parquet, None, preprocessing)
    elif images := _find_images(path):
        lists = _find_lists(path, images)
        watched = [*lists, *([images] if images.is_file() else (f"{images}/{name}" for name in _image_names(images)))]
        build = partial(_from_files, images, lists, preprocessing)
    elif shards := parquet.find(path, "image"):
        watched = [*shards]
        build = partial(_from_parquet, shards, preprocessing)
    else:
        raise UserError(
            f"Found no CelebA images in {path}. Give the folder that holds {IMAGES}.zip, {IMAGES}/ or "
            "train-*.parquet, or leave out --data to download it. For other images, use the folder recipe."
        )

    def split(write: Write) -> Contents:
        contents = build(write)
        assert contents.keys is not None
        contents.own_test = TEST in contents.split and TRAIN in contents.split
        if len(np.unique(contents.split)) < 3:
            contents.split = by_picture(contents.split, contents.keys)
        contents.split = contents.split.astype(np.int8)
        return contents

    expected = None if path else partial(_expected, preprocessing)
    data = cached("celeba", preprocessing, split, path=path, watched=watched, variant=preprocessing, expected=expected)
    data.not_editable = frozenset(NOT_EDITABLE)
    numbers = (data.files[row].partition(".")[0] for row in data.splits["train"] if row < len(data.files))
    if any(number.isdecimal() and FIRST_TEST <= int(number) <= TOTAL for number in numbers):
        data.terms += " Some of these training images are in its official test split, so do not score on that split."
    return data


def _expected(preprocessing: Preprocessing) -> Expected:
    contents = Contents("CelebA", TERMS, np.repeat(range(3), SPLIT_SIZES))
    contents.attribute_names = [*NOT_EDITABLE, *map(str, range(len(NOT_EDITABLE), 40))]
    contents.attributes = np.broadcast_to(np.arange(TOTAL)[:, None] % 2 == 0, (TOTAL, 40))
    return Expected(contents, preprocessing.size**2 * preprocessing.channels, DOWNLOAD)


def _find_images(path: Path) -> Path | None:
    """The zip or the folder of numbered images."""
    if path.is_file():
        return path if path.suffix.lower() == ".zip" else None
    for base in (path, path / "Img", path / "celeba"):
        for folder in (base / IMAGES / IMAGES, base / IMAGES):
            if _image_names(folder):
                return folder
        if (base / f"{IMAGES}.zip").is_file():
            return base / f"{IMAGES}.zip"
    return path if _image_names(path) else None


def _image_names(folder: Path) -> list[str]:
    return sorted(filter(IMAGE_NAME.fullmatch, os.listdir(folder))) if folder.is_dir() else []


def _find_lists(path: Path, images: Path) -> list[Path]:
    """The list files, nearest first. They lie above the images, also when `path` names the images themselves."""
    folders = [images]
    while folders[-1].stem in (IMAGES, "Img") or folders[-1].is_file():
        folders.append(folders[-1].parent)
    candidates = (base / sub / name for base in (*folders, path) for sub in ("", "Anno", "Eval") for name in LISTS)
    return [file for file in dict.fromkeys(candidates) if file.is_file()]


def _from_files(images: Path, lists: list[Path], preprocessing: Preprocessing, write: Write) -> Contents:
    texts = {file.name: file.read_bytes() for file in reversed(lists)}
    if images.is_dir():
        names = _image_names(images)
        return _with_lists(names, ((name, images / name) for name in names), texts, preprocessing, write)
    texts = archives.read(images, LISTS) | texts  # Kaggle's zip holds its lists
    with archives.reporting_damage(images), zipfile.ZipFile(images) as zipped:
        found = [(name, entry) for entry in zipped.namelist() if IMAGE_NAME.fullmatch(name := entry.split("/")[-1])]
        members = dict(found)
        if not members or len(members) < len(found):
            raise UserError(
                f"{images} does not hold CelebA's images (000001.jpg and so on, each once). Give {IMAGES}.zip. "
                "For other images, use the folder recipe."
            )
        names = sorted(members)
        return _with_lists(names, ((name, zipped.read(members[name])) for name in names), texts, preprocessing, write)


def _with_lists(
    names: list[str],
    images: Iterable[Named],
    texts: dict[str, bytes],
    preprocessing: Preprocessing,
    write: Write,
) -> Contents:
    contents = Contents("", TERMS, np.full(len(names), TRAIN), files=names)
    if partition := _read_list(texts, PARTITION):
        last = list(partition.columns.values())[-1]
        parts = [SPLIT_NUMBERS.get(plain(cell).lower()) for cell in last]
        contents.split = _by_image(partition, [parts], names)[:, 0]
    else:
        contents.notices.append(f"Found no {PARTITION}.txt, so the split is not CelebA's own.")
    if attributes := _read_list(texts, ATTRIBUTES):
        contents.attribute_names = list(attributes.columns)
        contents.attributes = _by_image(attributes, list(map(truths, attributes.columns.values())), names) > 0
    else:
        contents.notices.append(f"Found no {ATTRIBUTES}.txt, so these images have no attributes.")
    return _decode(contents, images, preprocessing, write)


def _read_list(texts: dict[str, bytes], stem: str) -> Sheet | None:
    table = next((read_table(name, text) for name, text in texts.items() if name.startswith(stem)), None)
    if table and not table.files:
        raise UserError(f"{table.name} has no rows.")
    if table and not table.columns:
        raise table.mistake(0, "has a file name and no values")
    return table


def _by_image(table: Sheet, columns: Sequence[Sequence[int | None]], names: list[str]) -> np.ndarray:
    """A row of `columns` for each of `names`. None stands for a cell that could not be understood."""
    for column in columns:
        if None in column:
            raise table.mistake(column.index(None), "has missing or unexpected values. Mend it, or download it again")
    # Keyed by stem, because the PNG edition of the images comes with the same lists.
    rows = {Path(file).stem: row for row, file in enumerate(table.files)}
    if absent := [name for name in names if Path(name).stem not in rows]:
        raise UserError(
            f"{table.name} has no row for {len(absent):,} of the images, such as {absent[0]}. "
            "Download the file again, or remove it to go without."
        )
    return np.array(columns, np.int8).T[[rows[Path(name).stem] for name in names]]


def _from_parquet(shards: list[Path] | None, preprocessing: Preprocessing, write: Write) -> Contents:
    found = shards or parquet.download(*HUB, DOWNLOAD, TERMS)
    contents = Contents("", TERMS, parquet.splits(found))
    contents.attribute_names = [column.name for column in parquet.schema(found[0]) if column.type == pa.bool_()]
    if contents.attribute_names:
        contents.attributes = parquet.columns(found, contents.attribute_names).astype(bool)

    def images() -> Iterator[Named]:
        for name, content in parquet.images(found, "image"):
            contents.files.append(name)
            yield name, content

    return _decode(contents, images(), preprocessing, write)


def _decode(contents: Contents, images: Iterable[Named], preprocessing: Preprocessing, write: Write) -> Contents:
    """Write the images, and cut `contents` down to those that could be read."""
    kept, contents.keys, skipped = decode(images, len(contents.split), preprocessing, write)
    contents.subject = "CelebA" if kept.sum() == TOTAL else f"{kept.sum():,}-image CelebA subset"
    contents.split = contents.split[kept]
    contents.attributes = None if contents.attributes is None else contents.attributes[kept]
    contents.files = list(compress(contents.files, kept))
    contents.notices += skipped
    return contents


CELEBA = Source(load, recognise, Preprocessing(64, crop=148 / 178, faces=True))
