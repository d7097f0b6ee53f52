"""The figures of metrics.json: their types, and the one table of how commands, cards, reports and the app show them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

Better = Literal["", "higher", "lower"]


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
    mig: NotRequired[float]  # on validation data that has factors
    collapse: NotRequired[dict[str, str]]  # by part, in words


class Information(TypedDict):
    factors: list[str]
    matrix: list[list[float]]


class Recall(TypedDict):
    """Of one class's `images`, so many were `found`."""

    found: int
    images: int


class Scores(TypedDict, total=False):
    """What `evaluate` gives, for the whole and under `parts` for each part. `FIGURES` explains the plain numbers."""

    data: str
    split: str
    images: int
    seen: int  # of those images, the ones that the model learned from, where it can tell
    cautions: list[str]
    accuracy: float
    balanced_accuracy: float
    commonest_class: float  # the accuracy of always naming it
    recall: dict[str, Recall]
    calibration_error: float
    familiar: float
    rescored: int  # after `add-outliers`, the model's own images that `familiar` is of
    outliers: int  # and the outliers that were scored
    outliers_familiar: float
    outliers_sure: float
    views_matched: float
    linear_probe: float
    knn: float
    probed: int  # the images on which the probes were scored
    confusion: list[list[int]]  # with the truth down and the answer across
    mse: float
    mean_picture_mse: float
    ssim: float
    kl: float
    mig: float
    mig_binned: float
    dci: float
    dci_completeness: float
    dci_informativeness: float
    sap: float
    modularity: float
    factor_vae_score: float
    beta_vae_score: float
    information: Information
    kept: float  # for the whole, the first part's
    dependence: float  # for the whole, the mean of the parts'
    effective_rank: float
    active_dimensions: int
    singular_values: list[float]
    gap: float
    plane: list[Check]
    parts: dict[str, "Scores"]


@dataclass(frozen=True)
class Figure:
    """`key` is its name in the scores, and `scale` says how to judge it. `brief` is a format for narrow places.

    `better` is set for the few that end a run on the user's own images. The rest are for research.
    """

    key: str
    heading: str
    form: str
    meaning: str
    brief: str | None = None
    scale: str = ""
    better: Better = ""

    def read(self, scores: Mapping[str, object]) -> float | None:
        value = scores.get(self.key)
        return value if isinstance(value, int | float) else None

    def show(self, scores: Mapping[str, object], brief: bool = False) -> str:
        """Empty if the scores do not have it."""
        value = self.read(scores)
        return "" if value is None else (self.brief if brief and self.brief else self.form).format(value)


def _share(key: str, heading: str, meaning: str, scale: str, better: Better = "") -> Figure:
    return Figure(key, heading, "{:.2%}", meaning, "{:.1%}", scale, better)


def _score(key: str, heading: str, meaning: str, scale: str, better: Better = "") -> Figure:
    return Figure(key, heading, "{:z.3f}", meaning, None, scale, better)


TOO_FEW = "These are too few images to trust"  # how that one of the `cautions` begins
BETWEEN_PARTS = ("dependence", "kept")  # these differ by direction, so tables give each part's and not the whole's

# fmt: off
FIGURES = {figure.key: figure for figure in (
    _share("accuracy", "accuracy", "Share of images given the right class.",
           "Compare it with always naming the commonest class.", "higher"),
    _share("commonest_class", "commonest class", "Accuracy of always naming the commonest class.",
           "An accuracy near this says little."),
    _share("balanced_accuracy", "mean recall", "Share of a class's images that it finds, averaged over the classes.",
           "A rare class counts as much as a common one. Guessing gets one in as many as there are classes.", "higher"),
    _share("calibration_error", "calibration error", "Gap between confidence and accuracy.",
           "0 is perfect, and under 2% is good.", "lower"),
    _share("familiar", "familiar", "Share of images that it takes for its own kind.", "It aims at 95%."),
    _share("outliers_familiar", "outliers familiar", "Share of pictures of other things that it takes for its own.",
           "0 is perfect, and near relatives of its classes are the hardest."),
    _share("outliers_sure", "outliers sure", "Share of those pictures that it also gives a class at 90% or more.",
           "0 is perfect."),
    _share("views_matched", "views matched", "Share of cropped, recoloured views whose code is nearest their image's.",
           "Each is looked for among up to 256 images.", "higher"),
    _share("linear_probe", "linear probe", "Accuracy of a fresh linear classifier on the codes.",
           "Guessing gets one in as many as there are classes.", "higher"),
    _share("knn", "k-NN", "Accuracy of a vote among the nearest training codes.", "Judge it as the probe's."),
    Figure("mse", "MSE", "{:.5f}", "Mean squared error of a pixel.", "{:.4f}",
           "0 is a perfect copy, and 0.01 is a tenth of the way from black to white.", "lower"),
    _score("ssim", "SSIM", "Structural similarity.", "1 is a perfect copy, and under 0.7 looks blurred.", "higher"),
    Figure("kl", "KL, nats", "{:.1f}", "The Kullback–Leibler divergence: the most that a bottleneck keeps of an image.",
           None, "0 is nothing, and each nat is 1.44 bits."),
    _score("mig", "MIG", "Mutual information gap.", "1 means one dimension for each factor, and 0 none.", "higher"),
    _score("mig_binned", "MIG, binned", "The same from binned means, so it covers parts without noise.",
           "It runs from 0 to 1 too, and reads lower."),
    _score("dci", "DCI", "Disentanglement.", "1 means that each dimension serves one factor, and 0 all of them."),
    _score("sap", "SAP", "Separated attribute predictability.",
           "1 means that each factor is a line through one dimension and no other, and 0 the opposite."),
    _score("modularity", "modularity", "How far each dimension tells of one factor only.",
           "It runs from 0 to 1, and even tangled codes often pass 0.7."),
    _score("factor_vae_score", "FactorVAE score", "How often the stillest dimension names a factor that is held fixed.",
           "1 is always, and guessing gets one in as many as there are factors."),
    _score("beta_vae_score", "β-VAE score", "The same, by a linear classifier of all dimensions.",
           "It is easier, and many codes reach 1."),
    _score("kept", "kept when mixed", "What is read back of a part that was drawn with another picture's rest.",
           "1 is all of its variance, and 0 none."),
    _score("dependence", "dependence", "How well the stronger of two fresh probes predicts a part from the rest.",
           "0 is independent, and 1 a copy."),
    Figure("effective_rank", "effective rank", "{:.1f}", "How many directions the codes really use.",
           None, "Near 1 is a collapse, and the width is the most."),
    Figure("active_dimensions", "active dimensions", "{:.0f}", "Dimensions that vary from image to image.",
           None, "The width is the most."),
    Figure("gap", "train–test gap", "{:z.5f}", "Error on test images, less error on training images.", "{:z.4f}",
           "0 means that nothing was learned by heart."),
)}
# fmt: on
