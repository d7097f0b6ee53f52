"""What a few seeds can bear out. Nothing here assumes a bell curve, since a run either finds a factor or does not."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

LEVEL = 0.05
COVERAGE = 0.9


class Interval(NamedTuple):
    """`coverage` is the chance that such an interval holds the median of all possible seeds."""

    median: float
    low: float
    high: float
    coverage: float


def interval(values: Sequence[float]) -> Interval:
    """Between two of the values: the closest pair with a coverage of 90% or, of too few, the least and the most."""
    ordered, count = sorted(values), len(values)

    def coverage(dropped: int) -> float:
        return 1 - 2 * sum(math.comb(count, below) for below in range(dropped + 1)) / 2**count

    dropped = max((each for each in range(count // 2) if coverage(each) >= COVERAGE), default=0)
    return Interval(statistics.median(ordered), ordered[dropped], ordered[-1 - dropped], coverage(dropped))


def is_higher(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether `first` is the higher, by an exact two-sided Mann–Whitney test. It takes four seeds each to tell."""
    from scipy.stats import mannwhitneyu

    found = mannwhitneyu(first, second, method="exact")
    return bool(found.pvalue < LEVEL and found.statistic > len(first) * len(second) / 2)
