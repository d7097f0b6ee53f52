"""The arguments that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from ...base.devices import Device, choose

if TYPE_CHECKING:
    from ...model.core import Model

ModelName = Annotated[
    str, tyro.conf.arg(metavar="MODEL", help="A model's folder, a Hub id such as USER/NAME, or bundled:NAME.")
]
Where = Annotated[Device, tyro.conf.arg(help="Where to compute. auto takes a GPU if there is one.")]
Files = Annotated[list[Path], tyro.conf.arg(metavar="FILE", help="Images, or folders or zips of them.")]
Amounts = Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME=AMOUNT")]
Split = Literal["train", "validation", "test", "all"]


def load_on(device: Device, name: str) -> "Model":
    from ...model.loading import load

    chosen = choose(device)
    return load(name).to(chosen)
