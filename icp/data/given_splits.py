"""The splits that the user has marked, by shards, a card, folders or columns. What is held out is never trained on."""

import numpy as np

from ..base.errors import UserError
from .formats.cells import blanks, truths
from .formats.layout import SPLIT_HEADING, Layout, flagged_split, split_named, split_of
from .splits import NO_LABEL, SPLITS, TEST, TRAIN, VALIDATION
from .table import SEVERAL, Table

UNKNOWN = -1  # in a split that we do not know, and so left out
UNMARKED = -2
SURE_HEADINGS = ("split", "splits", "partition")
NUMBERED = {"0": TRAIN, "1": VALIDATION, "2": TEST}  # as in CelebA
MOST_NAMES = 12  # in a column of splits


def given_splits(table: Table, layout: Layout) -> tuple[np.ndarray, list[str]]:
    """Each row's split, or UNKNOWN; and notices. The columns that mark splits are taken out of `table`."""
    split = _by_place(table, layout)
    by_column = _by_columns(table, split)
    split = np.where(by_column == UNMARKED, split, by_column)
    # Once the training pictures are named, the others are not among them.
    split[split == UNMARKED] = UNKNOWN if TRAIN in split else TRAIN
    if (split == UNKNOWN).all() and len(set(table.splits)) == 1:  # the only split is the data, whatever its name
        split[:] = TRAIN
    unknown = np.flatnonzero(split == UNKNOWN)
    if len(unknown) == len(split):
        names = ", ".join(sorted(set(table.splits)))
        raise UserError(f"None of the splits ({names}) is called train. Give the files of one of them as --data.")
    if not len(unknown):
        return split, []
    example = table.splits[unknown[0]] and f" of the split {table.splits[unknown[0]]!r}"
    notice = (
        f"Left out {len(unknown):,} images that are not marked as train, validation or test, such as "
        f"{table.names[unknown[0]]}{example}."
    )
    return split, [notice]


def _by_place(table: Table, layout: Layout) -> np.ndarray:
    """By shards, cards and keys, and by folders where those hold nothing out."""
    meanings = {name: split_named(name) for name in set(table.splits) - {""}}
    codes = {name: UNKNOWN if split is None else split for name, split in meanings.items()}
    declared = np.array([codes.get(name, UNMARKED) for name in table.splits])
    by_folder = np.array([UNMARKED if split is None else split for split in layout.splits])
    if not np.isin(declared, (VALIDATION, TEST)).any():
        declared[(declared == TRAIN) & (by_folder != UNMARKED)] = UNMARKED
    return np.where(declared == UNMARKED, by_folder, declared)


def _by_columns(table: Table, by_place: np.ndarray) -> np.ndarray:
    """A column may divide a split further, but not train on a held-out one."""
    split = np.full(len(table), UNMARKED)
    marked_by: dict[int, str] = {}
    found = {heading: _read_column(table, heading) for heading in table.columns}
    for heading, parts in found.items():
        if parts is None:
            continue
        del table.columns[heading]
        if flagged_split(heading) is not None:
            table.notices.append(f"The {table.title(heading)} says which images are held out.")
        marked = parts != UNMARKED
        if (clash := marked & (split != UNMARKED) & (parts != split)).any():
            row = int(clash.argmax())
            raise UserError(
                f"The columns {marked_by[row]!r} and {heading!r} put {table.names[row]} in different splits. "
                "Keep one of them."
            )
        if (clash := (parts == TRAIN) & np.isin(by_place, (VALIDATION, TEST))).any():
            row = int(clash.argmax())
            raise UserError(
                f"The {table.title(heading)} says to train on {table.names[row]}, but it lies among the "
                f"{SPLITS[by_place[row]]} images. Move the image, or change its row."
            )
        split[marked] = parts[marked]
        marked_by |= dict.fromkeys(np.flatnonzero(marked).tolist(), heading)
    return split


def _read_column(table: Table, heading: str) -> np.ndarray | None:
    """Each row's split, if the column is headed as one of splits, holds their names, or is like is_valid."""
    cells = table.columns[heading]
    is_sure = heading in SURE_HEADINGS
    if heading == table.label_heading or (len(set(cells)) > MOST_NAMES and not is_sure):
        return None
    words = set(cells) - blanks(set(cells))
    meanings = _meanings(table, heading, words)
    if meanings is None:
        if is_sure and len(words) > 1:
            raise _unclear(table, heading, words)
        return None
    if unknown := words - meanings.keys():
        raise _unclear(table, heading, unknown)
    split = np.array([meanings.get(cell, UNMARKED) for cell in cells])
    if "valid" in heading and np.mean(split == VALIDATION) > 0.5:  # it may only say that a row is sound
        if len(words) == 1:
            return None
        raise _unclear(table, heading, words)
    return split


def _meanings(table: Table, heading: str, words: set[str]) -> dict[str, int] | None:
    answers = dict(zip(words, truths(list(words)), strict=True))
    flagged = flagged_split(heading)
    if flagged is not None and words and None not in answers.values() and not _is_a_vehicle(table, heading):
        otherwise = _not_for_training(table) if flagged == TRAIN else UNMARKED
        return {word: flagged if answer else otherwise for word, answer in answers.items()}
    is_likely = bool(SPLIT_HEADING.fullmatch(heading))
    if heading.endswith(SURE_HEADINGS) and words == NUMBERED.keys():
        return NUMBERED
    named = {word: split for word in words if SEVERAL not in word and (split := split_named(word)) is not None}
    splits = set(named.values()) - {NO_LABEL}
    is_plain = all(not (split_of(word) or (0, ""))[1] for word in named)  # unlike train station and test tube
    if is_likely and splits and (is_plain or heading in SURE_HEADINGS or len(splits) > 1):
        return named
    if len(splits) > 1 and (is_plain or named.keys() == words):
        return named
    return None


def _not_for_training(table: Table) -> int:
    """Where a no under is_train puts a picture: in the test split, unless other such columns say."""
    return UNMARKED if any(flagged_split(heading) not in (None, TRAIN) for heading in table.columns) else TEST


def _is_a_vehicle(table: Table, heading: str) -> bool:
    """Whether a column headed train is one of many that say what a picture shows."""
    if heading != "train":
        return False
    others = [set(cells) for each, cells in table.columns.items() if flagged_split(each) is None]
    return sum(len(cells) == 2 and None not in truths(list(cells)) for cells in others) > 1


def _unclear(table: Table, heading: str, words: set[str]) -> UserError:
    held = ", ".join(repr(word.replace(SEVERAL, " and ")) for word in sorted(words)[:5])
    return UserError(
        f"The {table.title(heading)} holds {held}, so it is unclear which images are held out. "
        "Write train, validation or test, or give the column another name."
    )
