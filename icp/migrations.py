"""Bringing the files of earlier formats up to date, in memory, as they are read. All other code knows one format.

Each table maps a format to the step that makes the next one of it. A step takes a file's record and tensors, and gives
new ones. A format that a table does not list needed no change there.
"""

import base64
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .base.errors import UserError
from .base.storage import FORMAT_VERSION, check_version

Record = dict[str, Any]
Tensors = dict[str, Tensor]
Step = Callable[[Record, Tensors], tuple[Record, Tensors]]


def migrate_model(record: Record, tensors: Tensors, path: Path) -> tuple[Record, Tensors]:
    """`record` is config.json over the header of model.safetensors."""
    return _migrate({2: _model_2_to_3, 3: _run_record_3_to_4}, record, tensors, path)


def migrate_config(record: Any, path: Path) -> Record:
    """A config.json that is read without its weights."""
    return migrate_model(record, {}, path)[0]


def migrate_state(record: Record, tensors: Tensors, path: Path) -> tuple[Record, Tensors]:
    """A run's resumable state. If a step had to drop something, the record's `lost` says what."""
    return _migrate({1: _state_1_to_2, 3: _state_3_to_4}, record, tensors, path)


def migrate_prior_state(record: Record, tensors: Tensors, path: Path) -> tuple[Record, Tensors]:
    return _migrate({3: _prior_state_3_to_4}, record, tensors, path)


def _migrate(steps: Mapping[int, Step], record: Record, tensors: Tensors, path: Path) -> tuple[Record, Tensors]:
    check_version(record, path)
    try:
        for version in range(record["format_version"], FORMAT_VERSION):
            if version in steps:
                record, tensors = steps[version](record, tensors)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({type(error).__name__}: {error}). Copy or download it again.") from error
    return record | {"format_version": FORMAT_VERSION}, tensors


