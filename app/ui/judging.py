"""Which of two models drew a picture better, and what keeps that from being a fair match."""

from collections.abc import Mapping, Sequence

import icp

from .roles import listed
from .widgets import state

UNEQUAL = 1.1  # a ratio of sizes that could explain a win
TRAINING = {"steps": "steps", "batch_size": "batch size", "preset": "preset", "backbone": "backbone"}
TIE = 0.01  # errors this close, as a share, are the same to any eye
MIG_TIE = 0.05  # seeds differ by more


def verdict(models: Sequence[icp.Model], found: Sequence[Mapping[str, float]]) -> str:
    """`found` has each model's `mse` and `ssim` on the picture. MIG and any unfairness get sentences too."""
    if len(models) < 2:
        return f"{models[0].title} has no rival here: none of the other structure learned from the same data."
    size, (one, other) = models[0].preprocessing.size, models
    numbers = f"{one.width:,} numbers each"
    if one.width != other.width:
        numbers = f"{one.width:,} numbers for {one.title} and {other.width:,} for {other.title}"
    winner, margin = _lead([each["mse"] for each in found])
    if winner is None:
        sentence = "both draw this picture equally well"
    else:
        sentence = f"{models[winner].title} draws this picture better, with {margin:.0%} less error"
        if found[winner]["ssim"] < found[1 - winner]["ssim"] - 0.005:
            sentence += " though a lower SSIM"
    sentence += _on_the_test_set(models, winner)
    return f"At {size}×{size} and {numbers}, {sentence}.{_mig(models)}{_unfairness(models)}"


def _lead(errors: Sequence[float]) -> tuple[int | None, float]:
    """Whose error is lower, if either, and by what share of the other's."""
    margin = 1 - min(errors) / max(*errors, 1e-12)
    return None if margin < TIE or not max(errors) else int(errors[1] < errors[0]), margin


def _on_the_test_set(models: Sequence[icp.Model], here: int | None) -> str:
    if not all(model.metrics for model in models):
        return ""
    winner, margin = _lead([model.metrics["mse"] for model in models])
    if winner == here:
        return ", as on the test set" + ("" if winner is None else f" ({margin:.0%})")
    return ", but on the test set " + (
        "they tie" if winner is None else f"{models[winner].title} has {margin:.0%} less"
    )


def _mig(models: Sequence[icp.Model]) -> str:
    if not all("mig" in model.metrics for model in models):
        return ""
    best, other = sorted(models, key=lambda model: -model.metrics["mig"])
    high, low = best.metrics["mig"], other.metrics["mig"]
    if high - low < MIG_TIE:
        return f" They separate the known factors about equally well, with a MIG of {high:.2f} and {low:.2f}."
    return f" {best.title} separates the known factors better, with a MIG of {high:.2f} against {low:.2f}."


def _unfairness(models: Sequence[icp.Model]) -> str:
    if not all(model.metrics for model in models):
        return " This is no fair match: " + ", and ".join(f"{each.title} is {state(each)}" for each in models) + "."
    causes = []
    for what, sizes in {
        "numbers": [model.width for model in models],
        "weights": [model.info["run"]["parameters"] for model in models],
    }.items():
        if max(sizes) >= UNEQUAL * min(sizes):
            causes.append(f"{models[sizes[1] > sizes[0]].title} has {max(sizes) / min(sizes) - 1:.0%} more {what}")
    for key, what in TRAINING.items():
        one, other = (model.info["training"].get(key) for model in models)
        if one != other:
            causes.append(f"they differ in {what} ({one} and {other})")
    return f" This is no even match: {listed(causes)}." if causes else ""
