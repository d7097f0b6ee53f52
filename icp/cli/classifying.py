"""`icp classify`: each picture's classes, as lines, JSON or CSV."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from json import dumps
from pathlib import Path

from torch import Tensor

from ..analysis.features import reusing
from ..base.errors import UserError
from ..base.files import refuse_existing, write_bytes
from ..base.images import UnreadableImage
from ..data.labels import tree_labels
from ..data.progress import notify
from ..model.calibration import chance_of_none
from ..model.core import Model
from ..publishing.tables import spreadsheet
from .batch import File, batches, finish, listed

NONE = "none of these"


@dataclass(frozen=True)
class Verdict:
    """The classes from likeliest to least, with any chance of `none` spread over them. None means it cannot tell."""

    ranking: dict[str, float]
    strangeness: float | None
    none: float | None

    @property
    def familiar(self) -> bool | None:
        return None if self.strangeness is None else self.strangeness <= 0

    def __str__(self) -> str:
        spread = (self.none or 0) / len(self.ranking)
        top = [f"{label} {share - spread:z.1%}" for label, share in islice(self.ranking.items(), 3)]
        doubt = [] if self.none is None else [f"none {self.none:.1%}"]
        return ", ".join(top + doubt) + f" -> {NONE}" * (self.familiar is False)


def classify(model: Model, paths: Sequence[Path], out: Path | None, json: bool, familiar: bool) -> None:
    if out and out.suffix.lower() != ".csv":
        raise UserError(f"{out} must end in .csv.")
    if out:
        refuse_existing(out)
    model.classify([])
    look = reusing(model.trunk, model.info["data"]["fingerprint"], model.view.size) if model.trunk else None
    answers: dict[str, Verdict] = {}
    errors: dict[File, UnreadableImage] = {}
    with ExitStack() as stack:
        files = listed(paths, stack)
        given = _own_labels(model, files) if out else {}
        for read, images in batches(model, files, errors):
            found = _verdicts(model, look(images.to(model.device)) if look else images)
            answers |= zip((each.name for each in read), found, strict=True)
    if not model.calibration:
        notify("This model cannot tell whether a picture is none of its classes.")
    if out and answers:
        rows = [_row(model, each, answers.get(each.name), errors.get(each), given[each]) for each in files]
        write_bytes(out, spreadsheet(rows), new=True)
        notify(f"Wrote {len(answers):,} answers to {out}")
    if json and answers:
        _print_json(answers, familiar)
    for name, each in () if json or out else answers.items():
        print(f"{name}: {each}")
    finish(files, errors)


def _verdicts(model: Model, seen: Tensor) -> list[Verdict]:
    unknown, calibration = [None] * len(seen), model.calibration
    odd = model.strangeness(seen) if calibration else None
    none = chance_of_none(odd).tolist() if odd is not None and calibration and calibration.exposed else unknown
    rows = zip(model.classify(seen).tolist(), unknown if odd is None else odd.tolist(), none, strict=True)
    return [Verdict(_ranking(model.labels, shares), *rest) for shares, *rest in rows]


def _ranking(labels: Sequence[str], shares: Sequence[float]) -> dict[str, float]:
    """An earlier release let two classes have one name, and their shares are added."""
    by_name = dict.fromkeys(labels, 0.0)
    for label, share in zip(labels, shares, strict=True):
        by_name[label] += share
    return dict(sorted(by_name.items(), key=lambda pair: -pair[1]))


def _own_labels(model: Model, files: Sequence[File]) -> dict[File, str | None]:
    """What training would take for each file's class. Failing that, the folder that it is in, if that is a class."""
    given: dict[File, str | None] = {}
    for tree in {id(file.tree): file.tree for file in files if file.tree}.values():
        by_name = dict(zip(tree.images, tree_labels(tree), strict=True))
        given |= {file: by_name[file.inner] for file in files if file.tree is tree}
    parents = {file: Path(file.name).absolute().parent.name for file in files}
    return {file: given.get(file) or (name if name in model.labels else None) for file, name in parents.items()}


def _row(
    model: Model, file: File, found: Verdict | None, error: UnreadableImage | None, given: str | None
) -> dict[str, object]:
    """The columns of earlier releases keep their places."""
    ranking = found.ranking if found else {}
    label, share = next(iter(ranking.items()), (None, None))
    row: dict[str, object] = {"file": file.name, "label": label, "probability": share}
    row |= {"familiar": found and found.familiar, "error": error and error.cause}
    row |= {f"p({each})": ranking.get(each) for each in model.labels}
    row |= {"folder_label": given, "folder_probability": ranking.get(given or "")}
    return row | {"strangeness": found and found.strangeness, "none": found and found.none}


def _print_json(answers: dict[str, Verdict], familiar: bool) -> None:
    if familiar:
        found = {name: {"probabilities": v.ranking, "familiar": v.familiar} for name, v in answers.items()}
        print(dumps({name: found[name] | ({} if v.none is None else {"none": v.none}) for name, v in answers.items()}))
        return
    print(dumps({name: each.ranking for name, each in answers.items()}))
    if strangers := [name for name, each in answers.items() if each.familiar is False]:
        print(f"None of these classes: {', '.join(strangers)}. --familiar puts that in the JSON.", file=sys.stderr)
