"""Which settings a run has a use for, so that none that a user gives is dropped without a word."""

from collections.abc import Callable

from ..objective.methods import METHODS, terms_of, weighs_kl
from ..objective.tasks import TASKS
from .settings import Settings

Use = Callable[[Settings], object]


def _has_width(kind: str) -> Use:
    return lambda run: run.method in METHODS and any(kind in width for _, width, _ in METHODS[run.method].layout)


def _has_part(*constraints: str) -> Use:
    return lambda run: any(part.constraint in constraints for part in run.parts)


def _weighs_kl(run: Settings) -> bool:
    return weighs_kl(terms_of(run.method), [part.constraint for part in run.parts])


def _draws(run: Settings) -> bool:
    return TASKS[run.task].draws


# Settings, what they are for, and whether a run has that. Every run uses the others, or refuses them itself.
_USES: list[tuple[tuple[str, ...], str, Use]] = [
    (("z_width",), "a method with a part z", _has_width("z")),
    (("y_width",), "a method with a part y", _has_width("y")),
    (("alpha", "infomax"), "an infomax part", _has_part("infomax")),
    (("beta", "squeeze"), "a bottleneck", _has_part("bottleneck", "bottleneck-tc")),
    (("correlation", "information"), "a bottleneck-tc part", _has_part("bottleneck-tc")),
    (("kl_weight",), "a method whose β weighs something other than the KL", _weighs_kl),
    (("capacity",), "annealed-vae", lambda run: "capacity" in terms_of(run.method)),
    (("squeeze",), "a bottleneck without a capacity", lambda run: "capacity" not in terms_of(run.method)),
    (("discriminator",), "factor-vae", lambda run: "factorising" in terms_of(run.method)),
    (("gamma",), "competing parts", lambda run: run.competition),
    (("parting",), "two competing parts without a detail map", lambda run: run.variant == "sequential"),
    (("drops",), "the schedule `steps`", lambda run: run.schedule == "steps"),
    (("full_weight_from",), "a solver_weight other than 1", lambda run: run.solver_weight != 1),
    (("crop",), "--fit crop", lambda run: run.fit == "crop"),
    (("view_scale",), "--task embed", lambda run: run.pretext and not run.encoder),
    (("likelihood", "focus"), "--task reconstruct", _draws),
    (("perceptual_shared",), "--perceptual", lambda run: run.perceptual),
    (("smoothing", "labelled_share", "balance"), "--task classify", lambda run: run.labelled),
    (("colour",), "--freeze", lambda run: run.freeze),
    (("semi_weight",), "--semi", lambda run: run.semi),
    (("backbone",), "networks that are built anew", lambda run: not run.encoder or (_draws(run) and not run.decoder)),
    (("network_width", "network_depth"), "the gated networks", lambda run: "gated" in f"{run.backbone} {run.encoder}"),
    (
        ("detail_solo", "copying_from", "sketch_beta", "even_synergy", "align", "detailed_examples", "teaching"),
        "networks with a detail map",
        lambda run: run.detail and _draws(run),
    ),
]


def unused(name: str, run: Settings) -> str | None:
    """What the setting is for, if `run` has no such thing."""
    return next((purpose for names, purpose, use in _USES if name in names and not use(run)), None)
