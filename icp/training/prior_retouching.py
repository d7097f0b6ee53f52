"""The last part of a long prior's stage: the retoucher, with which edits keep a photo's own pixels.

The pictures' materials teach the reader. The reader aligns the pictures, whose means are the patterns. The painter
learns the rest.
"""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from ..analysis.attributes import FEWEST, try_retouching, with_true_names
from ..analysis.passes import spread
from ..base.errors import UserError, caution
from ..base.storage import read_tensors, write_tensors
from ..data import Dataset
from ..data.attributes import Attributes
from ..data.progress import notify, step_bar
from ..model.core import Model
from ..networks import pretrained
from ..prior import discriminator, materials, measuring, patterns, reader, registration
from ..prior.labels import resized
from ..prior.measuring import Labelled
from ..prior.painter import Painter
from ..prior.prior import Prior
from ..prior.reader_training import ReaderTraining
from ..prior.retoucher import Retoucher
from .checkpoint import PRIOR_STATE, save_seconds
from .machine import Machine
from .prior_painter import PainterTraining

FEWEST_STEPS, LEAST_SIZE = 3_000, 64  # a shorter prior, or one of smaller pictures, gets none, and downloads nothing
TIME = 2.0  # that it takes, over that of the flow's steps
READER_STEPS, PAINTER_STEPS = 2 / 3, 1 / 2  # for each of the flow's; the painter's are for each of its subjects
READER_TIME = 0.35  # its share of a limit on the time
MOST_PICTURES, MOST_MASKED, MOST_ALIGNED, MOST_HELD_OUT, TRIED_ON = 20_000, 2_000, 4_000, 1_000, 24
NAMED_ON = 12
TELLS = 0.9  # the reader's area under the ROC curve, from which an attribute is retouched
MOST_SUBJECTS, LOCAL = 6, 0.5  # of the painter; the share of the picture that a subject may reach


@dataclass(frozen=True)
class RetouchJob:
    """It follows a flow of `steps`. Its saved state is for `owner`, and it should end within any `seconds`."""

    folder: Path
    owner: dict[str, Any]
    steps: int
    seconds: float | None = None
    without: tuple[str, ...] = ()


def retouching_time(model: Model, attributes: int, steps: int) -> float:
    """Over the time of the flow's `steps`, and 0 if such a prior gets no retoucher."""
    view = model.preprocessing
    return TIME if attributes and steps >= FEWEST_STEPS and view.channels == 3 and view.size >= LEAST_SIZE else 0.0


@torch.no_grad()
def add_retoucher(model: Model, data: Dataset, table: Attributes, machine: Machine, job: RetouchJob) -> None:
    """Give the model's prior a retoucher if one suits the data, and try again the attributes that it knows."""
    assert model.prior
    if not len(data.splits["validation"]):
        return
    try:
        for repository in (materials.REPOSITORY, reader.REPOSITORY, discriminator.REPOSITORY):
            pretrained.download(repository, pretrained.WEIGHTS)
    except UserError as error:
        caution(
            f"Edits of photos will be drawn, and so look soft, until `icp add-prior` is run with a network. {error}"
        )
        return
    training = _labelled(data, table, spread(data.splits["train"], MOST_PICTURES))
    validation = _labelled(data, table, spread(data.splits["validation"], MOST_HELD_OUT))
    tried = ((validation.labels > 0).sum(0) >= FEWEST) & ((validation.labels < 0).sum(0) >= FEWEST)
    wanted = tried & torch.tensor(table.editable) & torch.tensor([name not in job.without for name in table.names])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        mirror = model.info["training"]["mirror"]
        retoucher = _learn(model.prior.network, training, validation, wanted, mirror, machine, job)
    if not retoucher:
        notify("These pictures share no layout and no coloured surface, so edits of photos will be drawn.")
        return
    model.prior.retoucher = Retoucher.restored(*retoucher.stored())  # rounded as its file will be
    for number in filter(retoucher.knows, range(len(table.names))):
        model.prior.attributes[number] = try_retouching(model, number, *validation, TRIED_ON)
    model.latents = replace(model.latents, dimensions=with_true_names(model, validation.pictures[:NAMED_ON]))


