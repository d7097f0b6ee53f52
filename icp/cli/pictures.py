"""The commands that make pictures from the names of attributes: `icp edit` and `icp sample`."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import torch

from ..base import inputs
from ..base.errors import UserError, check_number
from ..base.images import UnreadableImage
from ..data.progress import bar, notify
from ..model.core import Model
from ..photos.editing import edit_photo, named_face
from ..photos.originals import UneditablePhoto
from . import batch

MOST = 100_000  # samples from one command


def edit(
    model: Model, paths: Sequence[Path], out: Path, pairs: Sequence[str], face: str | None, variation: int
) -> None:
    change, chosen = _amounts(pairs), named_face(face)
    if not change:
        raise UserError(f"Say what to change with --set NAME=AMOUNT. {_offer(model)}")
    model.edit(torch.empty(0, model.width), change, variation=variation)  # a wrong name stops it before any work
    failures, written = list[str](), 0
    with ExitStack() as stack:
        files = batch.listed(paths, stack)
        targets = batch.output_paths(files, out, kept=(".jpg", ".jpeg"))
        progress = stack.enter_context(bar("Photos", len(files)))
        for file in files:
            try:
                edited = edit_photo(model, file.source(), change, chosen, variation, file.name)
                unwritten = batch.save(edited, targets[file.name])
                failures, written = failures + unwritten, written + (not unwritten)
            except (UnreadableImage, UneditablePhoto) as error:
                cause = str(UnreadableImage(file.name, error.cause) if isinstance(error, UnreadableImage) else error)
                if file.tree:
                    notify(f"Skipped: {cause}")
                else:
                    failures.append(cause)
            progress.update()
    if written:
        notify(f"Wrote {written:,} of {len(files):,} photos to {out}")
    if failures or not written:
        raise UserError("\n".join(failures) or f"None of the {len(files):,} photos could be edited.")


def sample(model: Model, out: Path, count: int, pairs: Sequence[str], seed: int) -> None:
    check_number("--count", count, 1, MOST, whole=True)
    model.decode(torch.empty(0, model.width))
    batch.check_folder(out)
    targets = [out / f"seed-{seed}-{number:0{len(str(count - 1))}}.png" for number in range(count)]
    if taken := next(filter(os.path.lexists, targets), None):
        raise UserError(f"{taken} already exists. Choose another --seed or --out.")
    codes = model.sample(count, seed=seed, attributes=_amounts(pairs))
    images = (image for chunk in codes.split(batch.AT_ONCE) for image in model.decode(chunk))
    for image, target in zip(images, targets, strict=True):
        if unwritten := batch.save(inputs.to_picture(image), target):
            raise UserError(unwritten[0])
    notify(f"Wrote {count:,} pictures to {out}")


def _amounts(pairs: Sequence[str]) -> dict[str, float]:
    amounts: dict[str, float] = {}
    for pair in pairs:
        name, _, text = pair.rpartition("=")
        try:
            amount = float(text)
        except ValueError:
            amount = math.nan
        if not name or not math.isfinite(amount):
            raise UserError(f"--set {pair} must be NAME=AMOUNT, such as smiling=1 or black_hair=1.")
        if amounts.setdefault(name, amount) != amount:
            raise UserError(f"--set gives {name} two amounts. Keep one.")
    return amounts


def _offer(model: Model) -> str:
    if not model.attributes:
        return "This model has no attributes, which come from the labels of its data."
    return f"This model's names are {', '.join(model.attributes)}."
