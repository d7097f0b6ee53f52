"""Adding a prior to a model that is finished."""

import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...analysis.data_loading import open_data
from ...base.devices import Device
from ...base.errors import UserError, check_number, nearest
from ...model.core import Model
from ...model.files import write_model
from ...model.loading import load
from ...prior.settings import MOST_STEPS
from ...publishing.saved import write_results
from ..loop.machine import Machine
from ..runs import folders
from .stage import STATE, learn_prior, learnable


def add_prior(
    model: Model | str | os.PathLike[str],
    out: str | os.PathLike[str],
    data: object = None,
    *,
    steps: int | None = None,
    device: Device | None = None,
    without: Sequence[str] = (),
) -> Model:
    """Learn edits and samples for a finished model from labelled `data`, and write both to the new folder `out`.

    The model's weights stay as they are. `steps` defaults to those that it was trained for. After any stop, the same
    call continues. The attributes in `without` are learned, so that edits hold them fixed, but are not offered.
    """
    given, folder = model if isinstance(model, Model) else load(model), Path(out).expanduser()
    if not given.draws:
        raise UserError("Only a model with a decoder can have a prior. Give one that reconstructs.")
    steps = min(MOST_STEPS, given.info["run"]["steps"]) if steps is None else steps
    check_number("--steps", steps, 1, whole=True)
    if folder.exists() and (not folder.is_dir() or {each.name for each in folder.iterdir()} - {STATE.parts[0]}):
        raise UserError(f"{folder} already exists and is not empty. Choose another folder.")
    pictures = open_data(given, data, labelled=False)
    if (table := learnable(pictures)) is None:
        raise UserError(
            "This data has no labels to learn edits from. Sort its pictures into class folders, or give it a "
            "metadata.csv with yes/no or categorical columns."
        )
    for name in (without := [without] if isinstance(without, str) else without):
        if name not in table.names:
            raise UserError(f"This data has no attribute {name!r} to leave out.{nearest(str(name), table.names)}")
    machine, result = Machine.start(device=device), deepcopy(given)
    with ExitStack() as stack:
        stack.callback(folders.lock(folder).release)
        prior = learn_prior(result.to(machine.device), pictures, table, machine, steps, folder, without=without)
        command = f"icp add-prior MODEL --data DATA --steps {steps} --out NEW"
        command += f" --without {shlex.join(without)}" if without else ""
        prior.training = replace(prior.training, command=command)
        if pictures.keys is not None and result.learned_from is not None:
            result.learned_from = np.union1d(result.learned_from, pictures.keys[pictures.splits["train"]])
        if pictures.terms not in result.info["data"]["terms"]:
            result.info["data"]["terms"] += f" The terms of its prior's data apply too: {pictures.terms}"
        write_model(result.cpu(), folder)
        write_results(result, folder)
    return result
