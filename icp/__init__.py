"""Train and see image representations with the Information Competing Process (Hu et al., NeurIPS 2019).

The names in `__all__` are the public interface. They load on first use, so that `icp --help` need not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import data, metrics
    from .analysis.evaluation import evaluate
    from .analysis.traversal import save_traversal, traverse
    from .base.errors import UserError
    from .base.images import read_image
    from .metrics.figures import FIGURES
    from .objective.objective import Objective
    from .objective.parts import Part
    from .objective.tasks import Classify, Reconstruct
    from .objective.terms import Term
    from .photos.photo import Photo
    from .publishing.onnx_files import export
    from .publishing.saved import Model, load
    from .training.api import train
    from .training.in_memory import teach
    from .training.outlier_exposure import add_outliers
    from .training.prior.adding import add_prior

__all__ = [
    "FIGURES",
    "Classify",
    "Model",
    "Objective",
    "Part",
    "Photo",
    "Reconstruct",
    "Term",
    "UserError",
    "add_outliers",
    "add_prior",
    "data",
    "evaluate",
    "export",
    "load",
    "metrics",
    "read_image",
    "save_traversal",
    "teach",
    "train",
    "traverse",
]

_HOMES = {
    "FIGURES": "metrics.figures",
    "Classify": "objective.tasks",
    "Model": "publishing.saved",
    "Objective": "objective.objective",
    "Part": "objective.parts",
    "Photo": "photos.photo",
    "Reconstruct": "objective.tasks",
    "Term": "objective.terms",
    "UserError": "base.errors",
    "add_outliers": "training.outlier_exposure",
    "add_prior": "training.prior.adding",
    "evaluate": "analysis.evaluation",
    "export": "publishing.onnx_files",
    "load": "publishing.saved",
    "read_image": "base.images",
    "save_traversal": "analysis.traversal",
    "teach": "training.in_memory",
    "train": "training.api",
    "traverse": "analysis.traversal",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in (*__all__, "images"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module 'icp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
