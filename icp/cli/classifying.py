"""`icp classify`: each picture's answer, as lines, JSON or CSV, and maps of the evidence."""

from collections.abc import Sequence
from contextlib import ExitStack
from json import dumps
from pathlib import Path

from PIL import Image, ImageOps
from torch import Tensor

from ..analysis.features import reusing
from ..base.errors import UserError
from ..base.files import refuse_existing, write_bytes
from ..base.images import UnreadableImage
from ..data.labels import tree_labels
from ..data.progress import notify
from ..model.answers import Answer
from ..model.core import Model
from ..photos.photo import Photo
from ..publishing.overlays import overlay
from ..publishing.tables import spreadsheet
from .batch import File, batches, finish, listed, output_paths, save

MAP_SIDE = 640  # pixels, along a saved map's longer side


def classify(
    model: Model,
    paths: Sequence[Path],
    out: Path | None,
    json: bool,
    familiar: bool,
    saliency: Path | None,
    part: str | None,
) -> None:
    if out and out.suffix.lower() != ".csv":
        raise UserError(f"{out} must end in .csv.")
    if out:
        refuse_existing(out)
    model.classify([], part)
    look = reusing(model.trunk, model.info["data"]["fingerprint"], model.view.size) if model.trunk else None
    answers: dict[str, Answer] = {}
    errors: dict[File, UnreadableImage] = {}
    unwritten: list[str] = []
    with ExitStack() as stack:
        files = listed(paths, stack)
        given = _own_labels(model, files) if out else {}
        targets = output_paths(files, saliency) if saliency else {}
        for read, images in batches(model, files, errors):
            found = model.answer(look(images.to(model.device)) if look else images, part)
            answers |= zip((each.name for each in read), found, strict=True)
            if saliency:
                for file, evidence in zip(read, model.saliency(images, part), strict=True):
                    unwritten += save(_laid_over(model, file, evidence), targets[file.name])
    if not model.calibration:
        notify("This model cannot tell whether a picture is none of its classes.")
    if saliency and len(answers) > len(unwritten):
        notify(f"Wrote {len(answers) - len(unwritten):,} maps to {saliency}")
    if out and answers:
        rows = [_row(model, each, answers.get(each.name), errors.get(each), given[each]) for each in files]
        write_bytes(out, spreadsheet(rows), new=True)
        notify(f"Wrote {len(answers):,} answers to {out}")
    if json and answers:
        print(dumps({name: _in_full(each) if familiar else each.probabilities for name, each in answers.items()}))
    if not (json or out):
        for name, each in answers.items():
            print(f"{name}: {each}")
    finish(files, errors, unwritten)


def _laid_over(model: Model, file: File, evidence: Tensor) -> Image.Image:
    photo = Photo(file.source(), model)
    shown = ImageOps.contain(photo.picture, (MAP_SIDE, MAP_SIDE))
    scale = max(shown.size) / max(photo.picture.size)
    return overlay(shown, evidence, [corner * scale for corner in photo.view().frame.corners])


def _own_labels(model: Model, files: Sequence[File]) -> dict[File, str | None]:
    """What training would take for each file's class. Failing that, the folder that it is in, if that is a class."""
    given: dict[File, str | None] = {}
    for tree in {id(file.tree): file.tree for file in files if file.tree}.values():
        by_name = dict(zip(tree.images, tree_labels(tree), strict=True))
        given |= {file: by_name[file.inner] for file in files if file.tree is tree}
    parents = {file: Path(file.name).absolute().parent.name for file in files}
    return {file: given.get(file) or (name if name in model.labels else None) for file, name in parents.items()}


def _row(
    model: Model, file: File, found: Answer | None, error: UnreadableImage | None, given: str | None
) -> dict[str, object]:
    ranking = found.spread if found else {}
    label, share = next(iter(ranking.items()), (None, None))
    row: dict[str, object] = {"file": file.name, "label": label, "probability": share}
    row |= {"familiar": found and found.familiar, "error": error and error.cause}
    row |= {f"p({each})": ranking.get(each) for each in model.labels}
    row |= {"folder_label": given, "folder_probability": ranking.get(given or "")}
    row |= {"strangeness": found and found.strangeness, "none": found and found.none}
    return row | {"answer": found and found.label, "group": found and found.group and found.group.name}


def _in_full(answer: Answer) -> dict[str, object]:
    found: dict[str, object] = {"answer": answer.label, "probabilities": answer.spread, "familiar": answer.familiar}
    if answer.none is not None:
        found["none"] = answer.none
    if answer.group:
        found["group"] = answer.group._asdict()
    return found
