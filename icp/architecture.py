"""All that is needed to rebuild a model's networks, as plain data."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from torch import nn

from .errors import UserError
from .images import Preprocessing
from .networks import pretrained
from .networks.autoencoders import AUTOENCODERS
from .networks.backbones import BACKBONES
from .networks.layers import Branches, Normalise
from .objective.parts import Part, check_parts
from .objective.tasks import Classify, Reconstruct, Task


@dataclass(frozen=True)
class Architecture:
    """`labels` are a classifier's classes. `likelihood` is a decoder's loss."""

    task: Literal["reconstruct", "classify"]
    network: str
    parts: tuple[Part, ...]
    competition: bool
    preprocessing: Preprocessing
    labels: tuple[str, ...] = ()
    likelihood: Literal["squared", "bernoulli"] = "squared"

    def __post_init__(self) -> None:
        check_parts(self.parts)
        known = {"reconstruct": list(AUTOENCODERS), "classify": list(BACKBONES)}[self.task]
        if self.network not in known and not (self.task == "classify" and self.network.startswith(pretrained.PREFIX)):
            raise UserError(f"There is no network {self.network!r} to {self.task} with. Use {', '.join(known)}.")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Architecture":
        typed: dict[str, Any] = {
            "parts": tuple(Part(**part) for part in fields["parts"]),
            "preprocessing": Preprocessing(**fields["preprocessing"]),
            "labels": tuple(map(str, fields["labels"])),
        }
        return cls(**{name: fields[name] for name in ("task", "network", "competition", "likelihood")} | typed)

    def build_encoder(self) -> nn.Module:
        size, channels = self.preprocessing.size, self.preprocessing.channels
        features = sum(part.features for part in self.parts)
        if self.task == "reconstruct":
            return AUTOENCODERS[self.network](size, channels).encoder(features)
        if self.network.startswith(pretrained.PREFIX):
            return pretrained.Pretrained(self.network.removeprefix(pretrained.PREFIX), size, channels, features)
        towers = Branches(BACKBONES[self.network].tower(channels, p.features, p.stochastic) for p in self.parts)
        return nn.Sequential(Normalise(channels), towers)

    def build_task(self, smoothing: float = 0.0) -> Task:
        if self.task == "classify":
            return Classify(len(self.labels), smoothing)
        networks = AUTOENCODERS[self.network](self.preprocessing.size, self.preprocessing.channels)
        return Reconstruct(networks.decoder, self.likelihood, partial(networks.decoder, solo=True))
