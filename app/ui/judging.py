"""Which of two models drew a picture better, in one sentence."""

from collections.abc import Mapping, Sequence

import icp

from .widgets import state

TIE = 0.01  # errors this close, as a share, are the same to any eye


def verdict(models: Sequence[icp.Model], found: Sequence[Mapping[str, float]]) -> str:
    """`found` has each model's `mse` and `ssim` on the picture. A second sentence follows if the match is unfair."""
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
    return f"At {size}×{size} and {numbers}, {sentence}{_on_the_test_set(models, winner)}.{_unfairness(models)}"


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


def _unfairness(models: Sequence[icp.Model]) -> str:
    if all(model.metrics for model in models) and len({model.info["run"]["steps"] for model in models}) == 1:
        return ""
    return " This is no fair match: " + ", and ".join(f"{model.title} is {state(model)}" for model in models) + "."
