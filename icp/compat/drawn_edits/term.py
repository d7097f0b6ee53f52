"""The term that teaches the sliders: the edit of a code along a direction should be that attribute's retouching."""

from typing import cast

import torch
from torch import Tensor, nn

from ...data import Dataset
from ...networks.perception import Perception
from ...objective.architecture import Architecture
from ...objective.codes import Batch, Codes
from ...objective.terms.context import RunContext
from ...objective.terms.perceptual import PER_VALUE, WINDOW, distance
from ...objective.terms.term import Losses, Scheduled, Term
from ...variants.residual.networks import ResidualEncoder, mean_only
from .faces import GIVEN, FacePool, teachable
from .settings import DrawnEditSettings

STARTS = 0.4  # as a share of the steps
STEADY_STEPS = 4_000
LEAST, FULL, MOST = 0.5, 1.3, 2.0  # slider positions: those taught run from least to most, and full shows all of it


def attributes(settings: DrawnEditSettings, architecture: Architecture, steps: int, data: Dataset) -> tuple[str, ...]:
    """Those that a run learns. They upset a sketch that has no solver of its own, and only a long run recovers."""
    can_learn = architecture.network == "sharp" and architecture.detail
    steady = architecture.competition or steps >= STEADY_STEPS
    return teachable(data) if settings.teaching and can_learn and steady else ()


def for_run(settings: DrawnEditSettings, run: RunContext) -> list[Term]:
    if not (names := run.architecture.edits):
        return []
    assert isinstance(run.encoder, ResidualEncoder) and run.data is not None
    perception = Perception() if run.settings.perceptual else None
    return [DrawnEdits(run.encoder, run.data, names, settings.teaching, round(STARTS * run.steps), perception)]


class DrawnEdits(Term):
    """It begins at step `start`, once the pictures look like faces. It reads no batch: it has faces of its own."""

    def __init__(
        self,
        encoder: ResidualEncoder,
        data: Dataset,
        names: tuple[str, ...],
        weight: float,
        start: int,
        perception: Perception | None,
    ) -> None:
        super().__init__()
        self.borrowed, self.perception = (encoder,), perception
        self.pools = nn.ModuleList(FacePool(data, name) for name in names)
        self.start, self.begun = start, False
        self.weight = Scheduled(lambda step: weight * (step >= start))

    def before_step(self, step: int) -> None:
        self.begun = step >= self.start
        self.weight.move_to(step)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        decoder = self.borrowed[0].decoder
        if not self.begun and not batch.images.is_cuda:  # a captured graph must hold the work from the first step
            return {"teaching": decoder.directions.sum() * 0}
        start, sketches, amounts, wanted = self._examples(batch.generator)
        change = (amounts[..., None] * decoder.directions[:, None]).flatten(0, 1)
        drawn = decoder.edit(sketches, start + nn.functional.pad(change, (0, start.shape[1] - decoder.width)))
        loss = (drawn.float() - wanted).square().sum() / len(wanted)
        if self.perception:
            with torch.no_grad():
                target = self.perception(self._windows(wanted))
            loss = loss + PER_VALUE * wanted[0].numel() * distance(self.perception(self._windows(drawn)), target)
        return {"teaching": (loss, self.weight.value)}

    @property
    def _pools(self) -> list[FacePool]:
        return [cast(FacePool, each) for each in self.pools]

    @torch.no_grad()
    def _examples(self, generator: torch.Generator | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For E faces and K attributes: K·E codes and sketches, K×E slider positions, and K·E pictures to draw."""
        picked = [each.pick(generator) for each in self._pools]
        photos = torch.cat([each.photos for each in picked]).contiguous(memory_format=torch.channels_last)
        _, start, sketches, pictures = self.borrowed[0].stages(photos, mean_only)
        faces = pictures.float().contiguous().clamp(0, 1).unflatten(0, (len(picked), -1))
        with torch.autocast(faces.device.type, enabled=False):
            groups = zip(self._pools, picked, faces, strict=True)
            retouched = torch.stack([each.retouch(own, who, generator) for each, who, own in groups])
        amounts = torch.empty(faces.shape[:2], device=faces.device).uniform_(LEAST, MOST, generator=generator)
        wanted = faces.lerp(retouched, (amounts / FULL).clamp(max=1)[..., None, None, None]).flatten(0, 1)
        amounts[:, GIVEN:] *= -1
        return start, sketches, amounts, wanted.contiguous(memory_format=torch.channels_last)

    def _windows(self, pictures: Tensor) -> Tensor:
        """Of each retouching's pictures, the part that it changes."""
        size, cuts = pictures.shape[-1], []
        for each, own in zip(self._pools, pictures.chunk(len(self.pools)), strict=True):
            top = min(max(0, round(each.retouching.region.down * size) - WINDOW // 2), size - WINDOW)
            cuts.append(own[..., top : top + WINDOW, (size - WINDOW) // 2 : (size + WINDOW) // 2])
        return torch.cat(cuts)
