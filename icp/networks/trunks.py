"""Frozen trunks. A model names its trunk and holds none of its weights, which come from the Hub on first use."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.errors import UserError
from . import pretrained
from .histogram import BINS, histogram

LEAST_SIDE = 128  # smaller pictures are enlarged to this, since a trunk has learned from large ones
AT_ONCE = 2**18  # pixels
LEAST_DETAIL = 0.003  # the mean change to a pixel, below which a coarse copy is not worth a look
_OPENING = threading.Lock()


@dataclass(frozen=True)
class Trunk:
    """A timm model on the Hub, which sees pictures of `side` px and gives `width` numbers for each.

    `checksum` is the SHA-256 of its weights' file, which has `megabytes`. If `colour` is above 0, the last numbers
    are a histogram of the picture's colours, times that. With `coarse`, a picture of more than so many pixels a side
    gets the mean of two looks: one with its detail, and one without, which is like the pictures that the model knows.
    """

    repository: str
    side: int
    width: int
    checksum: str
    megabytes: int
    colour: float = 0.0
    coarse: int = 0

    def with_colour(self, weight: float) -> "Trunk":
        return replace(self, colour=weight, width=self.width + BINS * (bool(weight) - bool(self.colour)))

    @property
    def ready(self) -> bool:
        """Whether it can be used without a download."""
        return all(pretrained.cached(self.repository, name) for name in pretrained.FILES)

    @property
    def needs(self) -> str:
        return f"the pretrained trunk {self.repository} ({self.megabytes} MB) from the Hugging Face Hub"

    def fetch(self, watch: pretrained.Watch | None = None) -> None:
        """Download it if need be, and load it. `watch` is told the share that has arrived."""
        self._network(torch.device("cpu"), watch)

    @torch.no_grad()
    def features(self, images: Tensor) -> Tensor:
        """N×C×H×W in [0, 1] -> N×width. They are rounded to float16, as the cached ones are."""
        found = (self.look(chunk) for chunk in images.split(max(1, AT_ONCE // self.side**2)) if len(chunk))
        return torch.cat([images.new_empty(0, self.width), *found]).half().float()

    def look(self, images: Tensor) -> Tensor:
        """`features` in one piece, unrounded, and with gradients for the images."""
        if torch.compiler.is_exporting():  # loading must not be traced, and tracing sees only its own thread
            with ThreadPoolExecutor(1) as pool:
                network = pool.submit(self._network, images.device).result()
        else:
            network = self._network(images.device)
        shrinks = images.shape[-1] > self.side
        sized = F.interpolate(images, self.side, mode="bicubic", antialias=shrinks).clamp(0, 1)
        found = network(sized)
        if 0 < self.coarse < images.shape[-1]:
            blur = torch.tensor(_coarsening(self.coarse, self.side), device=images.device)
            copies = (blur @ sized @ blur.T).clamp(0, 1)
            detailed = (copies - sized).abs().mean((1, 2, 3))[:, None] > LEAST_DETAIL
            if torch.compiler.is_exporting() or detailed.any():
                found = torch.where(detailed, (found + network(copies)) / 2, found)
        return torch.cat([found, self.colour * histogram(images)], 1) if self.colour else found

    def _network(self, device: torch.device, watch: pretrained.Watch | None = None) -> nn.Module:
        try:
            pretrained.download(self.repository, pretrained.CONFIG)
            pretrained.download(self.repository, pretrained.WEIGHTS, watch)
        except UserError as error:
            raise UserError(
                f"This model needs {self.needs}. It could not be downloaded, and there is no cached copy. "
                "Connect once, and see that HF_HUB_OFFLINE is not set."
            ) from error
        with _OPENING:
            if _checksum(self.repository) != self.checksum:
                raise UserError(
                    f"The cached {self.repository} is not the one that this model was trained on. Remove it with "
                    "`hf cache rm` to download it again. If its owner has replaced the weights, train the model again."
                )
            return _open(self.repository, self.side, device)


def describe(repository: str, size: int) -> Trunk:
    """The trunk for pictures of `size` px."""
    side, weights = max(size, LEAST_SIDE), pretrained.download(repository, pretrained.WEIGHTS)
    try:
        with _OPENING, torch.no_grad():
            width = _open(repository, side, torch.device("cpu"))(torch.zeros(1, 3, side, side)).shape[1]
    except (AssertionError, RuntimeError, TypeError) as error:
        own = pretrained.published(repository).get("pretrained_cfg", {}).get("input_size", [224])[-1]
        raise UserError(f"{repository} cannot take {side} px images ({error}). Try --image-size {own}.") from error
    return Trunk(repository, side, width, _checksum(repository), round(weights.stat().st_size / 1e6))


@cache
def _coarsening(coarse: int, side: int) -> list[list[float]]:
    """side×side: from a line of pixels to the nearest line that is an enlargement of `coarse` ones."""

    def matrix() -> list[list[float]]:
        enlarging = F.interpolate(torch.eye(coarse)[None, None], (side, coarse), mode="bicubic")[0, 0]
        return (enlarging @ enlarging.pinverse()).tolist()

    with ThreadPoolExecutor(1) as pool:  # out of the sight of any tracing
        return pool.submit(matrix).result()


@cache
def _checksum(repository: str) -> str:
    with pretrained.download(repository, pretrained.WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _open(repository: str, side: int, device: torch.device) -> nn.Module:
    """The models of one process share it."""
    config, weights = pretrained.published(repository), load_file(pretrained.download(repository, pretrained.WEIGHTS))
    # A transformer is built for one side, and timm fits its position embeddings to that as it loads them.
    options = {"img_size": side} if config.get("pretrained_cfg", {}).get("fixed_input_size") else {}
    with torch.random.fork_rng(devices=[]):
        network = pretrained.create(
            config["architecture"], pretrained=True, pretrained_cfg_overlay={"state_dict": weights}, **options
        )
    if missing := network.state_dict().keys() - weights.keys():
        raise UserError(f"The weights of {repository} lack {min(missing)}. Choose another --backbone.")
    return nn.Sequential(pretrained.normaliser(repository), network).to(device).eval().requires_grad_(False)
