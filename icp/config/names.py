"""A run's full name: its method, and how it was changed from the published one. Whatever names a model asks here."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..objective.methods import HU, METHODS, terms_of, title, weighs_kl
from .schema import TrainConfig

Record = Mapping[str, Any]  # the `training` of a config.json

VARIANTS = {
    "sequential": "y joins late, it gets no gradient from its own solver, and a solved regression that moves only y "
    "takes the place of the predictor game",
    "residual": "a first stage draws a sketch, and a second encodes only what that sketch left out",
}


class Change(NamedTuple):
    """`word` stands for it in a name, and `clause` says what it is."""

    word: str
    clause: str


def full_name(training: Record) -> str:
    """It is "ICP" if the run is as published, or such as "ICP (sequential)" and "β-VAE (annealed)".

    The brackets have the variant, or else the one change, or else "modified".
    """
    name = title(training["method"])
    words = [each.word for each in changes(training)]
    if not words:
        return name
    if len(words) == 1 or words[0] in VARIANTS:
        return f"{name} ({words[0]})"
    return f"{name} (modified)"


def described(training: Record) -> str:
    """A sentence on all that differs from the published method, or nothing."""
    method = METHODS.get(training["method"])
    clauses = "; ".join(each.clause for each in changes(training))
    if method and not method.source:
        own = f"{full_name(training)} is this library's own method, and not the paper's"
        return f"{own}: {clauses}." if clauses else f"{own}."
    if not clauses:
        return ""
    origin = f"the method of {method.source}" if method else f"the objective of {HU}"
    return f"{full_name(training)} differs from {origin}: {clauses}."


def changes(training: Record) -> list[Change]:
    """What a run changed in its method's objective. Networks, optimisers and the values of α, β and γ do not count."""
    run = TrainConfig.from_json(training)
    variant = [Change(run.variant, VARIANTS[run.variant])] if run.variant in VARIANTS else []
    return [*variant, *_bottleneck_changes(run), *_loss_changes(run)]


def _bottleneck_changes(run: TrainConfig) -> Iterator[Change]:
    terms = terms_of(run.method)
    constraints = {part.constraint for part in run.parts}
    # ICP's paper itself raises the solvers' weight late, so that is a change only in the other papers' methods.
    rival = run.method in METHODS and METHODS[run.method].source not in ("", HU)
    squeezed = len(set(run.squeeze)) > 1 and "capacity" not in terms and any(part.stochastic for part in run.parts)
    raised = rival and run.full_weight_step is not None and run.solver_weight != 1
    if squeezed or raised:
        yield Change("annealed", "the bottleneck's weight follows a schedule")
    if rival and weighs_kl(terms, constraints) and run.kl_weight != 1:
        yield Change("reweighted", f"the KL has a weight of {run.kl_weight:g}, where the published one is 1")
    if rival and "bottleneck-tc" in constraints and run.correlation != "mixture":
        yield Change("other estimator", "total correlation is estimated from moments, and not from the batch's mixture")
    if "bottleneck-tc" in constraints and run.information:
        yield Change("information term", "each dimension also pays for what it keeps")
    if "factorising" in terms and run.discriminator != "published":
        yield Change("small discriminator", "the discriminator has two hidden layers of 128, and not six of 1,000")


def _loss_changes(run: TrainConfig) -> Iterator[Change]:
    if run.infomax != "js" and any(part.constraint == "infomax" for part in run.parts):
        yield Change(run.infomax, f"infomax is estimated by {run.infomax}, and not by a discriminator")
    if run.perceptual:
        yield Change("perceptual", "a perceptual loss is added")
    if run.structure:
        yield Change("structural", "a loss on local structure is added")
    if run.draws and (run.noise or run.mask):
        yield Change("denoising", "the encoder sees corrupted pictures")
    if run.semi:
        yield Change(run.semi, f"unlabelled images add the {run.semi} loss")
    if run.terms:
        yield Change("own terms", "its trainer added terms of their own")
