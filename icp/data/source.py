"""What a data set supplies, to be loaded by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..base.images import Preprocessing
from .dataset import Dataset


@dataclass(frozen=True)
class Source:
    """`recognise` tells whether a path is laid out as this data, and `preprocessing` is its default."""

    load: Callable[[Path | None, Preprocessing], Dataset]
    recognise: Callable[[Path], bool]
    preprocessing: Preprocessing