def _renamed(tensors: Tensors, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Tensors:
    return {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}


# From format 1


def _state_1_to_2(record: Record, tensors: Tensors) -> tuple[Record, Tensors]:
    """The critics moved from the objective into their terms."""
    tensors = _renamed(tensors, r"/objective\.critics\.", "/objective.terms.infomax.critics.")
    tensors = _renamed(tensors, r"/objective\.predictors\.", "/objective.terms.independence.predictors.")
    return record, tensors


# From format 2


def _model_2_to_3(record: Record, tensors: Tensors) -> tuple[Record, Tensors]:
    """Arrays moved from the records into tensors, the variant got a name, and the CPU a record."""
    old = record["latents"]
    dimensions = old["dimensions"]
    arrays = {
        name: [each[name] for each in dimensions] for name in ("mean", "std", "low", "high", "effect", "strength")
    }
    arrays["directions"] = [each["vector"] for each in old["directions"]]
    arrays["examples"] = old["examples"]
    moved = {f"latents.{name}": torch.tensor(values, dtype=torch.float64) for name, values in arrays.items()}
    moved["latents.visible"] = torch.tensor([each["visible"] for each in dimensions])
    if "learned_from" in record:
        moved["data.learned_from"] = torch.tensor(np.frombuffer(base64.b64decode(record["learned_from"]), "<i8"))
    latents = {
        "names": {str(each["index"]): each["name"] for each in dimensions if each["name"]},
        "reversed": [each["index"] for each in dimensions if each.get("sign", 1) < 0],
        "directions": [{key: each[key] for key in each if key != "vector"} for each in old["directions"]],
    }
    run = dict(record["run"])
    if cpu := re.fullmatch(r"([^;]+), (\d+) threads?, (\w+)", run["hardware"]):
        run["cpu"] = {"processor": cpu[1], "threads": int(cpu[2]), "fp32": cpu[3] == "fp32"}
    return record | {"latents": latents, "variant": _variant(record["training"]), "run": run}, tensors | moved


def _variant(training: Record) -> str:
    if training.get("detail"):
        return "residual"
    paired = training["competition"] and len(training["parts"]) == 2
    if training.get("parting") and paired and training["method"] != "icp-standard":
        return "sequential"
    return "standard"


# From format 3

# For the methods whose one part is as wide as z and y together.
MERGED = ("vib-x2", "dim-x2", "beta-vae", "beta-tcvae", "factor-vae", "dip-vae-i", "dip-vae-ii", "annealed-vae")


def _run_record_3_to_4(record: Record, tensors: Tensors) -> tuple[Record, Tensors]:
    """The settings became one config, and the data has one reader, which may split it in another way."""
    old = record["training"]
    training = _implied(old) | old | _widths(old)
    for name in ("teaching", "competition", "detail"):
        training.pop(name, None)
    data = {name: value for name, value in record["data"].items() if name != "reading"}
    return record | {"training": training, "data": data | {"comparable": False}}, tensors


def _implied(training: Record) -> Record:
    """What a run did before these settings existed, where today's default would change its course."""
    found: Record = {}
    if any(part["constraint"] == "bottleneck-tc" for part in training["parts"]):
        found["correlation"] = "mixture"
    if training["task"] == "reconstruct":
        found["prior_steps"] = 0
    if training.get("labelled_fraction", 1) < 1:
        found["labelled_share"] = 0.0
    return found


def _widths(training: Record) -> Record:
    """Only the parts were saved. Where one part has both widths, they are known only if it ends in a detail map."""
    parts = training["parts"]
    if training["method"] not in MERGED:
        return {f"{part['name']}_width": part["width"] for part in parts if part["name"] in ("z", "y")}
    both = parts[0]["width"]
    if detail := training.get("detail"):
        return {"z_width": both - detail, "y_width": detail}
    y_width = max(1, both // 16) if training["task"] == "reconstruct" else both // 2
    return {"z_width": both - y_width, "y_width": y_width, "unrecorded": ["z_width", "y_width"]}


def _state_3_to_4(record: Record, tensors: Tensors) -> tuple[Record, Tensors]:
    """A run's extra terms were saved by their position, and now are by name. The drawn edits are gone."""
    directions = tensors.get("learner/objective.solvers.0.taught")
    drawn = directions is not None and len(directions) > 0
    names = _extra_terms(record["training"], drawn)
    tensors = _renamed(tensors, r"(?<=/objective\.terms\.)\d+(?=\.)", lambda number: names[int(number[0])])
    if drawn:
        tensors = {name: each for name, each in tensors.items() if ".terms.drawn." not in name}
        for name in [name for name in tensors if name.endswith("solvers.0.taught")]:
            dropped = tensors.pop(name)
            if name.startswith(("learner/", "kept/")):
                tensors[name] = dropped[:0]
        record = record | {"lost": "the drawn edits"}
    progress = {name: value for name, value in record["progress"].items() if name != "kept"}  # it was always empty
    return _run_record_3_to_4(record | {"progress": progress}, tensors)


def _extra_terms(training: Record, drawn: bool) -> list[str]:
    residual = _variant(training) == "residual" and training["task"] == "reconstruct"
    present = {
        "perceptual": training.get("perceptual"),
        "drawn": drawn,
        "sequential": _variant(training) == "sequential",
        "copying": residual and training["competition"],
        "sketch": residual and training.get("sketch_beta") and len(training["parts"]) == 1,
        "even-synergy": residual and training.get("even_synergy"),
        "pretext": training.get("pretext"),
        "semi": training.get("semi"),
        "structure": training.get("structure"),
    }
    own = [str(number) for number in range(len(training.get("terms", ())))]
    return [name for name, there in present.items() if there] + own


def _prior_state_3_to_4(record: Record, tensors: Tensors) -> tuple[Record, Tensors]:
    """The prior's state took the layout of a run's, in which the network is a part of a learner."""
    tensors = _renamed(tensors, r"^(?!kept/)([^/]+)/", r"\1/prior.")
    return record, _renamed(tensors, r"^prior/", "learner/")
