"""What every container gives: one table, with a row for each picture and its cells as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from ..base.bit_depth import HighDepthImage
from ..base.images import ImageSource, UnreadableImage

Source = ImageSource | HighDepthImage | UnreadableImage

LABELS = ("label", "labels", "class", "cls")  # the headings of a column of classes, the likeliest first
ARRAY = "an array"  # the kind of table whose rows have no files
SEVERAL = "\x1f"  # parts the values of a cell that has several


@dataclass
class Table:
    """A container reports what it holds, and decides nothing: `labels` and `given_splits` do, alike for all of them.

    `names` are paths with forward slashes, whose folders may name splits and classes. `pictures` reads the given rows,
    and is quickest if they ascend. `columns` has a cell for each row under each heading, which is in lower case.
    A cell without a value is empty. `splits` has the name of the split that a row's shard, card or key declares.
    """

    names: list[str]
    pictures: Callable[[Sequence[int]], Iterator[Source]]
    kind: str  # for the description: "a folder", "shards" or "an array"
    columns: dict[str, list[str]] = field(default_factory=dict)
    splits: list[str] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)  # the file of each column that came from beside the pictures
    unused: list[str] = field(default_factory=list)  # the headings of columns that cannot be cells
    class_names: list[str] = field(default_factory=list)  # declared as such, and so to be taken as they are written
    class_order: list[str] = field(default_factory=list)  # if it is not that of their names
    factors: dict[str, np.ndarray] = field(default_factory=dict)  # numbers that are declared as factors
    notices: list[str] = field(default_factory=list)
    points: bool = True  # whether 1.234 is near 1. Spreadsheets that write a decimal comma separate with semicolons
    eight_bit: bool = False  # whether it is known that no picture has more bits a value

    def __post_init__(self) -> None:
        self.splits = self.splits or [""] * len(self)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def label_heading(self) -> str | None:
        return next((heading for heading in LABELS if heading in self.columns), None)

    def title(self, heading: str) -> str:
        """For a message."""
        return f"column {heading!r} of {self.origins.get(heading, 'the data')}"

    def column(self, heading: str) -> list[str]:
        """It is added if it is new."""
        if heading not in self.columns:
            self.columns[heading] = [""] * len(self)
        return self.columns[heading]


def concatenate(tables: Sequence[Table], kind: str) -> Table:
    starts = np.cumsum([0, *map(len, tables)])

    def pictures(rows: Sequence[int]) -> Iterator[Source]:
        for number, run in groupby(rows, lambda row: int(starts.searchsorted(row, "right")) - 1):
            yield from tables[number].pictures([int(row - starts[number]) for row in run])

    whole = Table([name for table in tables for name in table.names], pictures, kind)
    whole.splits = [split for table in tables for split in table.splits]
    whole.unused = _distinct(table.unused for table in tables)
    whole.class_names = _distinct(table.class_names for table in tables)
    whole.notices = _distinct(table.notices for table in tables)
    whole.points = all(table.points for table in tables)
    for table, start in zip(tables, starts, strict=False):
        whole.origins |= table.origins
        for heading, cells in table.columns.items():
            if heading not in whole.unused:
                whole.column(heading)[start : start + len(table)] = cells
    return whole


def _distinct(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(each for items in lists for each in items))
