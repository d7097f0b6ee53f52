"""A model's folder: writing the two files that rebuild it, and reading them back."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from ..base.errors import UserError
from ..base.files import write_json
from ..base.storage import FORMAT_VERSION, check_version, read_json, read_tensors, write_tensors
from ..networks.own import Own
from ..objective.architecture import Architecture
from .calibration import Calibration
from .core import Model
from .latents import Latents

AnyModel = TypeVar("AnyModel", bound=Model)
CENTRES = "calibration.centres"
REMEDY = "Copy or download the model again."


def write_model(model: Model, folder: Path) -> None:
    """Weights go out as float16 when that loses nothing."""
    weights = model.state_dict()
    halves = {name: tensor.half() for name, tensor in weights.items() if tensor.is_floating_point()}
    if all(torch.equal(half.float(), weights[name]) for name, half in halves.items()):
        weights |= halves
    keys = model.learned_from
    record: dict[str, object] = {}
    if keys is not None:
        record["learned_from"] = base64.b64encode(keys.astype("<u8").tobytes()).decode()
    if model.calibration:
        record["calibration"] = numbers = asdict(model.calibration)
        weights[CENTRES] = numbers.pop("centres")
    write_tensors(folder / "model.safetensors", weights, record)
    config = {"format_version": FORMAT_VERSION, **asdict(model.architecture), **model.info}
    write_json(folder / "config.json", config | {"latents": asdict(model.latents)})


def read_model(folder: Path, kind: type[AnyModel], own: Own) -> AnyModel:
    """Weights load strictly, and nothing is unpickled."""
    config = read_json(folder / "config.json")
    check_version(config, folder / "config.json")
    weights, record = read_tensors(folder / "model.safetensors", REMEDY)
    try:
        with torch.random.fork_rng(devices=[]):
            model = kind(Architecture.from_json(config), own)
        if not all(isinstance(config[key], dict) for key in ("data", "training", "run")):
            raise TypeError("data, training and run must be records")
        model.info = {"data": config["data"], "training": config["training"], "run": config["run"]}
        model.latents = Latents.from_json(config["latents"])
        if "learned_from" in record:
            model.learned_from = np.frombuffer(base64.b64decode(record["learned_from"]), "<u8")
        if "calibration" in record:
            model.calibration = Calibration(centres=weights.pop(CENTRES), **record["calibration"])
        if len(model.dimensions) != model.width:
            raise TypeError(f"it describes {len(model.dimensions)} dimensions of {model.width}")
    except UserError:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{folder / 'config.json'} is damaged ({type(error).__name__}: {error}). {REMEDY}") from error
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        detail = str(error).splitlines()[1].strip()[:200]
        what, remedy = (
            ("these networks", "Give the ones that it was trained with.") if own else ("its config.json", REMEDY)
        )
        raise UserError(f"The weights in {folder} do not fit {what} ({detail}). {remedy}") from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise UserError(f"Some weights in {folder} are not finite. {REMEDY}")
    if (folder / "metrics.json").exists():
        model.metrics = read_json(folder / "metrics.json")
    return model
