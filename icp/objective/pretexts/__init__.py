"""One module for each loss by which `embed` makes two views of an image agree, and their table."""

from .byol import BYOL
from .moco import MoCo
from .pretext import Pretext
from .simclr import SimCLR
from .simsiam import SimSiam
from .swav import SwAV
from .vicreg import VICReg

PRETEXTS: dict[str, type[Pretext]] = {
    "simclr": SimCLR,
    "moco": MoCo,
    "simsiam": SimSiam,
    "byol": BYOL,
    "swav": SwAV,
    "vicreg": VICReg,
}
