"""The painter's discriminator. It reads a frozen ResNet-18's features (Sauer et al., 2021), and so learns quickly."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..networks import pretrained

REPOSITORY = "timm/resnet18.a1_in1k"


class Features(nn.Module):
    """N×3×H×W in [0, 1] -> the pixels, and the maps of the ResNet's first three stages."""

    def __init__(self) -> None:
        super().__init__()
        network = pretrained.create("resnet18").eval()
        network.load_state_dict(load_file(pretrained.download(REPOSITORY, pretrained.WEIGHTS)), strict=False)
        for module in list(network.modules()):
            for convolution, norm in (("conv1", "bn1"), ("conv2", "bn2")):
                if hasattr(module, convolution):
                    fused = fuse_conv_bn_eval(getattr(module, convolution), getattr(module, norm))
                    setattr(module, convolution, fused)
                    setattr(module, norm, nn.Identity())
        stem = nn.Sequential(*map(network.get_submodule, ("conv1", "act1", "maxpool", "layer1")))
        self.stages = nn.ModuleList([stem, *map(network.get_submodule, ("layer2", "layer3"))])
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = ((pictures - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)
        found = [maps]
        for stage in self.stages:
            maps = stage(maps)
            found.append(maps * (maps.square().mean(1, keepdim=True) + 1e-3).rsqrt())
        return found


class Discriminator(nn.Module):
    """For each level of `Features`, N×2×H×W logits: of a real picture that lacks the subject, and of one with it."""

    def __init__(self, subjects: int) -> None:
        super().__init__()

        def head(*layers: nn.Conv2d) -> nn.Sequential:
            steps = [each for layer in layers for each in (layer, nn.LeakyReLU(0.2))]
            return nn.Sequential(*steps, nn.Conv2d(layers[-1].out_channels, 2 * subjects, 1))

        self.heads = nn.ModuleList(
            [
                head(nn.Conv2d(3, 16, 4, 2, 1), nn.Conv2d(16, 32, 4, 2, 1), nn.Conv2d(32, 48, 4, 2, 1)),
                head(nn.Conv2d(64, 64, 3, 2, 1), nn.Conv2d(64, 64, 1)),
                head(nn.Conv2d(128, 64, 1), nn.Conv2d(64, 64, 3, padding=1)),
                head(nn.Conv2d(256, 96, 1), nn.Conv2d(96, 96, 3, padding=1)),
            ]
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, levels: list[Tensor], subject: int) -> list[Tensor]:
        return [
            head(maps)[:, 2 * subject : 2 * subject + 2].float() for head, maps in zip(self.heads, levels, strict=True)
        ]


def contest(of_real: list[Tensor], of_fake: list[Tensor], signs: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """The discriminator's loss and the painter's. The fakes are of the first real ones, with the opposite signs.

    Every place is judged as real or not. The two deep levels also judge the whole window, for its label.
    """
    rows, own, count = torch.arange(len(signs)), (signs > 0).long(), len(of_fake[0])
    judging = fooling = torch.zeros((), device=signs.device)
    for level, (real, fake) in enumerate(zip(of_real, of_fake, strict=True)):
        weights = F.adaptive_avg_pool2d(allowed, (real.shape[2], real.shape[3]))[0]
        weights = weights / weights.mean()
        right, wrong, made = real[rows, own], real[rows, 1 - own], fake[rows[:count], 1 - own[:count]]
        judging = judging + ((F.softplus(-right[-count:]) + F.softplus(made)) * weights).mean()
        fooling = fooling + (F.softplus(-made) * weights).mean()
        if level >= 2:
            right, wrong, made = ((each * weights).mean((1, 2)) for each in (right, wrong, made))
            judging = judging + (F.softplus(-right) + F.softplus(wrong)).mean()
            fooling = fooling + F.softplus(-made).mean() / 2
    return judging / len(of_real), fooling / len(of_real)
