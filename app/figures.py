"""How the figures of metrics.json are named and written."""

from typing import Any

import icp

# Key -> heading, format, meaning.
FIGURES = {
    "accuracy": ("Accuracy", "{:.1%}", "Share of images given the right class."),
    "mse": ("MSE", "{:.4f}", "Mean squared error of a pixel. Lower is better."),
    "ssim": ("SSIM", "{:.3f}", "Structural similarity. 1 is a perfect copy."),
    "kl": ("KL", "{:.1f}", "Upper bound on what the bottleneck keeps of an image, in nats."),
    "mig": ("MIG", "{:.3f}", "Mutual information gap. 1 means one dimension for each factor."),
    "mig_binned": ("MIG, binned", "{:.3f}", "The same from binned means, so it also covers parts without noise."),
    "dci": ("DCI", "{:.3f}", "Disentanglement. 1 means that each dimension serves one factor."),
    "dependence": ("Dependence", "{:z.3f}", "How well a fresh probe predicts a part from the rest. 0 is independent."),
    "effective_rank": ("Effective rank", "{:.1f}", "How many directions the codes really use."),
    "active_dimensions": ("Active dimensions", "{:.0f}", "Dimensions that vary from image to image."),
    "gap": ("Train–test gap", "{:z.4f}", "Error on test images, less error on training images."),
}


def scores(model: icp.Model, part: str | None = None) -> dict[str, Any]:
    """The test figures of the whole or of one part. An unfinished run has none."""
    return model.metrics if part is None else model.metrics.get("parts", {}).get(part, {})


def figure(found: dict[str, Any], key: str) -> str:
    value = found.get(key)
    return FIGURES[key][1].format(value) if isinstance(value, int | float) else "–"


def lone_parts(model: icp.Model) -> list[str]:
    """The parts that are worth showing alone: none, if one part is the whole."""
    return [part.name for part in model.parts] if len(model.parts) > 1 else []
