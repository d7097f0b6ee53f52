"""What a column of text means: no value, numbers, yes and no, or names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from pyarrow.csv import ConvertOptions

from ...base.errors import UserError

YES, NO = {"1", "true", "yes", "y"}, {"0", "-1", "false", "no", "n"}
# Arrow's marks are those of pandas, R and Excel. The others come from Python, SQL and people.
NO_VALUE = {*ConvertOptions().null_values, "None", "<NA>", "NaT", "NAN", "Null", "\\N", "na", "N/a", "n.a.", "N.A."}
FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]|#N/?[AVD]")
DASHES = {"-", "--", "–", "—", "?", "??", "."}
NO_NUMBER = {"none", "unknown", "missing", "tbd", "nd", "n/d"}  # each may well be the name of a class
NO_CLASS_NUMBERS = {"-1", "-99", "-100", "-999"}  # as in scikit-learn and PyTorch
AMOUNT = re.compile(r"([-+]?)([$€£¥]?) ?([-+]?)([\d.,' ]*\d[.,]?)([eE][-+]?\d+)? ?([^\d.,]{0,6})")
DIGITS = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group}' ])(\d{{2,3}}\2)*\d{{3}})([{point}]\d*)?")
    for point, group in (".,", ",.")
}


def plain(cell: str) -> str:
    """A whole number as people write it: a spreadsheet may have saved 1 as 1.0 or 1,00. But 1,000 is not 1."""
    return unicodedata.normalize("NFC", re.sub(r"^(-?\d+)[.,](00?|0{4,})$", r"\1", cell.strip()))


def blanks(cells: Collection[str]) -> set[str]:
    """Those of a column's cells that stand for no value."""
    found = {cell for cell in set(cells) if cell in NO_VALUE or FAILED_FORMULA.fullmatch(cell)}
    doubtful = {cell for cell in set(cells) if cell in DASHES or cell.lower() in NO_NUMBER}
    rest = set(cells) - found - doubtful
    if len(rest) > 1 and all(_values(cell) or cell.lower() in YES | NO for cell in rest):
        return found | doubtful
    symbols = any(len(cell) == 1 and not cell.isalnum() for cell in rest)  # beside + and =, a dash is a class
    return found if symbols else found | (doubtful & DASHES)


def no_labels(cells: Collection[str]) -> set[str]:
    """`blanks`, and a −1 among classes that count from 0 or 1. Classes of −1 and 1 alone are two classes."""
    found = {cell for cell in blanks(cells) if cell.lower() not in NO_NUMBER or cell in NO_VALUE}
    counted = set(cells) - found - NO_CLASS_NUMBERS
    if len(counted) > 1 and not any(re.fullmatch(r"-\d+", cell) for cell in counted):
        return found | NO_CLASS_NUMBERS.intersection(cells)
    return found


def said_of(marks: Collection[str]) -> str:
    """A sentence to follow a notice of missing labels, if they were not simply empty."""
    shown = ", ".join(map(repr, sorted(set(marks) - {""})))
    return f" These were taken to mean no label: {shown}. If one is a class, give it another name." if shown else ""


def truths(cells: Sequence[str]) -> list[bool | None]:
    """Each cell as yes or no, or None if it is neither."""
    meanings = {}
    for cell in set(cells):
        word = f"{_values(cell)['.']:g}" if "." in _values(cell) and not _unit(cell) else plain(cell).lower()
        meanings[cell] = word in YES or (False if word in NO else None)
    return [meanings[cell] for cell in cells]


def numbers(cells: Sequence[str], points: bool, beside: Iterable[str] = ()) -> np.ndarray | None:
    """The column's numbers, or None if it is text. They may share a unit, and any usual separators.

    1,234 is read as the column's other numbers are written, or else the cells `beside` it. With no such hint, 1.234 has
    a decimal point if the table is of a kind that uses `points`, and otherwise both meanings must give the same order.
    """
    meanings = {cell: _values(cell) for cell in cells}
    units = {cell: _unit(cell) for cell, found in meanings.items() if found}
    usual = Counter(units[cell] for cell in cells if cell in units).most_common(1)
    if not usual or usual[0][1] < 0.75 * len(cells):
        return None
    if texts := [cell for cell in meanings if units.get(cell) != usual[0][0]]:
        raise UserError(f"it holds numbers, and also {texts[0]!r}")
    by_point, by_comma = (
        np.array([meanings[cell].get(one, meanings[cell].get(other)) for cell in cells]) for one, other in (".,", ",.")
    )
    doubtful = [cell for cell, found in meanings.items() if len(set(found.values())) > 1]
    hints = _decimal_marks(meanings)
    if doubtful and not hints and _decimal_marks(beside) == (expected := {"." if points else ","}):
        hints = expected
    if hints == {","}:
        return by_comma
    if hints == {"."} or (points and not any("," in cell for cell in doubtful)):
        return by_point
    if (np.unique_inverse(by_point).inverse_indices != np.unique_inverse(by_comma).inverse_indices).any():
        one, other = sorted(meanings[doubtful[0]].values())
        raise UserError(f"{doubtful[0]} may be {one:g} or {other:g}. Write the numbers without thousands separators")
    return by_point


def spellings(cells: Sequence[str], what: str) -> tuple[dict[str, str], list[str]]:
    """The usual spelling of each name, and notices. Cat and cat are one name, but the letters A and a are two."""
    groups: dict[str, list[str]] = {}
    for cell, _ in Counter(cells).most_common():
        groups.setdefault(re.sub(r"[^\W\d_]{2,}", lambda word: word[0].casefold(), cell), []).append(cell)
    notices = []
    if merged := [group for group in groups.values() if len(group) > 1]:
        notices.append(
            f"{what} that differ only in letter case are taken as one ({len(merged):,}, such as {merged[0][0]!r} and "
            f"{merged[0][1]!r}). If they are different, give them different names."
        )
    first: dict[str, str] = {}
    if apart := [name for name, *_ in groups.values() if first.setdefault(name.casefold(), name) != name]:
        pair = f"{first[apart[0].casefold()]!r} and {apart[0]!r}"
        notices.append(f"{what} such as {pair} are kept apart. If they are the same, spell them alike.")
    return {cell: group[0] for group in groups.values() for cell in group}, notices


def _amount(cell: str) -> re.Match[str] | None:
    return AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'"))


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """Of those cells that can be read in only one way."""
    return {point for found in map(_values, set(cells)) if len(found) == 1 for point in found}


def _unit(cell: str) -> str:
    return match[2] + match[6] if (match := _amount(cell)) else ""


def _values(cell: str) -> dict[str, float]:
    """The cell's value with a decimal point, and with a decimal comma, as far as it can be read so."""
    if not (match := _amount(cell)):
        return {}
    sign, digits, power = match[1] or match[3], match[4].strip(), match[5] or ""
    return {
        point: float(sign + re.sub(rf"[^\d{point}]", "", digits).replace(",", ".") + power)
        for point, pattern in DIGITS.items()
        if pattern.fullmatch(digits)
    }
