"""Any folder of images, optionally with one subfolder a class."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from ..base.errors import UserError
from ..base.images import Preprocessing
from .cache import Write, cached
from .dataset import Contents, Dataset
from .decoding import decode
from .progress import notify
from .splits import SPLIT_NAMES, TRAIN, complete

TERMS = "The images are the user's own choice, and whatever terms they carry apply."
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".heic", ".heif", ".hif", ".avif", ".gif"),
    *(".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".qoi", ".tga"),
)
SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"}


def load(path: Path | None, preprocessing: Preprocessing, classes: bool = False, strict: bool = True) -> Dataset:
    if path is None:
        raise UserError("No folder of images was given. Name one with --data.")
    if not path.is_dir():
        raise UserError(f"{path} is a file. Give a folder of images as --data, and unpack an archive first.")
    if _holds_model(path):
        raise UserError(f"{path} holds a trained model, not data. Give a folder of images as --data.")
    files = sorted(_walk(path, "", ()))
    if not files:
        raise UserError(f"Found no images in {path}. Give a folder that holds files such as .jpg, .png or .heic.")

    split, inner = _split_folders(files, classes)
    names = _class_folders(files, inner) if classes else []
    if classes and strict:
        _check_classes(names, split)  # before the wait for decoding, and again after it

    def build(write: Write) -> Contents:
        kept, skipped = decode(((file, path / file) for file in files), len(files), preprocessing, write)
        count = int(kept.sum())
        contents = Contents(f"{count:,} image{'s' * (count != 1)} from a folder", TERMS, split, notices=skipped)
        contents.files = list(compress(files, kept))
        if classes:
            contents.label_names = sorted(set(names))
            contents.labels = np.searchsorted(contents.label_names, names)[kept]
        contents.split = complete(split[kept], contents.labels)
        return contents

    watched = (f"{path}/{file}" for file in files)
    data = cached("folder", preprocessing, build, path=path, watched=watched, variant=(preprocessing, classes))
    if classes and strict:
        readable = set(data.files)
        kept = [file in readable for file in files]
        _check_classes(list(compress(names, kept)), split[kept], expected=data.label_names)
    return data


def _holds_model(folder: Path) -> bool:
    return os.path.isfile(folder / "config.json") and os.path.isfile(folder / "model.safetensors")


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    """Relative names of the images. Links are followed, unless they lead back up the tree."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above) or _holds_model(folder):
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        notify(f"Skipped the folder {folder}: {error.strerror}.")
        return
    for entry in entries:
        name = entry.name.lower()
        if name.startswith(".") or name in SYSTEM_FOLDERS:
            continue
        if os.path.isdir(entry):
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", (*above, real))
        elif name.endswith(SUFFIXES) and (entry.is_symlink() or entry.is_file()):
            yield prefix + entry.name


def _split_folders(files: list[str], classes: bool) -> tuple[np.ndarray, list[str]]:
    """Each file's split according to its top folder, and its name below that folder."""
    tops = [file.partition("/")[0].lower() if "/" in file else "" for file in files]
    folders = set(tops) - {""}
    splits = folders & SPLIT_NAMES.keys()
    # One such name among other folders is a class or a topic: train/ beside car/ and plane/.
    if not splits or (len(splits) == 1 and splits != folders):
        return np.full(len(files), TRAIN), files
    if classes and (strays := [file for file, top in zip(files, tops, strict=True) if top not in splits]):
        raise UserError(
            f"Some images, such as {strays[0]}, lie beside the train, validation and test folders. "
            "Move each into SPLIT/CLASS/, or out of the data."
        )
    return np.array([SPLIT_NAMES.get(top, TRAIN) for top in tops]), [file.partition("/")[2] for file in files]


def _class_folders(files: list[str], inner: list[str]) -> list[str]:
    if loose := [file for file, name in zip(files, inner, strict=True) if "/" not in name]:
        raise UserError(
            f"Found images in no class folder ({len(loose):,}, such as {loose[0]}). "
            "Put every image in a subfolder named after its class, or move it out of the data."
        )
    return [name.partition("/")[0] for name in inner]


def _check_classes(names: list[str], split: np.ndarray, expected: list[str] | None = None) -> None:
    counts = Counter(names)
    classes = expected or sorted(counts)
    if len(classes) < 2:
        raise UserError(
            f"Found a single class, {classes[0]!r}, and a classifier needs at least two. "
            "Give the folder that holds one subfolder for each class."
        )
    trained = set(compress(names, split == TRAIN)) or set(names)
    for name in classes:
        if counts[name] < 2:
            raise UserError(
                f"The class {name!r} has {'only one' if counts[name] else 'no'} readable image, and needs at least "
                "two. Add images to it, or remove its folder."
            )
        if name not in trained:
            raise UserError(f"The class {name!r} has no images under train/. Add some, or check its spelling.")
