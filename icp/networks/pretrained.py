"""Backbones from the Hub, through timm. All parts share one, since it is large and already trained."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import httpx
from safetensors.torch import load_file
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..base.errors import UserError
from .layers import Normalise

PREFIX = "timm:"
FILES = CONFIG, WEIGHTS = "config.json", "model.safetensors"

Watch = Callable[[float], None]  # it is told the share of a file that has arrived


class Published(TypedDict, total=False):
    """What is read of a timm model's config.json."""

    architecture: str
    pretrained_cfg: dict[str, list[float]]


class Pretrained(nn.Module):
    """A timm architecture with a linear head. It downloads nothing until `load_trunk`."""

    def __init__(self, architecture: str, size: int, channels: int, features: int) -> None:
        super().__init__()
        self.normalise = Normalise(3)
        self.trunk = create(architecture)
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
        weights = load_file(download(repo_id, WEIGHTS))
        # The published classifier is left behind; every tensor of the trunk must be there.
        self.trunk.load_state_dict({key: weights[key] for key in self.trunk.state_dict() if key in weights})
        self.normalise = normaliser(repo_id)


def create(architecture: str, **options: Any) -> nn.Module:
    """A timm architecture without its classifier."""
    import timm  # it takes seconds, and few models need it

    # timm would read "hf-hub:…" as an address, and this name may come from a stranger's config.
    if architecture not in timm.list_models():
        raise UserError(f"timm has no architecture named {architecture!r}. Upgrade timm, or choose another.")
    return timm.create_model(architecture, num_classes=0, **options)


def network_name(repo_id: str) -> str:
    """The name under which a model's config records this Hub backbone's architecture."""
    return PREFIX + published(repo_id)["architecture"]


def published(repo_id: str) -> Published:
    config = json.loads(download(repo_id, CONFIG).read_bytes())
    if "architecture" not in config:
        raise UserError(f"{repo_id} is not a timm model. Use one such as timm/resnet18.a1_in1k.")
    return config


def normaliser(repo_id: str) -> Normalise:
    """With the statistics of the pictures that it learned from."""
    layer, known = Normalise(3), published(repo_id).get("pretrained_cfg", {})
    layer.mean.copy_(torch.tensor(known.get("mean", [0.5] * 3)).view(3, 1, 1))
    layer.std.copy_(torch.tensor(known.get("std", [0.25] * 3)).view(3, 1, 1))
    return layer


def cached(repo_id: str, name: str) -> Path | None:
    found = try_to_load_from_cache(repo_id, name)
    return Path(found) if isinstance(found, str) else None


def download(repo_id: str, name: str, watch: Watch | None = None) -> Path:
    """A cached copy is used without a look at the network."""

    class Bar(tqdm):
        def __init__(self, *arguments: Any, name: object = None, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": False, "delay": 1})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if watch and self.total:
                watch(self.n / self.total)

    try:
        return cached(repo_id, name) or Path(hf_hub_download(repo_id, name, tqdm_class=Bar))
    except (OSError, ValueError, RuntimeError, httpx.HTTPError) as error:
        raise UserError(f"Could not get {name} of {repo_id}. Check the name and the network. ({error})") from error
