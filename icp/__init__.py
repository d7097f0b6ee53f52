"""Train and see image representations with the Information Competing Process (Hu et al., NeurIPS 2019).

The names in `__all__` are the public interface. They load on first use, so that `icp --help` need not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import data, metrics
    from .errors import UserError
    from .evaluation import evaluate
    from .images import read_image
    from .model import Model, load
    from .objective.objective import Objective
    from .objective.parts import Part
    from .objective.tasks import Classify, Reconstruct
    from .training.launch import train
    from .traversal import save_traversal, traverse

__all__ = [
    "Classify",
    "Model",
    "Objective",
    "Part",
    "Reconstruct",
    "UserError",
    "data",
    "evaluate",
    "load",
    "metrics",
    "read_image",
    "save_traversal",
    "train",
    "traverse",
]

_HOMES = {
    "Classify": "objective.tasks",
    "Model": "model",
    "Objective": "objective.objective",
    "Part": "objective.parts",
    "Reconstruct": "objective.tasks",
    "UserError": "errors",
    "evaluate": "evaluation",
    "load": "model",
    "read_image": "images",
    "save_traversal": "traversal",
    "train": "training.launch",
    "traverse": "traversal",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module 'icp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