def _learn(
    prior: Prior,
    training: Labelled,
    validation: Labelled,
    wanted: Tensor,
    mirror: bool,
    machine: Machine,
    job: RetouchJob,
) -> Retoucher | None:
    deadline = job.seconds and time.monotonic() + job.seconds
    masked = measuring.draw_rows(training.labels, MOST_MASKED)
    notify("Finding what the pictures are made of")
    precision = torch.bfloat16 if machine.bf16 else torch.float32
    features = materials.patch_features(training.pictures[masked], machine.device, precision)
    found = materials.find_materials(training.pictures[masked], features, training.labels[masked], wanted.tolist())
    del features
    has_layout = bool(registration.steady_parts(found.parts).any())
    if not has_layout and not found.surfaces.numel():
        return None

    retoucher = Retoucher(len(wanted), found.surfaces.shape[1])
    retoucher.reader.load_pretrained(load_file(pretrained.download(reader.REPOSITORY, pretrained.WEIGHTS)))
    reading = ReaderTraining(retoucher.reader.to(machine.device), *training, wanted, masked, found, machine.bf16)
    _fit("reader", reading, round(READER_STEPS * job.steps), job.seconds and READER_TIME * job.seconds, job)
    retoucher.cpu().eval().requires_grad_(False)

    aucs = measuring.calibrate(retoucher, prior, validation)
    measuring.measure_subject(retoucher, training.pictures[masked], found)
    colours = wanted & (found.surface_of >= 0)
    local = prior.reach.mean((1, 2)).cpu() < LOCAL
    shapes = wanted & ~colours & local & (aucs > TELLS) & has_layout
    shapes &= torch.minimum(*((training.labels == sign).sum(0) for sign in (1, -1))) >= 4 * patterns.FEWEST
    rows = measuring.draw_rows(training.labels[:, wanted], MOST_ALIGNED)
    aligned = measuring.align(retoucher, training, rows)
    chosen = (colours | shapes).tolist()
    retoucher.patterns = patterns.find_patterns(
        retoucher, aligned, prior.regions.cpu(), found.surface_of, chosen, mirror
    )

    for each in retoucher.patterns:  # a movement works both ways
        shapes[each.attribute] &= each.kind != "movement"
    subjects = (aucs * shapes).argsort(descending=True)[: min(MOST_SUBJECTS, int(shapes.sum()))]
    if len(subjects):
        painter = Painter(len(subjects))
        painter.attributes.copy_(subjects)
        painter.reach.copy_(prior.reach.cpu()[subjects])
        added = {each.attribute for each in retoucher.patterns}
        one_way = [each in added for each in subjects.tolist()]
        painting = PainterTraining(painter.to(machine.device), *training, one_way, machine.bf16)
        seconds = deadline and max(1.0, deadline - time.monotonic())
        _fit("painter", painting, round(PAINTER_STEPS * job.steps) * len(subjects), seconds, job)
        retoucher.painter = painting.average.cpu()
    return retoucher


def _fit(
    name: str, training: ReaderTraining | PainterTraining, steps: int, seconds: float | None, job: RetouchJob
) -> None:
    """It goes on from its saved weights, with a new optimiser. If `seconds` run short, so does its schedule."""
    path, first = job.folder / PRIOR_STATE.with_stem(name), 0
    owner = job.owner | {"without": list(job.without)}
    if path.exists():
        weights, record = read_tensors(path, f"Delete it, and the {name} starts again.")
        if record["identity"] == owner:
            training.load_state_dict(weights, strict=False)
            first = record["steps"]
    began = saved = time.monotonic()
    interval = save_seconds(path)
    with step_bar(name, steps, first) as bar:
        for number in range(first, steps):
            done = max(number / steps, (time.monotonic() - began) / seconds if seconds else 0)
            bar.set_postfix(training.step(number, min(1, done)), refresh=False)
            bar.update()
            ended = done >= 1 or number + 1 == steps
            if ended or time.monotonic() - saved > interval:
                own = {key: each for key, each in training.state_dict().items() if not key.startswith("features.")}
                write_tensors(path, own, {"identity": owner, "steps": steps if ended else number + 1})
                saved = time.monotonic()
            if ended:
                break


def _labelled(data: Dataset, table: Attributes, rows: np.ndarray) -> Labelled:
    pictures = torch.empty(len(rows), 3, reader.SIDE, reader.SIDE, dtype=torch.uint8)
    for own, chunk in zip(pictures.split(256), np.split(rows, range(256, len(rows), 256)), strict=True):
        own.copy_(resized(data.batch(chunk).cpu().float(), reader.SIDE).round())
    return Labelled(pictures, torch.tensor(table.values[rows]))
