"""What names say of images: which words mean a split, and which folders are splits and classes."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from ..splits import NO_LABEL, SPLIT_NAMES, TEST, TRAIN, VALIDATION

SPLIT_WORDS = SPLIT_NAMES | {"training": TRAIN} | dict.fromkeys(("testing", "holdout", "heldout"), TEST)
SPLIT_WORDS |= dict.fromkeys(("dev", "validate", "validating", "eval", "evaluation"), VALIDATION)
FILLERS = "set|sets|data|dataset|images|imgs|split|files"
SPLIT_HEADING = re.compile(r"(.*[_ ])?(split|partition|subset|set|dataset|usage|phase|stage|fold)([_ ](name|type))?")


@dataclass
class Layout:
    """For each file its folder's split, or None; and `inner`, its name without that folder and any wrapping ones."""

    splits: list[int | None]
    inner: list[str]

    def class_folders(self) -> list[str]:
        """Each file's, or "" if it is in none."""
        folders = [name.partition("/")[0] if "/" in name else "" for name in self.inner]
        names = {folder: _printable(folder) for folder in set(folders)}
        return [names[folder] for folder in folders]


def split_of(name: str) -> tuple[int, str] | None:
    """The split that a name such as Training, test_set or seg_train2 means, and its other words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W\d_]+", re.sub(r"(h[oe]ld)[-_ ]out", r"\1out", spaced))
    words = [re.sub(f"({FILLERS})$", "", word) for word in words]
    found = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    rest = " ".join(word for word in words if word and word not in SPLIT_WORDS)
    return (found.pop(), rest) if len(found) == 1 else None


def split_named(name: str) -> int | None:
    """What the name of a shard, a card's split or a cell means, if we know it."""
    if re.search("un[-_ ]?labell?ed", name.lower()):
        return NO_LABEL
    found = split_of(name)
    return found[0] if found else None


def flagged_split(heading: str) -> int | None:
    """Of a column of yes and no, such as is_valid, in_test or holdout."""
    found = split_of(re.sub(r"^(is|in|for|use_for)[_ ]?|_image$", "", heading))
    return found[0] if found and not found[1] else None


def may_mark_splits(heading: str) -> bool:
    """Whether a column of this heading may."""
    return bool(SPLIT_HEADING.fullmatch(heading)) or flagged_split(heading) is not None


def is_unlabelled(file: str) -> bool:
    """Whether it is under a folder such as unlabelled or Unlabeled_images, and that is not in a held-out split."""
    if "label" not in file.lower():
        return False
    for folder in file.split("/")[:-1]:
        if re.fullmatch(rf"un[-_ ]?labell?ed([-_ ]?({FILLERS}))?", folder.lower()):
            return True
        if (found := split_of(folder)) and found[0] != TRAIN:
            break
    return False


def read_layout(files: list[str], has_labels: bool = False) -> Layout:
    """Splits are the top folders, or those under each class. With `has_labels`, no folder is a class.

    Files in an unlabelled folder have NO_LABEL, and no say in how the others are read.
    """
    aside = [is_unlabelled(file) for file in files]
    if all(aside):
        aside = [False] * len(files)
    paths = _unwrapped([file.split("/") for file, is_aside in zip(files, aside, strict=True) if not is_aside])
    found = iter(_read_paths(paths, has_labels))
    rows = [(NO_LABEL, "") if is_aside else next(found) for is_aside in aside]
    return Layout([split for split, _ in rows], [inner for _, inner in rows])


def _unwrapped(paths: list[list[str]]) -> list[list[str]]:
    """Without the folders that hold all the other folders."""
    while len({path[0] for path in paths}) == 1 and all(len(path) > 2 for path in paths):
        is_split = (split_of(paths[0][0]) or (None, None))[1] == ""
        if is_split and not _split_folders({path[1] for path in paths}):
            break
        paths = [path[1:] for path in paths]
    return paths


def _read_paths(paths: list[list[str]], has_labels: bool) -> list[tuple[int | None, str]]:
    tops = [path[0] if len(path) > 1 else "" for path in paths]
    splits = _split_folders(set(tops) - {""})
    if not splits and (train := _lone_train_folder(paths, has_labels)):
        splits = {train: TRAIN}
    if splits:
        if set(splits.values()) == {TRAIN}:  # nothing is held out, so loose files are more of the same
            splits[""] = TRAIN
        return [
            (splits.get(top), "/".join(_below(path) if top else path)) for top, path in zip(tops, paths, strict=True)
        ]

    seconds = [path[1] if len(path) > 2 else "" for path in paths]
    splits = {} if "" in seconds else _split_folders(set(seconds))
    if len(set(splits.values())) > 1:
        return [(splits.get(path[1]), "/".join([path[0], *_below(path[1:])])) for path in paths]
    return [(None, "/".join(path)) for path in paths]


def _split_folders(folders: set[str]) -> dict[str, int]:
    """Names count together only if their other words agree: "train station" and "test tube" are classes.

    Beside a plain train, any name of a held-out split counts, such as test_hard.
    """
    families: dict[str, dict[str, int]] = defaultdict(dict)
    for folder in sorted(folders):
        if found := split_of(folder):
            families[found[1]][folder] = found[0]
    if TRAIN in families[""].values():
        for family in list(families.values()):
            families[""] |= {folder: split for folder, split in family.items() if split != TRAIN}
    # One such name among other folders is a class or a topic: train/ beside car/ and plane/.
    for rest, family in sorted(families.items()):
        if len(set(family.values())) > 1 or (not rest and family.keys() == folders):
            return family
    return {}


def _lone_train_folder(paths: list[list[str]], has_labels: bool) -> str | None:
    """A train folder beside others of unknown names, if the classes lie below it or come from a column."""
    below: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        if len(path) > 1:
            below[path[0]].add(path[1] if len(path) > 2 else "")
    train = next((folder for folder in below if split_of(folder) == (TRAIN, "")), None)
    if train is None or has_labels:
        return train
    classes = below.pop(train)
    if len(classes) > 1 and "" not in classes and all(own & classes or own == {""} for own in below.values()):
        return train
    return None


def _below(path: list[str]) -> list[str]:
    """Unpacking often doubles a folder, as in seg_train/seg_train/cat. train/train may be a class, and is kept."""
    doubled = len(path) > 2 and path[0] == path[1] and (len(path) > 3 or path[0].lower() != "train")
    return path[2:] if doubled else path[1:]


def _printable(name: str) -> str:
    """A name that is not UTF-8 must still go into cards and plots."""
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="backslashreplace"))
