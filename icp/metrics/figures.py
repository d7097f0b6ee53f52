"""The figures of metrics.json: their types, and the one table of how commands, cards, reports and the app show them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict


class Bounds(TypedDict):
    """Where a part stands in the information plane, in nats: `input` bounds I(x; part), and `target` I(part; t)."""

    input: float
    input_bound: Literal["upper", "lower"]
    target: float


class Check(TypedDict):
    """One point of a run's history. No part's `target` can pass `ceiling`."""

    step: int
    error: float
    parts: dict[str, Bounds]
    ceiling: NotRequired[float]


class Information(TypedDict):
    factors: list[str]
    matrix: list[list[float]]


class Scores(TypedDict, total=False):
    """What `evaluate` gives, for the whole and under `parts` for each part. docs/format.md defines every key."""

    data: str
    split: str
    images: int
    seen: int
    cautions: list[str]
    accuracy: float
    calibration_error: float
    familiar: float
    confusion: list[list[int]]
    mse: float
    ssim: float
    kl: float
    mig: float
    mig_binned: float
    dci: float
    dci_completeness: float
    dci_informativeness: float
    information: Information
    dependence: float
    effective_rank: float
    active_dimensions: int
    singular_values: list[float]
    gap: float
    plane: list[Check]
    parts: dict[str, "Scores"]


@dataclass(frozen=True)
class Figure:
    """`key` is its name in the scores. `brief` is a shorter format for narrow places, where it needs one."""

    key: str
    heading: str
    form: str
    meaning: str
    brief: str | None = None

    def read(self, scores: Mapping[str, object]) -> float | None:
        value = scores.get(self.key)
        return value if isinstance(value, int | float) else None

    def show(self, scores: Mapping[str, object], brief: bool = False) -> str:
        """Empty if the scores do not have it."""
        value = self.read(scores)
        return "" if value is None else (self.brief if brief and self.brief else self.form).format(value)


FIGURES = {
    figure.key: figure
    for figure in (
        Figure("accuracy", "accuracy", "{:.2%}", "Share of images given the right class.", "{:.1%}"),
        Figure("calibration_error", "calibration error", "{:.2%}", "Gap between confidence and accuracy.", "{:.1%}"),
        Figure("familiar", "familiar", "{:.2%}", "Share of images that it takes for its own kind.", "{:.1%}"),
        Figure("mse", "MSE", "{:.5f}", "Mean squared error of a pixel. Lower is better.", "{:.4f}"),
        Figure("ssim", "SSIM", "{:.3f}", "Structural similarity. 1 is a perfect copy."),
        Figure("kl", "KL, nats", "{:.1f}", "Upper bound on what the bottleneck keeps of an image."),
        Figure("mig", "MIG", "{:.3f}", "Mutual information gap. 1 means one dimension for each factor."),
        Figure("mig_binned", "MIG, binned", "{:.3f}", "The same from binned means, so it covers parts without noise."),
        Figure("dci", "DCI", "{:.3f}", "Disentanglement. 1 means that each dimension serves one factor."),
        Figure("dependence", "dependence", "{:z.3f}", "How well a fresh probe predicts a part from the rest, 0 to 1."),
        Figure("effective_rank", "effective rank", "{:.1f}", "How many directions the codes really use."),
        Figure("active_dimensions", "active dimensions", "{:.0f}", "Dimensions that vary from image to image."),
        Figure("gap", "train–test gap", "{:z.5f}", "Error on test images, less error on training images.", "{:z.4f}"),
    )
}
