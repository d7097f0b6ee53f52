"""Train the face aligner. Run: python -m benchmarks.aligner --celeba DATA --out aligner.safetensors

CelebA is aligned already, so a square that is moved at random comes with its own answer. CIFAR-10, with its cats and
dogs, and the edges of CelebA's frames show what is no face.
"""

from pathlib import Path

import torch
import tyro
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F

import icp
from icp.photos.aligner import UNIT, Aligner, look
from icp.photos.faces import FRAME, SQUARE

FACES, OTHERS, EDGES = 48, 16, 8  # in a batch
REACH = 0.3  # the largest shift, in half sides
TURN = complex(0.3, 0.5)  # the largest change of log size, and of tilt in radians


def main(celeba: Path, out: Path, cifar10: Path | None = None, steps: int = 5_000) -> None:
    torch.manual_seed(0)
    faces = icp.data.load("celeba", celeba, size=96, channels=1, crop=None)
    things = icp.data.load("cifar10", cifar10, channels=1)
    network = Aligner().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.1)
    for _ in range(steps):
        views, moves = _moved(_draw(faces, "train", FACES))
        far = torch.polar(0.9 + 0.3 * torch.rand(EDGES), 2 * torch.pi * torch.rand(EDGES))
        edges = look(_draw(faces, "train", EDGES), far * SQUARE, torch.full((EDGES,), 0.4 + 0j))
        others = look(_draw(things, "train", OTHERS), 0.1 * _spread(OTHERS), 0.85 * (0.2 * _spread(OTHERS)).exp())
        shift, turn, logit = network.judge(_vary(torch.cat([views, edges, others])))
        errors = torch.view_as_real(torch.stack([shift[:FACES], turn[:FACES]]) - moves)
        is_face = (torch.arange(len(logit)) < FACES).float()
        loss = errors.abs().mean() / UNIT + 0.3 * F.binary_cross_entropy_with_logits(logit, is_face)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    views, moves = _moved(_draw(faces, "validation", 2_000))
    shift, turn, _ = (each.detach() for each in network.eval().judge(views))
    print(f"Median error of one look, on validation faces: {(shift - moves[0]).abs().median() / 2:.1%} of the side,")
    print(f"{(turn - moves[1]).real.abs().median():.1%} of the size, {(turn - moves[1]).imag.abs().median():.3f} rad.")
    weights = network.state_dict().items()
    save_file({name: (each.half() if each.is_floating_point() else each).contiguous() for name, each in weights}, out)


def _draw(data: icp.data.Dataset, split: str, count: int) -> Tensor:
    rows = data.splits[split]
    images = data.batch(rows[torch.randint(len(rows), (count,)).numpy()]) / 255
    if data.name == "celeba":  # back to its own shape, as a square that is as tall as the frame
        margin = round(images.shape[-1] * (1 - FRAME[0] / FRAME[1]) / 2)
        images = F.interpolate(images, (images.shape[-1], images.shape[-1] - 2 * margin), mode="bilinear")
        images = F.pad(images, (margin, margin, 0, 0), mode="replicate")
    return torch.where(torch.rand(count, 1, 1, 1) < 0.5, images, images.flip(3))


def _spread(count: int) -> Tensor:
    return torch.view_as_complex(torch.rand(count, 2) * 2 - 1)


def _moved(images: Tensor) -> tuple[Tensor, Tensor]:
    """Views of N faces, many of them nearly right, and the 2×N moves that would put them right."""
    size, turn = torch.rand(len(images)) ** 0.7, _spread(len(images))
    shift, turn = (
        size * REACH * _spread(len(images)),
        size * torch.complex(TURN.real * turn.real, TURN.imag * turn.imag),
    )
    across = SQUARE * FRAME[0] / FRAME[1] / turn.exp()
    return look(images, -across * shift, across), torch.stack([shift, turn])


def _vary(views: Tensor) -> Tensor:
    return views.clamp(min=1e-3) ** (0.4 * torch.randn(len(views), 1, 1, 1)).exp() + 0.01 * torch.randn_like(views)


if __name__ == "__main__":
    tyro.cli(main)
