"""Images in NumPy's files: one array in an .npy, or `images` with any `labels` or `factors` in an .npz."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from ...base import bit_depth
from ...base.bit_depth import HighDepthImage
from ...base.errors import UserError
from ...base.images import from_array
from ...base.memory import check_fits
from ..splits import SPLITS, TRAIN
from ..table import ARRAY, SEVERAL, Source, Table
from .cells import no_labels, plain
from .layout import SPLIT_WORDS, may_mark_splits

SUFFIXES = (".npz", ".npy")
ROLES = dict.fromkeys(("images", "imgs", "x", "arr_0"), "images") | dict.fromkeys(("labels", "y"), "labels")
ROLES |= {name: name for name in ("factors", "factor_names", "label_names")}

Arrays = dict[str, np.ndarray]  # by role


def read_arrays(path: Path, has_range: bool) -> Table:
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
    return array_table(found, path, has_range)


def array_table(found: Mapping[str, np.ndarray], path: Path, has_range: bool) -> Table:
    """From arrays by their keys, such as x_train and x_test. `has_range` says that black and white are stated."""
    parts, names = _by_split(found, path)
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
    if len({frozenset((role, each.shape[1:]) for role, each in part.items()) for part in parts.values()}) > 1:
        raise UserError(f"The splits in {path} must have the same arrays, with the same shape for each image.")
    # Each split keeps its own type of value: joined to uint8, floats from 0 to 1 would be black.
    stacks = {split: channels_last(part.pop("images"), path) for split, part in parts.items()}
    if not has_range:
        _check_scales(stacks, path)
    try:
        joined = {role: np.concatenate([part[role] for part in parts.values()]) for role in parts[min(parts)]}
    except TypeError as error:
        raise UserError(f"The splits in {path} hold labels or factors of different types: {error}") from error
    table = _pictures(stacks, path)
    if "labels" in joined:
        add_labels(table, joined.pop("labels"), names.get("label_names"), path)
    if "factors" in joined:
        table.factors = _factors(joined.pop("factors"), names.get("factor_names"), path)
    table.columns |= {role: [plain(str(value)) for value in array.tolist()] for role, array in joined.items()}
    if unread := ", ".join(key for key in found if not _meaning(key)[1]):
        table.notices.append(
            f"These arrays in {path.name} are not read: {unread}. Keys are like images, labels, x_train and y_test."
        )
    return table


def row_names(path: Path, count: int) -> list[str]:
    return [f"{path.name}[{row}]" for row in range(count)]


def _pictures(stacks: dict[int, np.ndarray], path: Path) -> Table:
    splits = [SPLITS[split] for split, stack in stacks.items() for _ in range(len(stack))]

    def pictures(rows: Sequence[int]) -> Iterator[Source]:
        for row in rows:
            for stack in stacks.values():
                if row < len(stack):
                    yield from_array(stack[row])
                    break
                row -= len(stack)

    table = Table(row_names(path, len(splits)), pictures, ARRAY, splits=splits if set(splits) != {"train"} else [])
    table.eight_bit = all(stack.dtype == np.uint8 for stack in stacks.values())
    return table


def add_labels(table: Table, labels: np.ndarray, names: np.ndarray | None, path: Path) -> None:
    """Labels are whole numbers, texts, or rows of 0 and 1. Others are an unused column."""
    rows = labels.reshape(len(labels), -1)
    if rows.shape[1] > 1 and rows.dtype.kind in "biuf" and np.isin(rows, (0, 1)).all():
        order = [str(number) for number in range(rows.shape[1])]
        cells = [SEVERAL.join(map(str, np.flatnonzero(row))) for row in rows]
    elif rows.shape[1] == 1 and rows.dtype.kind in "biufU" and not _has_fractions(rows):
        column = rows[:, 0] + 0.0 if rows.dtype.kind == "f" else rows[:, 0]  # adding makes −0.0 the class 0
        values, places = np.unique(column, return_inverse=True)
        order = [plain(text) for text in values.astype(str).tolist()]
        cells = [order[place] for place in places]
    else:
        table.unused.append("labels")
        return
    if names is not None:
        marks = no_labels(order)
        given = [plain(name) for name in names.ravel().astype(str).tolist()]
        by_cell = _named([cell for cell in order if cell not in marks], given, path)
        table.class_names = list(by_cell.values())
        order = [by_cell.get(cell, cell) for cell in order]
        cells = [SEVERAL.join(by_cell.get(each, each) for each in cell.split(SEVERAL)) for cell in cells]
    table.columns["label"] = cells
    table.class_order = order


def _has_fractions(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return False
    return not (np.isnan(values) | (np.isfinite(values) & (values == values.round()))).all()


def _named(labels: list[str], given: list[str], path: Path) -> dict[str, str]:
    """Labels that are numbers are places in the `given` names, and others are names already."""
    numbers = [{"False": "0", "True": "1"}.get(label, label) for label in labels]
    if not numbers or not all(re.fullmatch(r"-?\d+", number) for number in numbers):
        return {}
    places = list(map(int, numbers))
    if min(places) < 0 or max(places) >= len(given):
        raise UserError(f"The labels in {path} run from {min(places)} to {max(places)}, outside its label_names.")
    names = [given[place] for place in places]
    _refuse_repeats(names, "label_names", path)
    return dict(zip(labels, names, strict=True))


def _factors(factors: np.ndarray, names: np.ndarray | None, path: Path) -> dict[str, np.ndarray]:
    columns = factors.reshape(len(factors), -1).T
    headings = [f"factor {k}" for k in range(len(columns))] if names is None else names.ravel().astype(str).tolist()
    if columns.dtype.kind not in "biuf" or len(headings) != len(columns):
        raise UserError(f"The factors in {path} must be N×K numbers, with K factor_names if it has any.")
    _refuse_repeats(headings, "factor_names", path)
    return dict(zip(headings, columns, strict=True))


def _refuse_repeats(names: list[str], key: str, path: Path) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise UserError(f"The {key} in {path} hold {name!r} {count} times. Give each its own name.")


def _meaning(key: str) -> tuple[int, str | None]:
    """The split and the role that a key names."""
    words = re.split(r"[\W_]+", re.sub(r"(h[oe]ld)_out", r"\1out", key.lower()))
    split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), TRAIN)
    role = ROLES.get("_".join(word for word in words if word not in SPLIT_WORDS))
    if role is None and key.lower() not in SPLIT_WORDS and may_mark_splits(key.lower()):
        return TRAIN, key.lower()
    return split, role


def _by_split(found: Mapping[str, np.ndarray], path: Path) -> tuple[dict[int, Arrays], Arrays]:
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
        if earlier != key and not np.array_equal(found[earlier], array):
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
