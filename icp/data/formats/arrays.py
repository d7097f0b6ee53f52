"""Images in NumPy's files: one array in an .npy, or `images` with any `labels` or `factors` in an .npz."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from ...base import bit_depth
from ...base.bit_depth import HighDepthImage
from ...base.errors import UserError
from ...base.images import ImageSource, Preprocessing
from ...base.memory import check_fits
from ..attributes import keep_categories, shared_classes
from ..cache import Write, cached
from ..dataset import OWN_TERMS, Contents, Dataset
from ..decoding import decode, with_one_range
from ..splits import NO_LABEL, SPLITS, TEST, TRAIN, by_picture, split_notices
from . import reading2
from .array_labels import Arrays, add_factors, read_labels
from .layout import SPLIT_WORDS

SUFFIXES = (".npz", ".npy")
ROLES = dict.fromkeys(("images", "imgs", "x", "arr_0"), "images") | dict.fromkeys(("labels", "y"), "labels")
ROLES |= {name: name for name in ("factors", "factor_names", "label_names")}


@dataclass
class Gathered:
    """The `pictures` of all splits, each one's `split`, and the other `arrays`, joined in the same order."""

    pictures: Iterable[ImageSource | HighDepthImage]
    high_depth: bool  # if so, the pictures are gone through twice
    arrays: Arrays
    split: np.ndarray
    notices: list[str] = field(default_factory=list)


def load(path: Path, view: Preprocessing, classes: bool, reading: int) -> Dataset:
    def from_file(write: Write) -> Contents:
        return build(_read(path, view, reading), path, view, classes, reading, write)

    return cached("folder", view, from_file, path=path, watched=[path], variant=(view, classes, reading))


def build(stored: Gathered, path: Path, view: Preprocessing, classes: bool, reading: int, write: Write) -> Contents:
    view, doubts = with_one_range(view, stored.pictures if stored.high_depth else (), reading)
    given, arrays = stored.split, stored.arrays
    names = [f"{path.name}[{row}]" for row in range(len(given))]
    kept, keys, notices, lost = decode(zip(names, stored.pictures, strict=True), len(given), view, write, reading)
    if not kept.all():
        raise UserError(notices[0].replace("Skipped", "Cannot read", 1))
    contents = Contents(f"{len(given):,} images from an array", OWN_TERMS, given, keys=keys, reading=reading)
    contents.levels, contents.notices = list(view.levels), [*stored.notices]
    if classes and "labels" not in arrays:
        raise UserError(f"{path} has no array called labels. Give one beside the images, such as in an .npz.")
    if classes and reading > 2:
        contents.label_names, contents.labels, said = read_labels(arrays, path)
        given, notices = np.where(contents.labels < 0, NO_LABEL, given), notices + said
    elif classes:
        contents.label_names, contents.labels = reading2.array_labels(arrays, path)
    elif "labels" in arrays:
        with suppress(UserError):  # they were not asked for
            known, labels, _ = read_labels(arrays, path)
            keep_categories(contents, shared_classes([known[label] if label >= 0 else None for label in labels]))
    if "factors" in arrays:
        add_factors(contents, arrays, path)
    contents.own_test, contents.split = bool((given == TEST).any()), by_picture(given, keys, contents.labels)
    contents.notices += [*doubts, *notices, *split_notices(given, contents.split, keys, names, lost)]
    return contents


def _read(path: Path, view: Preprocessing, reading: int) -> Gathered:
    """Nothing is unpickled."""
    try:
        file = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(file, np.ndarray):
            found = {"images": file}
        else:
            with file:
                size = sum(entry.file_size for entry in file.zip.infolist())
                check_fits(2 * size, str(path), "Save the images alone as an .npy, which is read piece by piece.")
                found = {key: np.asarray(file[key] if _meaning(key)[1] else ()) for key in file}
    except (UserError, PermissionError):
        raise
    except Exception as error:  # NumPy lets through the errors of zip, zlib and Python's own parser
        raise UserError(
            f"{path} is damaged, or holds pickled objects, which are never opened. Save plain arrays of numbers."
        ) from error
    return gather(found, path, view, reading)


