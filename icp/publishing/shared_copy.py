"""The one place that decides what of a model leaves its owner's machine, for a push and for a Space alike.

No file is ever copied: all are written anew from a copy of the model. If it learned from a user's own data, that copy
keeps only what is listed here, so whatever a model comes to store in future stays at home until it is listed too.
"""

import copy
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ..base.errors import caution
from ..base.storage import read_tensors, write_tensors
from ..metrics.figures import TOO_FEW, Scores
from ..model.core import Model
from ..model.files import REMEDY, write_model
from ..model.latents import Latents
from ..model.records import Info
from ..prior.records import Attribute, TrainedPrior, Training
from . import provenance
from .saved import check_empty, write_results

EXAMPLES = 12

# The tensors of model.safetensors, beside the networks' weights.
TENSORS = (
    *(f"latents.{name}" for name in ("mean", "std", "low", "high", "effect", "visible", "strength")),
    *("latents.directions", "latents.examples", "calibration.centres", "calibration.exposure"),
)
# The records of config.json. Its other keys are the networks' shapes and the run's settings.
DATA_KEYS = ("name", "description", "terms")
RUN_KEYS = (
    *("command", "steps", "kept_step", "skipped", "validated", "seconds", "hardware", "parameters", "history"),
    *("origin", "resplit", "outliers", "shortcut", "labels"),
)
# metrics.json keeps all plain numbers, these keys, and these sentences of its cautions, which may also name files.
METRIC_KEYS = ("data", "split", "recall", "confusion", "singular_values", "plane")
CAUTIONS = (
    rf"{TOO_FEW} .*",
    r"\w+ shows \w+ collapse, .*",
    r"The classes are uneven.*",
    r"About \d+% of these images have a near copy in the training split",
)
OTHER_CAUTION = "The run gave a caution on these figures, which is left out here since it may name files."


def save_for_sharing(model: Model, folder: str | os.PathLike[str]) -> list[str]:
    """Write what may be published of a model to a new or empty folder, as `icp push` and `icp-deploy` do.

    It returns what those files still reveal of the user's own data, a phrase for each thing, or an empty list for a
    model of public data. `model` is not changed.
    """
    folder = Path(folder)
    check_empty(folder)
    shared = copy.copy(model)
    shared.prior = _shareable_prior(model)
    if provenance.has_own_data(model):
        _remove_labels(shared, offered=model.attributes)
    shared.info = copy.deepcopy(model.info)
    shared.info["run"]["command"] = provenance.without_paths(model.info["run"]["command"])
    if not provenance.may_have_own_pictures(model):
        write_model(shared, folder)
        write_results(shared, folder)
        return []
    _remove_pictures(shared)
    write_model(shared, folder)
    _keep_listed_tensors(shared, folder / "model.safetensors")
    write_results(shared, folder, sampled=True)
    return _revealed(shared)


def _shareable_prior(model: Model) -> TrainedPrior | None:
    prior = model.prior
    if prior is None:
        return None
    if prior.private or prior.memorisation is None:
        caution("The model's prior is left out, since its samples may be copies of training pictures.")
        return None
    if provenance.has_own_data(model) and prior.memorisation.repeated is None:
        caution(
            "The model's prior is left out, since its check for copies did not allow for near copies in the data. "
            "`icp add-prior` learns and checks a new one."
        )
        return None
    return prior


def _remove_labels(model: Model, offered: list[str]) -> None:
    """Only classes and offered attributes keep their names."""
    dimensions = [each if each.name in offered else replace(each, name=None, sign=1) for each in model.dimensions]
    directions = [each for each in model.directions if each.name in offered]
    model.latents = Latents(dimensions, directions)
    model.metrics = _listed_metrics(model.metrics, offered)
    if model.prior:
        model.prior = _without_hidden_names(model.prior)


def _without_hidden_names(prior: TrainedPrior) -> TrainedPrior:
    """An attribute that is not offered keeps its place, since edits hold it fixed."""
    attributes = [
        Attribute(f"unnamed {number}", fault="it is only held fixed") if each.fault else each
        for number, each in enumerate(prior.attributes)
    ]
    old = prior.training
    command = old.command.partition(" --without")[0]
    training = Training(old.model, old.data, old.steps, old.seed, old.seconds, old.hardware, command)
    if prior.retoucher and not prior.shareable_retoucher:
        caution("The prior's retoucher is left out, since with so many near copies its patterns may show one picture.")
    return TrainedPrior(prior.network, attributes, training, prior.memorisation, prior.shareable_retoucher)


def _listed_metrics(scores: Scores, offered: list[str]) -> Scores:
    listed = {key: value for key, value in scores.items() if isinstance(value, int | float) or key in METRIC_KEYS}
    kept = cast(Scores, listed)
    if "parts" in scores:
        kept["parts"] = {name: _listed_metrics(part, offered) for name, part in scores["parts"].items()}
    if "cautions" in scores:
        kept["cautions"] = list(dict.fromkeys(map(_listed_caution, scores["cautions"])))
    if "information" in scores:
        factors = enumerate(scores["information"]["factors"], 1)
        names = [name if name in offered else f"factor {number}" for number, name in factors]
        kept["information"] = {"factors": names, "matrix": scores["information"]["matrix"]}
    return kept


def _listed_caution(sentence: str) -> str:
    listed = re.match("|".join(CAUTIONS), sentence)
    return listed[0].removesuffix(".") + "." if listed else OTHER_CAUTION


def _remove_pictures(model: Model) -> None:
    """The examples become samples, and so do the card's pictures, which are drawn from them. The hashes go."""
    examples = model.sample(EXAMPLES, seed=0).tolist() if model.draws else []
    model.latents = Latents(model.dimensions, model.directions, examples)
    data = _only(model.info["data"], DATA_KEYS)
    # The app pairs models by their fingerprints, so this one is made of words that are published anyway.
    words = repr((data["description"], model.labels)).encode(errors="backslashreplace")
    data["fingerprint"] = f"withheld-{hashlib.sha256(words).hexdigest()[:7]}"
    run = _only(model.info["run"], RUN_KEYS)
    model.info = cast(Info, {"data": data, "training": model.info["training"], "run": run})


def _only(record: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key in keys}


def _keep_listed_tensors(model: Model, path: Path) -> None:
    tensors, header = read_tensors(path, REMEDY)
    write_tensors(path, _only(tensors, (*model.state_dict(), *TENSORS)), _only(header, ("calibration",)))


def _revealed(model: Model) -> list[str]:
    found = [f"the weights, figures and training command of a model of {model.info['data']['description']}"]
    if model.draws:
        found.append("pictures that it draws, which resemble yours, and closely so if yours are few or repeated")
    if model.prior:
        found.append("its prior, which draws new pictures of that kind and passed the check for copies")
    if model.prior and model.prior.retoucher:
        found.append("its retoucher, which holds averages of many of your pictures")
    if model.labels:
        found.append(f"the names of its classes: {_quoted(model.labels)}")
    if model.attributes:
        found.append(f"the names of the attributes that it edits, and what they look like: {_quoted(model.attributes)}")
    if model.calibration:
        count = len(model.calibration.centres)
        found.append(f"{count:,} averages of the features of alike pictures, by which it tells what is familiar")
    if bases := provenance.base_models(model):
        found.append(f"the Hub models that it builds on: {_quoted(bases)}")
    return found


def _quoted(names: list[str]) -> str:
    return ", ".join(map(repr, names))
