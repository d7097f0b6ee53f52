"""Backbones from the Hub, through timm. All parts share one, since it is large and already trained."""

import json
from pathlib import Path
from types import ModuleType
from typing import TypedDict

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from ..base.errors import UserError
from .layers import Normalise

PREFIX = "timm:"


class Published(TypedDict, total=False):
    """What is read of a timm model's config.json."""

    architecture: str
    pretrained_cfg: dict[str, list[float]]


class Pretrained(nn.Module):
    """A timm architecture with a linear head. It downloads nothing until `load_trunk`."""

    def __init__(self, architecture: str, size: int, channels: int, features: int) -> None:
        super().__init__()
        timm = _timm()
        # timm would read "hf-hub:…" as an address, and this name may come from a stranger's config.
        if architecture not in timm.list_models():
            raise UserError(f"timm has no architecture named {architecture!r}. Upgrade timm, or choose another.")
        self.normalise = Normalise(3)
        self.trunk = timm.create_model(architecture, num_classes=0)
        try:
            with torch.no_grad():
                width = self.trunk.eval()(torch.zeros(1, 3, size, size)).shape[1]
        except (AssertionError, RuntimeError) as error:
            raise UserError(f"{architecture} cannot take {size} px images ({error}). Change --image-size.") from error
        self.head = nn.Linear(width, features)
        self.train()

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.trunk(self.normalise(images)))

    def load_trunk(self, repo_id: str) -> None:
        weights = load_file(_download(repo_id, "model.safetensors"))
        # The published classifier is left behind; every tensor of the trunk must be there.
        self.trunk.load_state_dict({key: weights[key] for key in self.trunk.state_dict() if key in weights})
        published = _config(repo_id).get("pretrained_cfg", {})
        self.normalise.mean.copy_(torch.tensor(published.get("mean", [0.5] * 3)).view(3, 1, 1))
        self.normalise.std.copy_(torch.tensor(published.get("std", [0.25] * 3)).view(3, 1, 1))


def network_name(repo_id: str) -> str:
    """The name under which a model's config records this Hub backbone's architecture."""
    _timm()
    if "architecture" not in (config := _config(repo_id)):
        raise UserError(f"{repo_id} is not a timm model. Use one such as timm/resnet18.a1_in1k.")
    return PREFIX + config["architecture"]


def _timm() -> ModuleType:
    try:
        import timm
    except ImportError as error:
        raise UserError("A backbone from the Hub needs timm. Install it with `pip install timm`.") from error
    return timm


def _config(repo_id: str) -> Published:
    return json.loads(Path(_download(repo_id, "config.json")).read_bytes())


def _download(repo_id: str, name: str) -> str:
    try:
        return hf_hub_download(repo_id, name)
    except (OSError, ValueError) as error:
        raise UserError(f"Could not get {name} of {repo_id}. Check the name and the network. ({error})") from error
