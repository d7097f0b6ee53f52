"""Images in NumPy's files: one array in an .npy, or `images` with any `labels` or `factors` in an .npz."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ...base.bit_depth import HighDepthImage
from ...base.errors import UserError
from ...base.images import ImageSource, Preprocessing
from ...base.memory import check_fits
from ..cache import Write, cached
from ..dataset import OWN_TERMS, Contents, Dataset
from ..decoding import decode, with_one_range
from ..splits import TEST, TRAIN, by_picture, repeats
from .layout import SPLIT_WORDS
from .metadata import classes_of
from .tables import plain

SUFFIXES = (".npz", ".npy")
ROLES = dict.fromkeys(("images", "imgs", "x", "arr_0"), "images") | dict.fromkeys(("labels", "y"), "labels")
ROLES |= {name: name for name in ("factors", "factor_names", "label_names")}

Arrays = dict[str, np.ndarray]  # by role


def load(path: Path, preprocessing: Preprocessing, classes: bool) -> Dataset:
    def from_file(write: Write) -> Contents:
        return build(*_read(path), path, preprocessing, classes, write)

    return cached("folder", preprocessing, from_file, path=path, watched=[path], variant=(preprocessing, classes))


def build(arrays: Arrays, given: np.ndarray, path: Path, view: Preprocessing, classes: bool, write: Write) -> Contents:
    images = channels_last(arrays["images"], path)
    return describe(_Pictures(images), images.dtype != np.uint8, arrays, given, path, view, classes, write)


def describe(
    images: Iterable[ImageSource | HighDepthImage],
    high_depth: bool,
    arrays: Arrays,
    given: np.ndarray,
    path: Path,
    preprocessing: Preprocessing,
    classes: bool,
    write: Write,
) -> Contents:
    """Write `images`, which are gone through twice if they are `high_depth`. `given` has each one's split."""
    view, doubts = with_one_range(preprocessing, images if high_depth else ())
    names = [f"{path.name}[{row}]" for row in range(len(given))]
    kept, keys, notices = decode(zip(names, images, strict=True), len(given), view, write)
    if not kept.all():
        raise UserError(notices[0].replace("Skipped", "Cannot read", 1))
    contents = Contents(f"{len(given):,} images from an array", OWN_TERMS, given, keys=keys)
    contents.levels, contents.own_test = list(view.levels), bool((given == TEST).any())
    if classes:
        contents.label_names, contents.labels = _labels(arrays, path)
    if "factors" in arrays:
        _add_factors(contents, arrays, path)
    contents.split = by_picture(given, keys, contents.labels)
    contents.notices += [*doubts, *notices, *repeats(contents.split, keys, names)]
    return contents


def _read(path: Path) -> tuple[Arrays, np.ndarray]:
    """The arrays of all splits joined, as from x_train and x_test, and each image's split. Nothing is unpickled."""
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            parts = {TRAIN: {"images": stored}}
        else:
            with stored:
                size = sum(entry.file_size for entry in stored.zip.infolist())
                check_fits(2 * size, str(path), "Save the images alone as an .npy, which is read piece by piece.")
                parts = by_split(stored)
    except UserError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path} is damaged, or holds pickled objects, which are never opened. Save plain arrays of numbers."
        ) from error
    return joined(parts, path)


def joined(parts: dict[int, Arrays], path: Path) -> tuple[Arrays, np.ndarray]:
    names = {role: part.pop(role) for part in parts.values() for role in list(part) if role.endswith("_names")}
    parts = {split: part for split, part in sorted(parts.items()) if part}
    if not parts or not all("images" in part for part in parts.values()):
        raise UserError(f"{path} has no array called images. Save it with np.savez(path, images=...).")
    for part in parts.values():
        if len({array.shape[:1] for array in part.values()}) > 1 or not part["images"].ndim:
            shapes = ", ".join(f"{role} {array.shape}" for role, array in part.items())
            raise UserError(f"The arrays in {path} must have one row for each image, but are {shapes}.")
    given = np.concatenate([np.full(len(part["images"]), split) for split, part in parts.items()])
    first, *others = parts.values()
    if any(
        part.keys() != first.keys() or any(part[r].shape[1:] != first[r].shape[1:] for r in part) for part in others
    ):
        raise UserError(f"The splits in {path} must have the same arrays, with the same shape for each image.")
    whole = {role: np.concatenate([part[role] for part in parts.values()]) for role in first} if others else first
    return whole | names, given


def by_split(stored: Mapping[str, np.ndarray]) -> dict[int, Arrays]:
    parts: dict[int, Arrays] = {}
    for key in stored:
        words = re.split(r"[\W_]+", key.lower())
        split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), TRAIN)
        if role := ROLES.get("_".join(word for word in words if word not in SPLIT_WORDS)):
            parts.setdefault(split, {})[role] = stored[key]
    return parts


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
    images: np.ndarray

    def __iter__(self) -> Iterator[Image.Image | HighDepthImage]:
        return map(picture, self.images)


def _labels(arrays: Arrays, path: Path) -> tuple[list[str], np.ndarray]:
    if "labels" not in arrays:
        raise UserError(f"{path} has no array called labels. Give one beside the images, such as in an .npz.")
    rows = arrays["labels"].reshape(len(arrays["labels"]), -1)
    one_hot = rows.shape[1] > 1 and np.isin(rows, (0, 1)).all() and (rows.sum(1) == 1).all()
    if (rows.shape[1] != 1 and not one_hot) or (rows.dtype.kind == "f" and not (rows % 1 == 0).all()):
        raise UserError(f"The labels in {path} must be one class for each image: a whole number, a text or one-hot.")
    values, labels = np.unique(rows.argmax(1) if one_hot else rows[:, 0], return_inverse=True)
    names = [plain(name) for name in values.astype(str).tolist()]
    if "label_names" in arrays and values.dtype.kind in "iuf":
        if not 0 <= values[0] <= values[-1] < arrays["label_names"].size:
            raise UserError(f"The labels in {path} run from {values[0]} to {values[-1]}, outside its label_names.")
        names = arrays["label_names"].ravel().astype(str)[values.astype(int)].tolist()
    return names, labels.astype(np.int64)


def _add_factors(contents: Contents, arrays: Arrays, path: Path) -> None:
    columns = arrays["factors"].reshape(len(arrays["factors"]), -1).T
    names = arrays.get("factor_names", np.array([f"factor {k}" for k in range(len(columns))])).ravel().astype(str)
    if columns.dtype.kind not in "biuf" or not np.isfinite(columns).all() or len(names) != len(columns):
        raise UserError(f"The factors in {path} must be N×K finite numbers, with K factor_names if it has any.")
    varied = np.array([column.min() < column.max() for column in columns], bool)
    contents.notices += [f"{name} is not used: it is the same for all images." for name in names[~varied]]
    if varied.any():
        contents.factors = np.stack([classes_of(column) for column in columns[varied]], 1)
        contents.factor_names, contents.scored_factors = names[varied].tolist(), list(range(varied.sum()))
