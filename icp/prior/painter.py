"""The painter: a small U-Net that gives a picture an attribute or takes it away, and paints as little as it can.

It does not output a picture. It says how to move the picture's own pixels, how to shade them, and where to paint over
them. The first two carry over to a photo of any size.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.appearance import blur
from .labels import resized
from .reader import SIDE

WIDTHS = (24, 48, 80, 80)  # at a half, a quarter, an eighth and a sixteenth of the side
CONDITION, PLACE = 32, 8  # numbers for a task, and for each of its places
STRIDE = 16
MIDDLE = (slice(68, 80), slice(44, 84))  # the rows and columns whose colour is the subject's usual one
FARTHEST = 6.0  # pixels of flow for an output of 1


class Strokes(NamedTuple):
    """N×C×H×W maps: a `flow` across and down in pixels, the log of a `gain`, and `alpha` of the colour `paint`."""

    flow: Tensor
    gain: Tensor
    alpha: Tensor
    paint: Tensor

    def on(self, pictures: Tensor) -> Tensor:
        return (shifted(pictures, self.flow) * self.gain.exp()).lerp(self.paint, self.alpha)


def shifted(pictures: Tensor, flow: Tensor) -> Tensor:
    """Each pixel of N×C×H×W comes from where the N×2×H×W flow points."""
    height, width = pictures.shape[2:]
    rows, columns = (torch.arange(each, device=flow.device) + 0.5 for each in (height, width))
    grid = torch.stack([(columns + flow[:, 0]) / width, (rows[:, None] + flow[:, 1]) / height], 3)
    return F.grid_sample(pictures, 2 * grid - 1, "bicubic", "border", align_corners=False)


class Block(nn.Module):
    """With `wide`, each place also sees the one across the picture, and the mean of all."""

    def __init__(self, width: int, wide: bool = False) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=1)
        self.modulate = nn.Linear(CONDITION, 2 * width)
        self.mix = nn.Conv2d(width, width, 1)
        self.across = nn.Conv2d(width, width, 1, bias=False) if wide else None
        self.overall = nn.Conv2d(width, width, 1, bias=False) if wide else None
        nn.init.kaiming_normal_(self.spread.weight)

    def forward(self, maps: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.modulate(condition)[..., None, None].chunk(2, 1)
        hidden = self.spread(maps)
        if self.across and self.overall:
            hidden = hidden + self.across(maps).flip(3)
            shift = shift + self.overall(maps.mean((2, 3), keepdim=True))
        return maps + self.mix(F.leaky_relu(shift.addcmul(hidden, 1 + scale), 0.1))


class Painter(nn.Module):
    """A *subject* is one of the attributes that it knows. It sees only that one's `window` of a 128×128 picture."""

    attributes: Tensor  # the number of each subject among the prior's attributes
    reach: Tensor  # K×32×32: where each may change the picture

    def __init__(self, subjects: int) -> None:
        super().__init__()
        half, quarter, eighth, last = WIDTHS
        self.tasks = nn.Embedding(2 * subjects, CONDITION)
        self.places = nn.Parameter(0.3 * torch.randn(2 * subjects, PLACE, SIDE // 8, SIDE // 8))
        self.placed = nn.Conv2d(PLACE, eighth, 1)
        steps = list(zip((3, *WIDTHS[:-1]), WIDTHS, strict=True))
        self.down = nn.ModuleList(nn.Conv2d(a, b, 4 if a == 3 else 3, 2, 1) for a, b in steps)
        self.before = nn.ModuleList(Block(width, wide=width == last) for width in WIDTHS)
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in steps[1:])
        counts = (half, 2), (quarter, 2), (eighth, 2), (last, 1)
        self.after = nn.ModuleList(nn.ModuleList(Block(w, wide=w == last) for _ in range(n)) for w, n in counts)
        self.coarse = nn.Conv2d(eighth, 5, 3, padding=1)
        self.middle = nn.Conv2d(quarter, 5, 3, padding=1)
        self.fine = nn.Conv2d(half, 16, 3, padding=1)
        for layer in self.down:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")  # type: ignore[arg-type]
        for layer in (self.coarse, self.middle, self.fine):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        self.register_buffer("attributes", torch.zeros(subjects, dtype=torch.int64))
        self.register_buffer("reach", torch.ones(subjects, SIDE // 4, SIDE // 4))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def window(self, subject: int) -> tuple[slice, slice]:
        """The rows and columns of a subject's reach and the `MIDDLE`. Starts divide by 8, and spans by 16."""
        spans = []
        for axis, middle in zip((1, 0), MIDDLE, strict=True):
            cells = (self.reach[subject].amax(axis) > 0.3).nonzero()[:, 0].tolist()
            low, high = (
                min([middle.start, *(4 * each for each in cells)]),
                max([middle.stop, *(4 * each + 4 for each in cells)]),
            )
            length = STRIDE * max(2, -(-(high - low) // STRIDE))
            start = min(max(0, 8 * round((low + high - length) / 16)), SIDE - length)
            spans.append(slice(start, start + length))
        return spans[0], spans[1]

    def allowed(self, subject: int) -> Tensor:
        """1×1×H×W: the reach within the window. It falls to 0 at those edges that are not the picture's own."""
        rows, columns = self.window(subject)
        inside = self.reach.new_zeros(1, 1, SIDE, SIDE)
        inside[..., rows, columns] = 1
        inside = (2 * F.avg_pool2d(inside, 9, 1, 4, count_include_pad=False) - 1.1).clamp(0) / 0.9
        return (inside * resized(self.reach[subject][None, None], SIDE))[..., rows, columns]

    def forward(self, windows: Tensor, subject: int, signs: Tensor) -> Strokes:
        """For N×3×H×W windows in [0, 1]. Each of the N `signs` is 1 to give the attribute, or −1 to take it away."""
        tasks = 2 * subject + (signs > 0).long()
        condition = self.tasks(tasks)
        rows, columns = (slice(each.start // 8, each.stop // 8) for each in self.window(subject))
        # It works on colours relative to the subject's usual one, so that dark and light pictures are alike to it.
        spans = zip(MIDDLE, self.window(subject), strict=True)
        high, wide = (slice(max(0, a.start - b.start), a.stop - b.start) for a, b in spans)
        middle = windows[..., high, wide]
        level = middle.flatten(2).quantile(0.6, 2)[..., None, None] + 0.08
        maps = (2.4 * (windows + 0.08) / level - 2).contiguous(memory_format=torch.channels_last)
        skips = []
        for number, (down, block) in enumerate(zip(self.down, self.before, strict=True)):
            maps = down(maps)
            if number == 2:
                maps = maps + self.placed(self.places[tasks][..., rows, columns])
            maps = block(maps, condition)
            skips.append(maps)
        for number in reversed(range(len(WIDTHS))):
            if number < len(self.up):
                maps = skips[number] + F.interpolate(self.up[number](maps), scale_factor=2, mode="bilinear")
            for block in self.after[number].children():
                maps = block(maps, condition)
            skips[number] = maps
        outputs = self.coarse(skips[2]), self.middle(skips[1]), self.fine(skips[0])
        with torch.autocast(windows.device.type, enabled=False):
            return self._strokes(windows, level, self.allowed(subject), *(0.1 * each.float() for each in outputs))

    @staticmethod
    def _strokes(
        windows: Tensor, level: Tensor, allowed: Tensor, coarse: Tensor, middle: Tensor, fine: Tensor
    ) -> Strokes:
        smooth = F.interpolate(coarse, scale_factor=2, mode="bilinear") + middle / 2
        smooth = F.interpolate(smooth.contiguous(), scale_factor=4, mode="bilinear") * allowed
        fine = F.pixel_shuffle(fine, 2).contiguous()
        gain = smooth[:, 2:3] + 0.2 * torch.cat([smooth[:, 3:4], 0 * smooth[:, 3:4], smooth[:, 4:]], 1)
        alpha = (4 * blur(fine[:, :1]) - 1.5).sigmoid() * allowed
        paint = level * (0.9 + 2 * blur(fine[:, 1:2]) + 0.5 * fine[:, 1:2] + 0.3 * blur(fine[:, 1:])) - 0.08
        paint = paint + 0.25 * (blur(windows) - paint)
        return Strokes(FARTHEST * smooth[:, :2], 0.5 * gain, alpha, paint)
