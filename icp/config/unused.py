"""Which settings a run has a use for, so that none that a user gives is dropped without a word."""

from collections.abc import Callable, Sequence

from ..base.errors import UserError, caution
from ..objective.methods import METHODS, terms_of, weighs_kl
from .options import KEYS
from .presets.cifar import BACKBONE_WIDTHS
from .request import Request
from .schema import TrainConfig

Use = Callable[[TrainConfig], object]


def _has_width(kind: str) -> Use:
    return lambda run: not run.own_parts and any(kind in width for _, width, _ in METHODS[run.method].layout)


def _has_part(*constraints: str) -> Use:
    return lambda run: any(part.constraint in constraints for part in run.parts)


def _weighs_kl(run: TrainConfig) -> bool:
    return weighs_kl(terms_of(run.method), [part.constraint for part in run.parts])


def _has_original_form(run: TrainConfig) -> bool:
    has_critics = run.competition or _has_part("infomax")(run)
    return bool(has_critics) or run.backbone in ("paper64", "paper128", *BACKBONE_WIDTHS)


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
    (("original",), "a method with critics, or the paper's networks", _has_original_form),
    (("gamma",), "competing parts", lambda run: run.competition),
    (("parting",), "two competing parts without a detail map", lambda run: run.can_part),
    (("drops",), "the schedule `steps`", lambda run: run.schedule == "steps"),
    (("warm_up",), "the schedules `cosine` and `linear`", lambda run: run.schedule != "steps"),
    (("full_weight_from", "full_weight_after"), "a solver_weight other than 1", lambda run: run.solver_weight != 1),
    (("full_weight_after",), "a run without full_weight_from", lambda run: run.full_weight_from is None),
    (("crop",), "--fit crop", lambda run: run.fit == "crop"),
    (("view_scale",), "--task embed", lambda run: run.pretext and not run.encoder),
    (("likelihood", "focus"), "--task reconstruct", lambda run: run.draws),
    (("perceptual_shared",), "--perceptual", lambda run: run.perceptual),
    (("smoothing", "labelled_share", "balance"), "--task classify", lambda run: run.labelled),
    (("colour", "trunk_size"), "--freeze", lambda run: run.freeze),
    (("semi_weight",), "--semi", lambda run: run.semi),
    (("backbone",), "networks that are built anew", lambda run: not run.encoder or (run.draws and not run.decoder)),
    (("network_width", "network_depth"), "the gated networks", lambda run: "gated" in f"{run.backbone} {run.encoder}"),
    (
        ("detail_solo", "copying_from", "sketch_beta", "even_synergy", "align", "detailed_examples"),
        "networks with a detail map",
        lambda run: run.detail and run.draws,
    ),
]


def purpose_if_unused(name: str, run: TrainConfig) -> str | None:
    """What the setting is for, if `run` has no such thing."""
    for names, purpose, uses in _USES:
        if name in names and not uses(run):
            return purpose
    return None


def report_unused(request: Request, runs: Sequence[TrainConfig]) -> None:
    """Tell of a setting that none of the runs can use. Refuse one that would make a record untrue."""
    given = {name: (value,) for name, value in request.settings.items()} | dict(request.sweeps)
    methods = " and ".join(dict.fromkeys(run.method for run in runs))
    for name, values in given.items():
        purposes = [purpose_if_unused(name, run) for run in runs]
        if not all(purposes):
            continue
        shown = KEYS[name].shown
        if name in ("z_width", "y_width") and runs[0].own_parts:
            raise UserError(f"{shown} cannot change your own parts, which have their widths. Set those in `parts`.")
        if name == "backbone" and request.init_from:
            raise UserError(
                "A run of another task keeps the encoder of the model in --init-from. Leave out --backbone."
            )
        if len(values) > 1:
            raise UserError(f"{shown} is for {purposes[0]}, so its sweep would train the same {methods} each time.")
        if name in request.sweeps or values[0] != KEYS[name].default:
            caution(f"{shown} has no effect on {methods} here. It is for {purposes[0]}.")
