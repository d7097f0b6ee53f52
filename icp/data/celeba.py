"""CelebA as users have it: the official zip or its folder, Kaggle's copy, torchvision's, or the Hub's parquet."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..base.errors import UserError
from ..base.images import Preprocessing
from . import archives, parquet
from .cache import Write, cached
from .dataset import Contents, Dataset
from .decoding import Named, decode
from .splits import TRAIN, complete

TOTAL = 202_599
FIRST_TEST = 182_638  # the number of the first image of the official test split
TERMS = (
    "CelebA is by Liu, Luo, Wang and Tang (ICCV 2015), who also labelled its attributes. "
    "It is for non-commercial research only and may not be redistributed."
)
IMAGES, ATTRIBUTES, PARTITION = "img_align_celeba", "list_attr_celeba", "list_eval_partition"
LISTS = [stem + suffix for stem in (ATTRIBUTES, PARTITION) for suffix in (".txt", ".csv")]
IMAGE_NAME = re.compile(r"\d+\.(jpe?g|png)", re.IGNORECASE)


def recognise(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".zip"
    images = _find_images(path)
    named = images is not None and (images.stem == IMAGES or bool(_find_lists(path, images)))
    return named or bool(parquet.find(path, "image"))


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
    data = cached("celeba", preprocessing, build, path=path, watched=watched, variant=preprocessing)
    numbers = (data.files[row].partition(".")[0] for row in data.splits["train"])
    if any(number.isdecimal() and FIRST_TEST <= int(number) <= TOTAL for number in numbers):
        data.terms += " Some of these training images are in its official test split, so do not score on that split."
    return data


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
        members = {name: entry for entry in zipped.namelist() if IMAGE_NAME.fullmatch(name := entry.split("/")[-1])}
        if not members:
            raise UserError(f"{images} holds no CelebA images (000001.jpg and so on). Give {IMAGES}.zip.")
        names = sorted(members)
        return _with_lists(names, ((name, zipped.read(members[name])) for name in names), texts, preprocessing, write)


def _with_lists(
    names: list[str], images: Iterable[Named], texts: dict[str, bytes], preprocessing: Preprocessing, write: Write
) -> Contents:
    contents = Contents("", TERMS, np.full(len(names), TRAIN), files=names)
    if partition := _read_list(texts, PARTITION, names, allowed={"0", "1", "2"}, width=1):
        contents.split = partition[1][:, 0]
    else:
        contents.notices.append(f"Found no {PARTITION}.txt, so the split is a seeded one and not CelebA's own.")
    if attributes := _read_list(texts, ATTRIBUTES, names, allowed={"-1", "0", "1"}):
        contents.attribute_names, contents.attributes = attributes[0], attributes[1] > 0
    else:
        contents.notices.append(f"Found no {ATTRIBUTES}.txt, so these images have no attributes.")
    return _decode(contents, images, preprocessing, write)


def _read_list(
    texts: dict[str, bytes], stem: str, names: list[str], allowed: set[str], width: int | None = None
) -> tuple[list[str], np.ndarray] | None:
    """A list file's column names, and its values for each of `names`. Without a `width`, its header sets it."""
    file = next((name for name in texts if name.startswith(stem)), None)
    if file is None:
        return None
    header: list[str] = []
    # Keyed by stem, because the PNG edition of the images comes with the same lists.
    positions = {name.partition(".")[0]: position for position, name in enumerate(names)}
    rows: dict[int, np.ndarray] = {}
    for number, line in enumerate(texts[file].decode("utf-8-sig", errors="replace").splitlines(), 1):
        cells = line.replace(",", " ").replace(";", " ").replace('"', " ").split()
        if not cells:
            continue
        if not IMAGE_NAME.fullmatch(cells[0]):
            header = header if rows else [cell for cell in cells if cell != "image_id"]
        elif len(cells) - 1 != (width or len(header)) or not allowed.issuperset(cells[1:]):
            raise UserError(f"Line {number} of {file} has missing or unexpected values. Download the file again.")
        elif (position := positions.get(cells[0].partition(".")[0])) is not None:
            rows[position] = np.array(cells[1:], np.int8)
    if absent := [name for position, name in enumerate(names) if position not in rows]:
        raise UserError(
            f"{file} has no row for {len(absent):,} of the images, such as {absent[0]}. "
            "Download the file again, or remove it to go without."
        )
    return header, np.stack([rows[position] for position in range(len(names))])


def _from_parquet(shards: list[Path] | None, preprocessing: Preprocessing, write: Write) -> Contents:
    found = shards or parquet.download("flwrlabs/celeba", "img_align+identity+attr", "11.7 GB", TERMS)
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
    kept, skipped = decode(images, len(contents.split), preprocessing, write)
    contents.subject = "CelebA" if kept.sum() == TOTAL else f"{kept.sum():,}-image CelebA subset"
    contents.split = complete(contents.split[kept])
    contents.attributes = None if contents.attributes is None else contents.attributes[kept]
    contents.files = list(compress(contents.files, kept))
    contents.notices += skipped
    return contents
