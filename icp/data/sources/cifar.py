"""CIFAR-10 and CIFAR-100, from the Hub's parquet or from the python version that torchvision downloads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached
from ..dataset import Contents, Dataset
from ..decoding import Named, decode
from ..formats import archives, parquet, pickles
from ..source import Source
from ..splits import TEST, TRAIN, complete
from ..survey import Expected

DOWNLOAD = 145 * 10**6  # bytes


@dataclass(frozen=True)
class Edition:
    classes: int
    hub_folder: str
    label: str  # the parquet column; the pickles' keys add "s" and "_names"
    folder: str
    batches: tuple[str, ...]  # the test batch last
    meta: str

    @property
    def title(self) -> str:
        return f"CIFAR-{self.classes}"

    @property
    def terms(self) -> str:
        return f"{self.title} is by Krizhevsky (2009). It states no licence, and its author asks to be cited."


_TEN_BATCHES = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch")
TEN = Edition(10, "plain_text", "label", "cifar-10-batches-py", _TEN_BATCHES, "batches.meta")
HUNDRED = Edition(100, "cifar100", "fine_label", "cifar-100-python", ("train", "test"), "meta")

Rows = tuple[Iterable[Named], np.ndarray, np.ndarray, list[str]]  # images, labels, splits, label names


def recognise(edition: Edition, path: Path) -> bool:
    if archives.is_archive(path):
        return edition.meta in archives.names(path)
    return bool(_find_pickles(edition, path) or parquet.find(path, edition.label))


def load(edition: Edition, path: Path | None, preprocessing: Preprocessing) -> Dataset:
    name = f"cifar{edition.classes}"
    pickled = _find_pickles(edition, path) if path else None
    shards = parquet.find(path, edition.label) if path and not pickled else []
    if path and not pickled and not shards:
        raise UserError(
            f"Found no {edition.title} in {path}. Give the folder that holds {edition.folder}/, or train-*.parquet "
            f"with the columns img and {edition.label}, or leave out --data to download it."
        )

    def build(write: Write) -> Contents:
        if pickled:
            images, labels, split, names = _read_pickles(edition, pickled)
        else:
            found = shards or parquet.download(f"uoft-cs/{name}", edition.hub_folder, DOWNLOAD, edition.terms)
            images, labels, split, names = _read_parquet(edition, found)
        if len(names) != edition.classes or not np.isin(labels, range(edition.classes)).all():
            raise UserError(f"The labels in {path} are not {edition.title}'s. Leave out --data to download it.")
        kept, keys, skipped = decode(images, len(labels), preprocessing, write)
        subject = edition.title if kept.sum() == 60_000 else f"{kept.sum():,}-image {edition.title} subset"
        labels = labels[kept].astype(np.int64)
        return Contents(
            subject, edition.terms, complete(split[kept], labels), labels, names, notices=skipped, keys=keys
        )

    def expected() -> Expected:
        labels, names = np.arange(60_000) % edition.classes, list(map(str, range(edition.classes)))
        split = complete(np.repeat([TRAIN, TEST], [50_000, 10_000]), labels)
        contents = Contents(edition.title, edition.terms, split, labels, names)
        return Expected(contents, preprocessing.size**2 * preprocessing.channels, DOWNLOAD)

    watched = [pickled, *(pickled / file for file in (*edition.batches, edition.meta))] if pickled else shards
    return cached(
        name,
        preprocessing,
        build,
        path=path,
        watched=watched,
        variant=preprocessing,
        expected=None if path else expected,
    )


def _read_parquet(edition: Edition, shards: list[Path]) -> Rows:
    names = parquet.class_names(shards[0], edition.label) or [str(label) for label in range(edition.classes)]
    return parquet.images(shards, "img"), parquet.columns(shards, [edition.label])[:, 0], parquet.splits(shards), names


def _find_pickles(edition: Edition, path: Path) -> Path | None:
    for folder in (path, path / edition.folder):
        if (folder / edition.meta).is_file():
            return folder
    return next(filter(archives.is_archive, (path, path / f"cifar-{edition.classes}-python.tar.gz")), None)


def _read_pickles(edition: Edition, path: Path) -> Rows:
    files = archives.read(path, (*edition.batches, edition.meta))
    pixels, labels, split = [], [], []
    try:
        for file in edition.batches:
            batch = pickles.read(files.pop(file))
            labels.append(np.array(batch[f"{edition.label}s"], np.int64))
            pixels.append(batch["data"].reshape(len(labels[-1]), 3, 32, 32).transpose(0, 2, 3, 1))
            split.append(np.full(len(labels[-1]), TEST if file == edition.batches[-1] else TRAIN))
        file = edition.meta
        names = [pickles.text(name) for name in pickles.read(files[file])[f"{edition.label}_names"]]
    except Exception as error:  # a damaged pickle can raise almost anything
        raise UserError(
            f"{file} in {path} is missing, damaged or not from {edition.title} ({error}). Download it again."
        ) from error
    images = (("an image", Image.fromarray(image)) for part in pixels for image in part)
    return images, np.concatenate(labels), np.concatenate(split), names


CIFAR_10 = Source(partial(load, TEN), partial(recognise, TEN), Preprocessing(32))
CIFAR_100 = Source(partial(load, HUNDRED), partial(recognise, HUNDRED), Preprocessing(32))
