"""A run's full name: its method, and how it was changed from the published one. Whatever names a model asks here."""

from typing import NamedTuple

from ..compat.settings import implied
from ..objective.methods import HU, METHODS, terms_of, title, weighs_kl
from ..variants.registry import VARIANTS, choose
from ..variants.variant import Values
from .groups import SETTINGS


class Change(NamedTuple):
    """`word` stands for it in a name, and `clause` says what it is."""

    word: str
    clause: str


def full_name(training: Values) -> str:
    """Of a run's saved settings: "ICP" if it is as published, or such as "ICP (sequential)" and "β-VAE (annealed)".

    The name has the variant, or else the one change, or else "modified".
    """
    run = _complete(training)
    words = [each.word for each in _variant(run) or changes(run)]
    return title(run["method"]) + (f" ({words[0] if len(words) == 1 else 'modified'})" if words else "")


def described(training: Values) -> str:
    """A sentence on all that differs from the published method, or nothing."""
    run = _complete(training)
    method, clauses = METHODS.get(run["method"]), "; ".join(each.clause for each in changes(run))
    if method and not method.source:
        return f"{full_name(run)} is this library's own method, and not the paper's{': ' * bool(clauses)}{clauses}."
    origin = f"the method of {method.source}" if method else f"the objective of {HU}"
    return f"{full_name(run)} differs from {origin}: {clauses}." if clauses else ""


def changes(training: Values) -> list[Change]:
    """What a run changed in its method's objective. Networks, optimisers and the values of α, β and γ do not count."""
    run = _complete(training)
    method, terms = METHODS.get(run["method"]), terms_of(run["method"])
    constraints = {part["constraint"] for part in run["parts"]}
    rival = bool(method and method.source not in ("", HU))  # ICP's paper itself raises the solvers' weight late
    squeezed = len({*run["squeeze"]}) > 1 and "capacity" not in terms and constraints & {"bottleneck", "bottleneck-tc"}
    raised = rival and run["full_weight_from"] is not None and run["solver_weight"] != 1
    correlated, draws = rival and "bottleneck-tc" in constraints, run["task"] == "reconstruct"
    found = [
        (squeezed or raised, "annealed", "the bottleneck's weight follows a schedule"),
        (
            rival and weighs_kl(terms, constraints) and run["kl_weight"] != 1,
            "reweighted",
            f"the KL has a weight of {run['kl_weight']:g}, where the published one is 1",
        ),
        (
            correlated and run["correlation"] != "mixture",
            "other estimator",
            "total correlation is estimated from moments, and not from the batch's mixture",
        ),
        (
            "bottleneck-tc" in constraints and run["information"],
            "information term",
            "each dimension also pays for what it keeps",
        ),
        (
            "factorising" in terms and run["discriminator"] != "published",
            "small discriminator",
            "the discriminator has two hidden layers of 128, and not six of 1,000",
        ),
        (
            "infomax" in constraints and run["infomax"] != "js",
            run["infomax"],
            f"infomax is estimated by {run['infomax']}, and not by a discriminator",
        ),
        (run["perceptual"], "perceptual", "a perceptual loss is added"),
        (run["structure"], "structural", "a loss on local structure is added"),
        (draws and (run["noise"] or run["mask"]), "denoising", "the encoder sees corrupted pictures"),
        (run["semi"], run["semi"], f"unlabelled images add the {run['semi']} loss"),
        (run.get("terms"), "own terms", "its trainer added terms of their own"),
    ]
    return _variant(run) + [Change(word, clause) for applies, word, clause in found if applies]


def _variant(run: Values) -> list[Change]:
    name = choose(run)
    return [Change(name, VARIANTS[name].departure)] if VARIANTS[name].departure else []


def _complete(training: Values) -> Values:
    """An earlier release saved fewer settings."""
    return {name: each.default for name, each in SETTINGS.items()} | implied(training) | dict(training)
