"""Train the sharpener. Run: python -m benchmarks.sharpener --portraits FOLDER --out sharpener.safetensors

The package's own learned from the 204 frontal photos of the Face Research Lab London Set (DeBruine and Jones, 2017,
CC BY 4.0). Each is shrunk and blurred until it is as soft as a drawing, and a discriminator judges the way back.
"""

import copy
from pathlib import Path

import torch
import tyro
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.transforms.functional import pil_to_tensor

import icp
from icp.base.appearance import blur
from icp.photos.frames import Frame
from icp.photos.sharpener import FACTOR, Sharpener, enlarged, to_units
from icp.prior.reader import SIDE
from icp.prior.usual import usual_colours
from icp.training.machine import has_bf16
from icp.training.optim import Muon

BATCH, CROP, RIM = 8, 28, 3  # crops, the cells along each, and those at its edge that do not count
VIEWS = ((1.0, 0.0), (0.93, 0.06), (1.07, -0.06))  # the size and tilt of each photo's squares
PLACES = ((101, 64, 5, 8), (101, 64, 5, 8), (64, 64, 6, 20), (70, 64, 44, 30))  # a crop's row and column, and leeway
HELD_OUT = 20  # one photo in so many
RATE, DISCRIMINATOR_RATE, AVERAGING = 3e-3, 5e-4, 0.99
ALONE, FOOLING = 0.3, 0.006  # the share of the steps without the discriminator, and its weight after them


def main(portraits: Path, out: Path, steps: int = 9_000) -> None:
    torch.manual_seed(0)
    generator = torch.Generator().manual_seed(0)
    model = icp.load("bundled:celeba")
    squares = torch.stack([_squares(icp.Photo(each, model)) for each in sorted(portraits.glob("*.jpg"))])
    held_out = torch.arange(len(squares)) % HELD_OUT == 0
    training = squares[~held_out].flatten(0, 1)

    network = Sharpener()
    average = copy.deepcopy(network).requires_grad_(False)
    discriminator = _discriminator()
    bf16 = has_bf16(torch.device("cpu"))
    rate = torch.zeros(())
    optimiser = Muon([{"params": list(network.parameters()), "lr": rate}], 0.02, bf16, False)
    judging = torch.optim.Adam(discriminator.parameters(), DISCRIMINATOR_RATE, (0.5, 0.99), fused=True)
    for step in range(steps):
        rate.fill_(RATE * min((step + 1) / 50, 1 - step / steps))
        small, real = _batch(training, generator)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            fake = _inner(network.detail(small, generator))
            loss = F.l1_loss(fake, real)
            if step > ALONE * steps:
                of_real, of_fake = (discriminator(8 * each).float() for each in (real, fake))
                judging.zero_grad()
                errors = F.softplus(-of_real).mean() + F.softplus(of_fake).mean()
                errors.backward(inputs=list(discriminator.parameters()), retain_graph=True)
                loss = loss + FOOLING * F.softplus(-of_fake).mean()
        optimiser.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        optimiser.step()
        judging.step()
        for kept, own in zip(average.parameters(), network.parameters(), strict=True):
            kept.lerp_(own.detach(), 1 - AVERAGING)
        if (step + 1) % 500 == 0 or step + 1 == steps:
            save_file({name: each.half().contiguous() for name, each in average.state_dict().items()}, out)
            print(f"Step {step + 1:,}: {_report(average, squares[held_out, 0])}", flush=True)


def _squares(photo: icp.Photo) -> Tensor:
    """3×3×512×512 uint8: views of the photo's face."""
    own = photo.view(0).frame
    frames = (Frame(own.centre, own.across * size * complex(1, tilt)) for size, tilt in VIEWS)
    return torch.stack([pil_to_tensor(each.cut(photo.picture, FACTOR * SIDE)) for each in frames])


def _batch(squares: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Soft crops, and the detail that each lacks. Most show a mouth or an eye."""
    crops, colours = [], []
    for number, row in enumerate(torch.randint(len(squares), (BATCH,), generator=generator)):
        place = torch.tensor(PLACES[number % len(PLACES)])
        middle = place[:2] + place[2:] * (2 * torch.rand(2, generator=generator) - 1)
        top, left = (FACTOR * (middle - CROP / 2).clamp(0, SIDE - CROP)).long().tolist()
        crop = squares[row, :, top : top + FACTOR * CROP, left : left + FACTOR * CROP] / 255
        crops.append(crop.flip(2) if torch.rand((), generator=generator) < 0.5 else crop)
        colours.append(usual_colours(squares[row, None, :, ::FACTOR, ::FACTOR] / 255))
    contrast = (0.1 + 0.2 * torch.randn(BATCH, 1, 1, 1, generator=generator)).exp()
    cast = 0.05 * torch.randn(BATCH, 3, 1, 1, generator=generator)
    sharp = contrast * to_units(torch.stack(crops), torch.cat(colours)) + cast

    small = F.avg_pool2d(sharp, FACTOR)
    softness, noise = torch.rand(2, BATCH, 1, 1, 1, generator=generator)
    small = small.lerp(blur(small), 0.2 + 0.8 * softness)
    small = small + 0.025 * noise * blur(torch.randn(small.shape, generator=generator))
    small = small + 0.015 * noise * torch.randn(small[:, :1].shape, generator=generator)
    return small, _inner(sharp - enlarged(small))


def _inner(maps: Tensor) -> Tensor:
    rim = FACTOR * RIM
    return maps[..., rim:-rim, rim:-rim]


def _discriminator() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in ((3, 32), (32, 48), (48, 64)):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(64, 1, 3)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


@torch.no_grad()
def _report(network: Sharpener, squares: Tensor) -> str:
    generator = torch.Generator().manual_seed(0)
    small, real = (torch.cat(each) for each in zip(*(_batch(squares, generator) for _ in range(4)), strict=True))
    fake = _inner(network.detail(small, generator))
    error = (fake - real).abs().mean() / real.abs().mean()
    return f"on held-out photos, {error:.0%} of bicubic's error, and {fake.std() / real.std():.0%} of the detail"


if __name__ == "__main__":
    tyro.cli(main)
