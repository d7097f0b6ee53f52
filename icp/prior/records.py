"""A trained prior with all that is known of it, and its file."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from ..base.errors import UserError
from ..base.remembering import Remembered
from ..base.storage import read_tensors, write_tensors
from .prior import Layout, Prior
from .retoucher import Retoucher

REMEDY = "Copy or download the model again."
FEW_COPIES = 0.05  # of the training pictures
RETOUCHER = "retoucher."


@dataclass(frozen=True)
class Trial:
    """One way of an edit, as it went on `pictures` that were held out.

    `seen` is the share of them in which the wanted state was then seen, and `declined` the share that were left as they
    were. `disturbed` is the share of their other labels that turned over. `guidance` is the flow's mean, or 0.
    """

    guidance: float
    pictures: int
    seen: float
    disturbed: float
    declined: float = 0.0


@dataclass(frozen=True)
class Attribute:
    """`auc` says how well the prior's classifier tells it. `fault` is why it is not offered, if it is not."""

    name: str
    fault: str | None
    auc: float | None = None
    adding: Trial | None = None
    removing: Trial | None = None


@dataclass(frozen=True)
class Memorisation:
    """The median distance to the nearest training picture, from samples and from pictures that are held out of them.

    `close` is the share of the samples that single out one training picture more than 95% of those pictures do.
    `repeated` is the share of the training pictures that have a near copy, or None if the check did not look for them.
    """

    samples: float
    held_out: float
    close: float
    repeated: float | None = None

    @property
    def copies(self) -> bool:
        return self.close > 0.25


@dataclass(frozen=True)
class Training:
    """`model` marks the weights whose codes it learned. `command` is empty if it was its run's last stage."""

    model: str
    data: str
    steps: int
    seed: int
    seconds: float
    hardware: str
    command: str = ""


@dataclass(eq=False)
class TrainedPrior:
    """`attributes` are in the order of the network's labels. `memorisation` is None if pictures were too few.

    `judge` names the network that saw the attributes' trials, if that had no part in the edits.
    """

    network: Prior
    attributes: list[Attribute]
    training: Training
    memorisation: Memorisation | None = None
    retoucher: Retoucher | None = None
    judge: str | None = None
    changes: Remembered = field(default_factory=lambda: Remembered(256))  # the latest edits of single codes, for a drag

    @property
    def offered(self) -> list[str]:
        return [each.name for each in self.attributes if not each.fault]

    @property
    def private(self) -> bool:
        """Whether it may give its training pictures away."""
        return self.memorisation is None or self.memorisation.copies

    @property
    def shareable_retoucher(self) -> Retoucher | None:
        """Its patterns are means of many pictures, which could all be copies of one if the data has many such."""
        repeated = self.memorisation.repeated if self.memorisation else None
        return self.retoucher if repeated is not None and repeated <= FEW_COPIES else None


def write_prior(prior: TrainedPrior, path: Path) -> None:
    """Its weights were rounded to float16 before they were measured, so nothing is lost here."""
    weights = prior.network.state_dict() | {name: each.half() for name, each in prior.network.named_parameters()}
    record: dict[str, object] = {
        "layout": asdict(prior.network.layout),
        "attributes": list(map(asdict, prior.attributes)),
        "training": asdict(prior.training),
        "memorisation": prior.memorisation and asdict(prior.memorisation),
        "judge": prior.judge,
    }
    if prior.retoucher:
        tensors, record["retoucher"] = prior.retoucher.stored()
        weights |= {RETOUCHER + name: each for name, each in tensors.items()}
    write_tensors(path, weights, record)


def read_prior(path: Path) -> TrainedPrior:
    weights, record = read_tensors(path, REMEDY)
    try:
        with torch.random.fork_rng(devices=[]):
            network = Prior(Layout(**record["layout"])).eval()
        own = {name.removeprefix(RETOUCHER): weights.pop(name) for name in list(weights) if name.startswith(RETOUCHER)}
        retoucher = Retoucher.restored(own, record["retoucher"]) if own else None
        network.load_state_dict(weights)
        attributes = [
            Attribute(**each | {way: each[way] and Trial(**each[way]) for way in ("adding", "removing")})
            for each in record["attributes"]
        ]
        memorisation = record["memorisation"] and Memorisation(**record["memorisation"])
        training = Training(**record["training"])
        return TrainedPrior(network, attributes, training, memorisation, retoucher, record.get("judge"))
    except (KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"{path} is not the prior of an ICP model ({type(error).__name__}). {REMEDY}") from error
