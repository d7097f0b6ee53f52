"""A user's own encoder and decoder. A model's files hold only their weights, so they are given again to load it."""

import copy
import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..base.errors import UserError
from ..base.images import Preprocessing

OWN = "own"
Network = nn.Module | Callable[[int], nn.Module]


class Contiguous(nn.Module):
    """The library's images lie channels-last, on which a network's `view` would fail."""

    def forward(self, images: Tensor) -> Tensor:
        return images.contiguous()


@dataclass(frozen=True)
class Own:
    """Each is a function from a width to a network, or a module, which is copied and gets a linear layer if it must."""

    encoder: Network | None = None
    decoder: Network | None = None

    def __post_init__(self) -> None:
        for name, network in self.given.items():
            if not callable(network):
                raise UserError(f"The {name} must be a torch module, or a function from a width to one: {network!r}.")

    def __bool__(self) -> bool:
        return bool(self.given)

    @property
    def given(self) -> dict[str, Network]:
        return {name: network for name, network in vars(self).items() if network is not None}

    def lacks(self, encoder: str, decoder: str) -> list[str]:
        """Which networks these marks call the user's own, and are not given."""
        marks = {"encoder": encoder, "decoder": decoder}
        return [name for name, mark in marks.items() if mark.startswith(OWN) and name not in self.given]

    def marks(self, draws: bool) -> dict[str, str]:
        """For each network, a setting that follows its layers, so that a run resumes only with the same ones."""
        if not draws and self.decoder is not None:
            raise UserError("A classifier has no decoder, nor has a model that embeds. Leave it out.")
        with torch.random.fork_rng(devices=[]):
            return {name: _mark(_built(network, 16)) for name, network in self.given.items()}

    def new_encoder(self, features: int, view: Preprocessing) -> nn.Module:
        """N×C×H×W -> N×features."""
        assert self.encoder is not None
        network = _built(self.encoder, features)
        width = _tried(network, torch.zeros(2, view.channels, view.size, view.size), "encoder")[0].numel()
        head = [] if width == features else [nn.Linear(width, features)]
        return nn.Sequential(Contiguous(), network, nn.Flatten(), *head)

    def new_decoder(self, width: int, whole: int, view: Preprocessing) -> nn.Module:
        """N×width -> N×C×H×W. A module takes the `whole` code, so a part's own solver first widens that part."""
        assert self.decoder is not None
        network = _built(self.decoder, width)
        if isinstance(self.decoder, nn.Module) and width != whole:
            network = nn.Sequential(nn.Linear(width, whole), network)
        shape, wanted = (
            _tried(network, torch.zeros(2, width), "decoder").shape,
            (2, view.channels, view.size, view.size),
        )
        if shape != wanted:
            raise UserError(f"The decoder gave {tuple(shape)} for two codes, but the images are {wanted}.")
        return network


def _built(network: Network, width: int) -> nn.Module:
    built = copy.deepcopy(network) if isinstance(network, nn.Module) else network(width)
    if not isinstance(built, nn.Module):
        raise UserError(f"A network's function must give a torch module, not {type(built).__name__}.")
    return built.cpu()


@torch.no_grad()
def _tried(network: nn.Module, inputs: Tensor, role: str) -> Tensor:
    try:
        output = network.eval()(inputs)
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"Your {role} cannot take {tuple(inputs.shape)}: {error}. Check image_size, channels and the parts' widths."
        ) from error
    if not isinstance(output, Tensor) or output.shape[:1] != inputs.shape[:1]:
        raise UserError(f"Your {role} must give one tensor, with a row for each input.")
    return output


def _mark(network: nn.Module) -> str:
    layers = [type(each).__name__ for each in network.modules()]
    shapes = [tuple(each.shape) for each in network.state_dict().values() if not nn.parameter.is_lazy(each)]
    return f"{OWN}:{layers[0]}-{hashlib.sha256(repr((layers, shapes)).encode()).hexdigest()[:8]}"
