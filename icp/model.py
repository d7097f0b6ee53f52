"""A trained model: encode, decode, classify, save, load."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from . import hub, inputs
from .architecture import Architecture
from .errors import UserError
from .files import write_bytes, write_json
from .inputs import Images
from .latents import Dimension, Direction, Latents
from .objective.methods import title
from .objective.objective import build_solvers, split
from .objective.parts import JOINT
from .storage import FORMAT_VERSION, check_version, read_json, read_tensors, write_tensors


class Model(nn.Module):
    """An encoder and its solvers. Get one from `icp.load` or `icp.train`.

    Images are paths, PIL images, or N×C×H×W arrays (uint8, or floats in [0, 1]). Codes are N×D, parts in order.
    The work is done on the model's device, in batches and without gradients, and results come back on the CPU.
    `info` has the `data`, `training` and `run` records of config.json, and `metrics` has metrics.json.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.task, self.parts, self.labels = architecture.task, architecture.parts, list(architecture.labels)
        self.preprocessing = architecture.preprocessing
        self.width = sum(part.width for part in self.parts)
        self.info: dict[str, Any] = {}
        self.metrics: dict[str, Any] = {}
        self.latents = Latents()
        self._task = architecture.build_task()
        self.encoder = architecture.build_encoder()
        self.solvers = build_solvers(self.parts, self._task, architecture.competition)
        self.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @property
    def title(self) -> str:
        """The method's name for people, such as β-VAE."""
        return title(self.info["training"]["method"])

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dimensions(self) -> list[Dimension]:
        return self.latents.dimensions

    @property
    def directions(self) -> list[Direction]:
        return self.latents.directions

    @property
    def examples(self) -> Tensor:
        """The codes of a few held-out images."""
        return torch.tensor(self.latents.examples).view(-1, self.width)

    def span(self, part: str) -> slice:
        """Where a part lies in the codes."""
        start = 0
        for candidate in self.parts:
            if candidate.name == part:
                return slice(start, start + candidate.width)
            start += candidate.width
        raise UserError(f"This model has no part {part!r}. It has {', '.join(p.name for p in self.parts)}.")

    def prepare(self, images: Images) -> Tensor:
        """What the model really sees: N×C×H×W in [0, 1]."""
        size, channels = self.preprocessing.size, self.preprocessing.channels
        chunks = [batch.cpu() for batch in inputs.batches(images, self.preprocessing)]
        return torch.cat([torch.empty(0, channels, size, size), *chunks])

    @torch.no_grad()
    def posterior(self, images: Images) -> tuple[Tensor, Tensor]:
        """N×D means and standard deviations. A deterministic part's standard deviations are 0."""
        features = [torch.empty(0, sum(part.features for part in self.parts))]
        for batch in inputs.batches(images, self.preprocessing):
            features.append(self.encoder(batch.to(self.device, memory_format=torch.channels_last)).cpu())
        posteriors = split(torch.cat(features), self.parts)
        stds = [torch.zeros_like(mean) if spread is None else (spread / 2).exp() for mean, spread in posteriors]
        return torch.cat([mean for mean, _ in posteriors], 1), torch.cat(stds, 1)

    def encode(self, images: Images) -> Tensor:
        """N×D means."""
        return self.posterior(images)[0]

    def decode(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        """N×C×H×W in [0, 1]. With `part`, from that part alone; the codes may then be just that part's."""
        if self.task != "reconstruct":
            raise UserError("This model is a classifier and has no decoder. Use classify, or load another model.")
        return self._task.answer(self.solve(codes, part)).contiguous()

    def classify(self, images: Images, part: str | None = None) -> Tensor:
        """N×classes probabilities, in the order of `labels`. With `part`, from that part alone."""
        if self.task != "classify":
            raise UserError(
                "This model reconstructs and knows no classes. Train one with `icp train folder --classify`."
            )
        return self._task.answer(self.solve(self.encode(images), part))

    @torch.no_grad()
    def solve(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        """A solver's raw output. A part with no solver of its own uses the joint one, the rest held at their means."""
        span = slice(0, self.width) if part in (None, JOINT) else self.span(str(part))
        given = torch.atleast_2d(torch.as_tensor(codes, dtype=torch.float32))
        if given.ndim != 2 or given.shape[1] not in (self.width, span.stop - span.start):
            raise UserError(f"Codes must be N×{self.width}, not {tuple(given.shape)}.")
        rows = given[:, span] if given.shape[1] == self.width else given
        solver = self.solvers[0]
        if rows.shape[1] < self.width and self.architecture.competition:
            solver = self.solvers[1 + [p.name for p in self.parts].index(str(part))]
        elif rows.shape[1] < self.width:
            means = torch.tensor([dimension.mean for dimension in self.dimensions], device=rows.device)
            rows = means.repeat(len(rows), 1).slice_scatter(rows, 1, span.start, span.stop)
        chunks = rows.split(inputs.batch_size(self.preprocessing))
        return torch.cat([solver(chunk.to(self.device)).cpu() for chunk in chunks])

    def sample(self, count: int = 1, seed: int | None = None) -> Tensor:
        """Random codes, with each dimension's mean and spread on the training data."""
        mean, std = np.array([(dimension.mean, dimension.std) for dimension in self.dimensions]).T
        return torch.tensor(np.random.default_rng(seed).normal(mean, std, (count, self.width)), dtype=torch.float32)

    @property
    def slider_part(self) -> str | None:
        """The part whose own decoder shows the sliders best, or None for the joint one.

        Where a few known factors make the image, every part holds them all. Moving one part alone then gives the joint
        decoder codes that it never saw, so the part that MIG describes is shown.
        """
        scored = (name for name, scores in self.metrics.get("parts", {}).items() if "mig" in scores)
        return next(scored, None) if self.architecture.competition else None

    def plots(self) -> dict[str, Image.Image]:
        """Those that apply of `traversal`, `information`, `plane`, `spectrum`, `weights` and `confusion`."""
        from .plots import model_plots

        return model_plots(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model, its figures and its card to a folder that is new or empty."""
        folder = Path(folder)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} already exists and is not empty. Choose another folder.")
        write_model(self, folder)
        write_results(self, folder)


def write_model(model: Model, folder: Path) -> None:
    """What `load` needs. Weights go out as float16 when that loses nothing."""
    weights = model.state_dict()
    halves = {name: tensor.half() for name, tensor in weights.items() if tensor.is_floating_point()}
    if all(torch.equal(half.float(), weights[name]) for name, half in halves.items()):
        weights |= halves
    write_tensors(folder / "model.safetensors", weights)
    config = {"format_version": FORMAT_VERSION, **asdict(model.architecture), **model.info}
    write_json(folder / "config.json", config | {"latents": asdict(model.latents)})


def write_results(model: Model, folder: Path) -> None:
    """metrics.json goes last, because it marks a run as complete."""
    from .card import card
    from .plots import png

    plots = model.plots()
    for name, picture in plots.items():
        write_bytes(folder / f"{name}.png", png(picture))
    write_bytes(folder / "README.md", card(model, list(plots)).encode())
    if model.metrics:
        write_json(folder / "metrics.json", model.metrics)


def load(name: str | os.PathLike[str]) -> Model:
    """Open the model in a folder, or on the Hub as USER/NAME. Weights load strictly, and nothing is unpickled."""
    folder = hub.locate(name)
    config = read_json(folder / "config.json")
    check_version(config, folder / "config.json")
    remedy = "Copy or download the model again."
    weights, _ = read_tensors(folder / "model.safetensors", remedy)
    try:
        with torch.random.fork_rng(devices=[]):
            model = Model(Architecture.from_json(config))
        model.info = {key: dict(config[key]) for key in ("data", "training", "run")}
        model.latents = Latents.from_json(config["latents"])
        if len(model.dimensions) != model.width:
            raise TypeError(f"it describes {len(model.dimensions)} dimensions of {model.width}")
    except (KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"{folder / 'config.json'} is damaged ({type(error).__name__}: {error}). {remedy}") from error
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        detail = str(error).splitlines()[1].strip()[:200]
        raise UserError(f"The weights in {folder} do not fit its config.json ({detail}). {remedy}") from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise UserError(f"Some weights in {folder} are not finite. {remedy}")
    if (folder / "metrics.json").exists():
        model.metrics = read_json(folder / "metrics.json")
    return model
