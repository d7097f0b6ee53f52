"""`icp neighbours`: the pictures whose codes lie nearest to one picture's."""

from collections.abc import Sequence
from contextlib import ExitStack
from json import dumps
from pathlib import Path

from ..base.errors import check_number
from ..base.images import UnreadableImage
from ..model.core import Model
from ..objective.parts import JOINT
from .batch import File, batches, finish, listed


def neighbours(model: Model, image: Path, paths: Sequence[Path], part: str | None, count: int, json: bool) -> None:
    check_number("--count", count, 1, whole=True)
    span = slice(None) if part in (None, JOINT) else model.span(str(part))
    wanted = model.encode([image])[:, span]
    distances: dict[str, float] = {}
    errors: dict[File, UnreadableImage] = {}
    with ExitStack() as stack:
        files = listed(paths, stack)
        for read, images in batches(model, files, errors):
            found = (model.encode(images)[:, span] - wanted).norm(dim=1).tolist()
            distances |= zip((each.name for each in read), found, strict=True)
    nearest = sorted(distances, key=distances.__getitem__)[:count]
    if json and nearest:
        print(dumps({name: distances[name] for name in nearest}))
    for name in () if json else nearest:
        print(f"{name}: {distances[name]:.3f}")
    finish(files, errors)
