"""Which of two models drew a picture better, and what keeps that from being a fair match."""

from collections.abc import Mapping, Sequence

import icp

from .roles import listed
from .widgets import state

UNEQUAL = 1.1  # a ratio of sizes that could explain a win
TRAINING = {"steps": "steps", "batch_size": "batch size", "preset": "preset", "backbone": "backbone"}
TIE = 0.05  # errors this close, as a share, look the same, and another seed could reverse them
MIG_TIE = 0.05  # seeds differ by more


def verdict(models: Sequence[icp.Model], found: Sequence[Mapping[str, float]]) -> tuple[str, str]:
    """One sentence on this picture, and the remarks that qualify it. `found` has each model's `mse` and `ssim`."""
    if len(models) < 2:
        return f"{models[0].title} has no rival here.", "No model of the other structure learned from the same data."
    winner, margin = _lead([each["mse"] for each in found])
    remarks = [_on_the_test_set(models, winner), _mig(models), _unfairness(models)]
    if winner is None:
        sentence = "Both draw this picture about equally well."
    else:
        sentence = f"{models[winner].title} draws this picture with {margin:.0%} less error."
        if found[winner]["ssim"] < found[1 - winner]["ssim"] - 0.005:
            remarks.insert(0, "Its SSIM is lower, though.")
    return sentence, " ".join(remark for remark in remarks if remark)


def _lead(errors: Sequence[float]) -> tuple[int | None, float]:
    """Whose error is lower, if either, and by what share of the other's."""
    margin = 1 - min(errors) / max(*errors, 1e-12)
    return None if margin < TIE or not max(errors) else int(errors[1] < errors[0]), margin


def _on_the_test_set(models: Sequence[icp.Model], here: int | None) -> str:
    if not all(model.metrics for model in models):
        return ""
    winner, margin = _lead([model.metrics["mse"] for model in models])
    if winner is None:
        return "On the test set they are about equal."
    if winner == here:
        return "The test set agrees."
    return f"On the test set, {models[winner].title} has {margin:.0%} less error."


def _mig(models: Sequence[icp.Model]) -> str:
    if not all("mig" in model.metrics for model in models):
        return ""
    best, other = sorted(models, key=lambda model: -model.metrics["mig"])
    if best.metrics["mig"] - other.metrics["mig"] < MIG_TIE:
        return "By MIG, they separate the known factors about equally well."
    return f"By MIG, {best.title} separates the known factors better."


def _unfairness(models: Sequence[icp.Model]) -> str:
    if not all(model.metrics for model in models):
        return "This is no fair match: " + ", and ".join(f"{each.title} is {state(each)}" for each in models) + "."
    causes = []
    for what, sizes in {
        "numbers": [model.width for model in models],
        "weights": [model.info["run"]["parameters"] for model in models],
    }.items():
        if max(sizes) >= UNEQUAL * min(sizes):
            causes.append(f"{models[sizes[1] > sizes[0]].title} has more {what}")
    for key, what in TRAINING.items():
        one, other = (model.info["training"].get(key) for model in models)
        if one != other:
            causes.append(f"they differ in {what} ({one} and {other})")
    return f"This is no even match: {listed(causes)}." if causes else ""