def gather(found: Mapping[str, np.ndarray], path: Path, view: Preprocessing, reading: int) -> Gathered:
    """From arrays by their keys, such as x_train and x_test."""
    parts, names = _by_split(found, path, reading)
    if not parts or not all("images" in part for part in parts.values()):
        raise UserError(
            f"{path} has no array called images{' for each split' * (len(parts) > 1)}, only "
            f"{', '.join(found) or 'nothing'}. Save it with np.savez(path, images=...)."
        )
    for part in parts.values():
        if len({array.shape[:1] for array in part.values()}) > 1 or not part["images"].ndim:
            shapes = ", ".join(f"{role} {array.shape}" for role, array in part.items())
            raise UserError(f"The arrays in {path} must have one row for each image, but are {shapes}.")
    parts = {split: part for split, part in parts.items() if len(part["images"])} or parts
    given = np.concatenate([np.full(len(part["images"]), split) for split, part in parts.items()])
    if len({frozenset((role, each.shape[1:]) for role, each in part.items()) for part in parts.values()}) > 1:
        raise UserError(f"The splits in {path} must have the same arrays, with the same shape for each image.")
    # Each split keeps its own type of value: joined to uint8, floats from 0 to 1 would be black.
    stacks = [part.pop("images") for part in parts.values()]
    stacks = [channels_last(each, path) for each in (stacks if reading > 2 or len(stacks) < 2 else [np.vstack(stacks)])]
    if reading > 2 and not any(levels.kind == bit_depth.ANY for levels in view.levels):
        _check_scales(dict(zip(parts, stacks, strict=True)), path)
    try:
        joined = {role: np.concatenate([part[role] for part in parts.values()]) for role in parts[min(parts)]}
    except TypeError as error:
        raise UserError(f"The splits in {path} hold labels or factors of different types: {error}") from error
    unread = ", ".join(key for key in found if not _meaning(key)[1])
    said = f"These arrays in {path.name} are not read: {unread}. Keys are like images, labels, x_train and y_test."
    deep = any(each.dtype != np.uint8 for each in stacks)
    return Gathered(_Pictures(stacks), deep, joined | names, given, [said] if unread else [])


def _meaning(key: str) -> tuple[int, str | None]:
    """The split and the role that a key names."""
    words = re.split(r"[\W_]+", key.lower())
    split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), TRAIN)
    return split, ROLES.get("_".join(word for word in words if word not in SPLIT_WORDS))


def _by_split(found: Mapping[str, np.ndarray], path: Path, reading: int) -> tuple[dict[int, Arrays], Arrays]:
    """Each split's arrays, and the names, which hold for all splits."""
    parts: dict[int, Arrays] = {}
    names: Arrays = {}
    keys: dict[tuple[int, str], str] = {}
    for key, array in found.items():
        split, role = _meaning(key)
        if not role:
            continue
        shared = role.endswith("_names")
        earlier = keys.setdefault((TRAIN if shared else split, role), key)
        if reading > 2 and earlier != key and not np.array_equal(found[earlier], array):
            what = role if shared else f"{SPLITS[split]} {role}"
            raise UserError(f"{path} has both {earlier} and {key}, and either could be the {what}. Keep one of them.")
        (names if shared else parts.setdefault(split, {}))[role] = array if role == "images" else as_text(array)
    return dict(sorted(parts.items())), names


def as_text(array: np.ndarray) -> np.ndarray:
    """Bytes, as HDF5 keeps text, and mixed objects, as pandas does, become text. Numbers stay as they are."""
    if array.dtype.kind not in "SOT":
        return array
    cells = (cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell) for cell in array.flat)
    return np.array(list(cells), str).reshape(array.shape)


def _check_scales(stacks: dict[int, np.ndarray], path: Path) -> None:
    """Splits of one type share one range, so they must have been scaled alike."""
    deep = {split: HighDepthImage(each) for split, each in stacks.items() if each.dtype != np.uint8 and len(stacks) > 1}
    found = [(split, each.span(), *bit_depth.guess(each.kind, *each.span())) for split, each in deep.items()]
    for (split, span, levels, doubt), (other, its_span, its_levels, its_doubt) in combinations(found, 2):
        narrow, wide = sorted(each.high - each.low for each in (levels, its_levels))
        if levels.kind == its_levels.kind and levels != its_levels and (wide > 8 * narrow or not (doubt or its_doubt)):
            raise UserError(
                f"In {path} the {SPLITS[split]} images run from {span[0]:g} to {span[1]:g}, and the {SPLITS[other]} "
                f"images from {its_span[0]:g} to {its_span[1]:g}. Scale them alike. If they are, state black and "
                "white with --pixel-range LOW HIGH."
            )


def channels_last(images: np.ndarray, path: Path, masks: bool = True) -> np.ndarray:
    """N×H×W×C. Masks of 0 and 1 become black and white."""
    if images.dtype.kind not in "biuf" or images.ndim not in (3, 4) or not images.size:
        raise UserError(
            f"The images in {path} must be numbers of shape N×H×W, N×H×W×C or N×C×H×W, "
            f"not {images.dtype} of shape {images.shape}."
        )
    if images.ndim == 3 and images.shape[2] in (1, 3, 4):
        raise UserError(f"{path} has shape {images.shape}, which is one picture. Stack several, as N×H×W×C.")
    if images.ndim == 4 and (first := images.shape[1] <= 4) == (images.shape[3] <= 4):
        raise UserError(f"Cannot tell which axis of {images.shape} in {path} holds the 1, 3 or 4 channels.")
    images = images[..., None] if images.ndim == 3 else np.moveaxis(images, 1, 3) if first else images
    binary = masks and images.dtype.kind != "f" and images.max() == 1 and images.min() == 0
    return images.astype(np.uint8) * 255 if binary or images.dtype == bool else images


def picture(image: np.ndarray) -> Image.Image | HighDepthImage:
    """Of H×W×C."""
    return (
        Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        if image.dtype == np.uint8
        else HighDepthImage.of(image)
    )


@dataclass(frozen=True)
class _Pictures:
    stacks: list[np.ndarray]

    def __iter__(self) -> Iterator[Image.Image | HighDepthImage]:
        return (picture(image) for stack in self.stacks for image in stack)
