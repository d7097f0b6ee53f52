"""A model's folder: writing the files that rebuild it, and reading them back."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from ..base.errors import UserError, caution
from ..base.files import write_json
from ..base.storage import FORMAT_VERSION, check_version, checksum, read_json, read_tensors, write_tensors
from ..migrations import migrate_model
from ..networks.own import Own
from ..objective.architecture import Architecture
from ..prior.records import read_prior, write_prior
from .calibration import Calibration
from .core import Model
from .hub import PRIOR_FILE
from .latents import ARRAYS, Latents
from .tasks import new_model

# The tensors of model.safetensors that are not weights.
CENTRES = "calibration.centres"
EXPOSURE = "calibration.exposure"
LATENTS = "latents."
LEARNED_FROM = "data.learned_from"
REMEDY = "Copy or download the model again."


def write_model(model: Model, folder: Path) -> None:
    """Weights go out as float16 when that loses nothing."""
    weights = model.state_dict()
    halves = {name: tensor.half() for name, tensor in weights.items() if tensor.is_floating_point()}
    if all(torch.equal(half.float(), weights[name]) for name, half in halves.items()):
        weights |= halves
    latents, arrays = model.latents.stored()
    weights |= {LATENTS + name: tensor for name, tensor in arrays.items()}
    if model.learned_from is not None:
        weights[LEARNED_FROM] = torch.tensor(model.learned_from.astype("<u8").view("<i8"))
    record: dict[str, object] = {}
    if model.calibration:
        record["calibration"] = numbers = asdict(model.calibration)
        weights[CENTRES] = numbers.pop("centres")
        if (exposure := numbers.pop("exposure")) is not None:
            weights[EXPOSURE] = exposure
    write_tensors(folder / "model.safetensors", weights, record)
    if model.prior:
        write_prior(model.prior, folder / PRIOR_FILE)
    config = {"format_version": FORMAT_VERSION, **asdict(model.architecture), **model.info}
    write_json(folder / "config.json", config | {"latents": latents})


def read_model(folder: Path, own: Own) -> Model:
    """Weights load strictly, and nothing is unpickled."""
    config = read_json(folder / "config.json")
    check_version(config, folder / "config.json")
    weights, header = read_tensors(folder / "model.safetensors", REMEDY)
    config, weights = migrate_model(header | config, weights, folder / "config.json")
    try:
        if not all(isinstance(config[key], dict) for key in ("data", "training", "run")):
            raise TypeError("data, training and run must be records")
        with torch.random.fork_rng(devices=[]):
            model = new_model(Architecture.from_json(config), own)
        model.info = {"data": config["data"], "training": config["training"], "run": config["run"]}
        arrays = _take(weights, LATENTS)
        if missing := sorted({*ARRAYS} - arrays.keys()):
            raise UserError(f"{folder / 'model.safetensors'} has no tensor {LATENTS}{missing[0]}. {REMEDY}")
        model.latents = Latents.from_stored(config["latents"], arrays, model.parts)
        if LEARNED_FROM in weights:
            model.learned_from = weights.pop(LEARNED_FROM).numpy().view("<u8")
        if "calibration" in config:
            centres, exposure = weights.pop(CENTRES), weights.pop(EXPOSURE, None)
            model.calibration = Calibration(centres=centres, exposure=exposure, **config["calibration"])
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
    if (folder / PRIOR_FILE).exists():
        prior = read_prior(folder / PRIOR_FILE)
        if prior.training.model == weights_mark(model):
            model.prior = prior
        else:
            caution(f"{folder / PRIOR_FILE} was learned for other weights, so the model is opened without it.")
    if (folder / "metrics.json").exists():
        model.metrics = read_json(folder / "metrics.json")
    return model


def weights_mark(model: Model) -> str:
    """What a prior knows its own model by."""
    return checksum({name: tensor.cpu() for name, tensor in model.state_dict().items()})[:16]


def _take(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Remove the tensors whose names start with `prefix`, and give them by the rest of their names."""
    return {name.removeprefix(prefix): tensors.pop(name) for name in list(tensors) if name.startswith(prefix)}
