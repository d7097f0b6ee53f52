"""Choosing where to compute. torch is imported only when the choice is made."""

from typing import TYPE_CHECKING, Literal, get_args

from .errors import UserError

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda", "mps"]


def choose(name: Device | None) -> "torch.device":
    """`auto`, or None, is a GPU if there is one that torch can use."""
    import torch

    if name not in (None, *get_args(Device)):
        raise UserError(f"There is no device {name!r}. Use one of {', '.join(get_args(Device))}.")
    usable = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name is None or name == "auto":
        return torch.device(next(kind for kind, found in usable.items() if found))
    if not usable[name]:
        raise UserError(f"torch finds no {name} device on this machine. Use --device auto or cpu.")
    return torch.device(name)
