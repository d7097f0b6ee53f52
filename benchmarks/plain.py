"""The baseline: a plain ICP loop with the habits of the authors' released code.

It has the library's networks and starting weights, but computes in fp32 with the default memory layout, loads images
one at a time, runs the trunk once for each head, and makes a second forward pass for the critics. Its formulas are
written out again here, so the tests also use it as the reference for the tuned path's gradients.
"""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils import data as loading
from torchvision import transforms

from icp.config.schema import TrainConfig
from icp.data import Dataset
from icp.networks.convolutions import Downsample, FirstUpsample, LastUpsample, Upsample
from icp.training.learner import Learner


class Items(loading.Dataset):
    def __init__(self, data: Dataset, settings: TrainConfig) -> None:
        rows = data.splits["train"]
        self.pixels = data.batch(rows).permute(0, 2, 3, 1).numpy()
        self.labels = np.zeros(len(rows), int) if data.labels is None else data.labels[rows]
        size = settings.image_size
        crop = [transforms.RandomCrop(size, round(settings.shift * size))] if settings.shift else []
        mirror = [transforms.RandomHorizontalFlip()] if settings.mirror else []
        self.transform = transforms.Compose([transforms.ToPILImage(), *crop, *mirror, transforms.ToTensor()])

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.transform(self.pixels[index]), int(self.labels[index])


class Plain:
    def __init__(self, learner: Learner, device: torch.device) -> None:
        self.config, self.device = learner.config, device
        self.learner = copy.deepcopy(learner).to(device, memory_format=torch.contiguous_format).train()  # type: ignore[call-overload]
        for layer in self.learner.modules():
            if isinstance(layer, Downsample):
                layer.__class__ = nn.Conv2d  # type: ignore[assignment]
            elif isinstance(layer, FirstUpsample | Upsample | LastUpsample):
                layer.__class__ = nn.ConvTranspose2d  # type: ignore[assignment]
        self.encoder, self.objective = self.learner.encoder, self.learner.objective
        form = "-original" if self.config.original else ""
        (self.discriminator,) = self.objective.get_submodule(f"terms.infomax{form}.critics").children()
        self.predictors = list(self.objective.get_submodule(f"terms.independence{form}.predictors").children())
        self.critics = list(self.objective.terms.parameters())
        self.players = [*self.encoder.parameters(), *self.objective.solvers.parameters()]
        self.optimisers = [self._optimiser(self.critics), self._optimiser(self.players)]

    def _optimiser(self, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        if self.config.optimiser == "sgd":
            return torch.optim.SGD(parameters, self.config.lr, 0.9, weight_decay=self.config.weight_decay)
        return torch.optim.Adam(parameters, self.config.lr)

    def batches(self, data: Dataset) -> Iterator[list[Tensor]]:
        workers = 4 if self.device.type == "cuda" else 0  # on a CPU they would take cores from the networks
        items = Items(data, self.config)
        sampler = loading.RandomSampler(items, num_samples=10**9)
        return iter(loading.DataLoader(items, self.config.batch_size, sampler=sampler, num_workers=workers))

    def terms(
        self, images: Tensor, labels: Tensor, for_critics: bool, generator: torch.Generator | None = None
    ) -> dict[str, Tensor]:
        classify, width = self.config.labelled, self.config.parts[0].width
        first = self.encoder(images)
        second = first if classify else self.encoder(images)  # a classifier's parts have a backbone each already
        mean, log_variance, y = first[:, :width], first[:, width : 2 * width], second[:, 2 * width :]
        z = mean + (log_variance / 2).exp() * torch.randn(mean.shape, device=mean.device, generator=generator)
        if for_critics:
            z, y = z.detach(), y.detach()
        found = {
            "infomax/y": self._infomax(y, images),
            "independence/z": self._prediction_error(self.predictors[0], y, z),
            "independence/y": self._prediction_error(self.predictors[1], z, y),
        }
        if for_critics:
            return found
        found["bottleneck/z"] = 0.5 * (mean**2 + log_variance.exp() - log_variance - 1).sum(1).mean()
        inputs = {"synergy": torch.cat([z, y], 1), "solo/z": z, "solo/y": y}
        for (name, code), solver in zip(inputs.items(), self.objective.solvers, strict=True):
            if classify:
                found[name] = F.cross_entropy(solver(code), labels, label_smoothing=self.config.smoothing)
            else:
                loss = F.mse_loss if self.config.likelihood == "squared" else F.binary_cross_entropy_with_logits
                found[name] = loss(solver(code), images, reduction="sum") / len(images)
        return found

    def _infomax(self, y: Tensor, images: Tensor) -> Tensor:
        if not self.config.original:
            return self.discriminator(y, images)
        seen = F.adaptive_avg_pool2d(images, 8).flatten(1) * 4 - 2
        real, fake = (self.discriminator(torch.cat([code, seen], 1)) for code in (y, y.roll(1, 0)))
        return -(F.logsigmoid(real) + F.logsigmoid(-fake)).mean()

    def _prediction_error(self, predictor: nn.Module, source: Tensor, target: Tensor) -> Tensor:
        if self.config.original:
            target = target.detach()
        else:
            source, target = ((v - v.mean(0)) / (v.var(0, correction=0) + 1e-3).sqrt() for v in (source, target))
        errors = (predictor(source) - target).square().mean(0)
        return errors.mean() if self.config.labelled else errors.sum()

    def critics_loss(self, terms: dict[str, Tensor]) -> Tensor:
        alpha, gamma = (self.config.alpha, self.config.gamma) if self.config.original else (1.0, 1.0)
        return alpha * terms["infomax/y"] + gamma * (terms["independence/z"] + terms["independence/y"])

    def encoder_loss(self, terms: dict[str, Tensor]) -> Tensor:
        settings = self.config
        return (
            settings.solver_weight * (terms["synergy"] + terms["solo/z"] + terms["solo/y"])
            + settings.alpha * terms["infomax/y"]
            + settings.beta * terms["bottleneck/z"]
            - settings.gamma * (terms["independence/z"] + terms["independence/y"])
        )

    def step(self, batch: list[Tensor]) -> Tensor:
        """The paper's Algorithm 1: the critics, then the encoder and solvers. Gives the synergy term."""
        images, labels = (tensor.to(self.device) for tensor in batch)
        for optimiser, for_critics in zip(self.optimisers, (True, False), strict=True):
            terms = self.terms(images, labels, for_critics)
            optimiser.zero_grad()
            loss = self.critics_loss(terms) if for_critics else self.encoder_loss(terms)
            loss.backward()
            optimiser.step()
        return terms["synergy"].detach()
