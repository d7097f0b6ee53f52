"""What the names of folders say of the images in them: their split, and their class."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...base.errors import UserError
from ..splits import READING, SPLIT_NAMES, SPLITS, TEST, TRAIN, VALIDATION

SPLIT_WORDS = SPLIT_NAMES | {"training": TRAIN, "testing": TEST}
SPLIT_WORDS |= dict.fromkeys(("dev", "validate", "validating", "eval", "evaluation"), VALIDATION)
FILLERS = "set|sets|data|dataset|images|imgs|split|files"
NO_CLASS = {"unknown", "unlabeled", "unlabelled", "images", "imgs", "all"}  # a lone folder that wraps a flat test set


@dataclass
class Layout:
    """For each file its split, and `inner`, its name without the split's folder. `strays` lie in no split's folder."""

    split: np.ndarray
    inner: list[str]
    strays: list[str] = field(default_factory=list)


def split_of(name: str) -> tuple[int, str] | None:
    """The split that a name such as Training, test_set or seg_train2 means, and its other words."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = [re.sub(f"({FILLERS})$", "", word) for word in words]
    found = [word for word in words if word in SPLIT_WORDS]
    rest = " ".join(word for word in words if word and word not in SPLIT_WORDS)
    return (SPLIT_WORDS[found[0]], rest) if len(found) == 1 else None


def is_unlabelled(file: str) -> bool:
    """Whether it is under a folder such as unlabelled or Unlabeled_images, and that is not in a held-out split."""
    for folder in file.split("/")[:-1]:
        if re.fullmatch(rf"un[-_ ]?labell?ed([-_ ]?({FILLERS}))?", folder.lower()):
            return True
        if (found := split_of(folder)) and found[0] != TRAIN:
            break
    return False


def read_layout(files: list[str], reading: int) -> Layout:
    """Splits are the top folders, or those under one wrapping folder, or those under each class."""
    paths = [file.split("/") for file in files]
    for depth in (0, 1) if reading > 1 else (0,):
        folders = [path[depth] if len(path) > depth + 1 else "" for path in paths]
        splits = _split_folders(set(folders) - {""}, reading)
        if splits and (depth == 0 or ("" not in folders and len(set(splits.values())) > 1)):
            wrapped = len({path[0] for path in paths}) == 1
            inner = [(path[:depth] if not wrapped else []) + _below(path[depth:], reading) for path in paths]
            strays = [file for file, folder in zip(files, folders, strict=True) if folder not in splits]
            return Layout(np.array([splits.get(name, TRAIN) for name in folders]), list(map("/".join, inner)), strays)
    return Layout(np.full(len(files), TRAIN), files)


def _split_folders(folders: set[str], reading: int) -> dict[str, int]:
    """Names count together only if their other words agree: "train station" and "test tube" are classes."""
    families: dict[str, dict[str, int]] = defaultdict(dict)
    for folder in sorted(folders):
        if reading > 1 and (found := split_of(folder)):
            families[found[1]][folder] = found[0]
        elif folder.lower() in SPLIT_NAMES:
            families[""][folder] = SPLIT_NAMES[folder.lower()]
    # One such name among other folders is a class or a topic: train/ beside car/ and plane/.
    for rest, family in sorted(families.items()):
        if len(set(family.values())) > 1 or (not rest and family.keys() == folders):
            return family
    return {}


def _below(path: list[str], reading: int) -> list[str]:
    """Unpacking often doubles a folder, as in seg_train/seg_train/cat. train/train may be a class, and is kept."""
    doubled = reading > 1 and len(path) > 2 and path[0] == path[1] and (len(path) > 3 or path[0].lower() != "train")
    return path[1 + doubled :]


def class_folders(files: list[str], layout: Layout, reading: int) -> tuple[list[str | None], list[str]]:
    """Each file's class, or None in a held-out split that has no classes, as Kaggle's test sets; and notices."""
    if layout.strays:
        raise UserError(
            f"Some images, such as {layout.strays[0]}, lie beside the train, validation and test folders. "
            "Move each into SPLIT/CLASS/, or out of the data."
        )
    names = np.array([_class_folder(name, reading) for name in layout.inner], object)
    trained, notices = set(names[layout.split == TRAIN]), []
    for part in (VALIDATION, TEST) if trained else ():
        rows = layout.split == part
        if len(own := set(names[rows])) == 1 and not own & trained and own.pop().lower() in ("", *NO_CLASS):
            names[rows] = None
            notices.append(
                f"Left out {rows.sum():,} {SPLITS[part]} images that are in no class folder, such as "
                f"{files[rows.argmax()]}. The {SPLITS[part]} split comes from the training images instead."
            )
    if loose := [file for file, name in zip(files, names, strict=True) if name == ""]:
        raise UserError(
            f"Found images in no class folder ({len(loose):,}, such as {loose[0]}). Put every image in a subfolder "
            "named after its class, or give a metadata.csv with the columns file_name and label."
        )
    return names.tolist(), notices + _doubts(layout.inner)


def folder_names(files: list[str], layout: Layout) -> list[str | None]:
    """Each file's class folder, or None if it is in none."""
    strays, names = set(layout.strays), (_class_folder(name, READING) for name in layout.inner)
    return [
        None if file in strays or is_unlabelled(file) or name.lower() in ("", *NO_CLASS) else name
        for file, name in zip(files, names, strict=True)
    ]


def _class_folder(inner: str, reading: int) -> str:
    name = inner.partition("/")[0] if "/" in inner else ""
    if reading > 2:  # a name that is not UTF-8 must still go into cards and plots
        name = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", name) if reading > 1 else name


def _doubts(inner: list[str]) -> list[str]:
    below: dict[str, set[str]] = defaultdict(set)
    for top, *rest in (name.split("/") for name in inner):
        below[top].update(rest[:1] if len(rest) > 1 else ())
    shared = sorted(set.intersection(*below.values()))
    if len(below) < 2 or len(shared) < 2:
        return []
    return [
        f"The folders {', '.join(list(below)[:5])} are taken for the classes, but they hold the same subfolders "
        f"({', '.join(shared[:5])}). If those are the classes, name the top folders train, validation and test."
    ]
