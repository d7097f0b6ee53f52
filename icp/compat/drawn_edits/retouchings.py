"""What each taught slider should do to a face: a rough retouching, from a drawn pattern and an average of examples.

No one retouching is quite right, but their mistakes differ, so the decoder learns what they have in common.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn import functional as F

from ...base.framing import Oval
from . import textures
from .measurements import CHEEKS, CROWN, DARK, area, colour, layers, lightness, mean_colour, soften


class Retouching(ABC):
    """Pictures are N×3×H×W in [0, 1]. `pattern` is N×1×H×W: the mean `material` of donors turned as each face is."""

    region: Oval
    share = 0.15  # of the faces that have the attribute, the clearest that become donors
    on_mouth = False  # whether the pictures are first shifted, to have the mouth in its usual place

    def clearness(self, photos: Tensor) -> Tensor:
        """N: higher where the attribute is easier to see."""
        return photos.new_zeros(len(photos))

    def material(self, photos: Tensor) -> Tensor:
        """N×1×H×W: what is kept of a donor."""
        return _shade(photos, *CHEEKS).clamp(max=1)

    def texture(self, side: int) -> Tensor:
        """side×side: the fine grain, or the clean line, that an average of donors lacks."""
        return torch.zeros(side, side)

    @abstractmethod
    def give(self, faces: Tensor, pattern: Tensor, texture: Tensor) -> Tensor:
        """The faces with the attribute."""

    def take(self, faces: Tensor, others: Tensor) -> Tensor:
        """The faces without it, given `others` that lack it."""
        tinted = (others + DARK) * colour(faces, *CHEEKS) / colour(others, *CHEEKS) - DARK
        return faces.lerp(tinted.clamp(0, 1), area(faces, self.region))


def _shade(photos: Tensor, *ovals: Oval) -> Tensor:
    """N×1×H×W: each pixel's lightness, as a multiple of that inside the ovals."""
    grey = photos.mean(1, keepdim=True)
    return (grey + DARK) / colour(grey, *ovals)


class Glasses(Retouching):
    region = Oval(0.5, 0.535, 0.29, 0.115)
    texture = staticmethod(textures.frames)

    def give(self, faces: Tensor, pattern: Tensor, texture: Tensor) -> Tensor:
        frames, lenses = texture.relu(), (-texture).relu()  # drawn, since an average of real frames is ragged
        shaded = faces * (1 - 0.5 * soften(frames.roll(round(faces.shape[-1] / 42), 2)))
        return shaded.lerp(torch.full_like(faces, 0.42), 0.3 * lenses).lerp(0.06 + 0.05 * faces, frames)


class Blond(Retouching):
    region = Oval(0.5, 0.25, 0.4, 0.25)
    texture = staticmethod(textures.locks)
    # Red, green and blue in full light, and how fast each falls in shade.
    tint = ((0.87, 0.85), (0.74, 1.05), (0.56, 1.35))
    hair = (*CROWN, *(Oval(across, down, 0.05, 0.15) for across in (0.2, 0.8) for down in (0.45, 0.8)))

    def clearness(self, photos: Tensor) -> Tensor:
        _, green, blue = torch.stack([colour(photos, oval)[..., 0, 0] for oval in self.hair]).unbind(2)
        return (green - blue).amin(0) + 0.4 * green.amin(0)

    def material(self, photos: Tensor) -> Tensor:
        return _shade(photos, *self.hair).clamp(max=1.25)

    def give(self, faces: Tensor, pattern: Tensor, texture: Tensor) -> Tensor:
        hair = layers(faces)[:, 1:2]
        grey = faces.mean(1, keepdim=True)
        own = ((grey + 2 * DARK) / mean_colour(grey + DARK, hair)).clamp(0.5, 1.15) ** 0.5
        light = colour(faces, *CHEEKS).mean(1, keepdim=True).add(0.55).clamp(max=1)
        shade = light * own * pattern * (1 + 0.15 * texture)
        hair = (1.35 * soften(hair, 4)).clamp(max=1)
        return faces.lerp(torch.cat([full * shade**fall for full, fall in self.tint], 1).clamp(max=1), hair)

    def take(self, faces: Tensor, others: Tensor) -> Tensor:
        return faces.lerp(faces * 0.35, layers(faces)[:, 1:2])


class Bangs(Retouching):
    region = Oval(0.5, 0.33, 0.25, 0.15)
    texture = staticmethod(textures.fringe)
    share = 0.2

    def clearness(self, photos: Tensor) -> Tensor:
        sides = Oval(0.4, 0.39, 0.07, 0.04), Oval(0.6, 0.39, 0.07, 0.04)
        covered = torch.stack([lightness(photos, side) for side in sides]).amax(0)
        return -covered - (lightness(photos, *CROWN) - covered).abs()

    def give(self, faces: Tensor, pattern: Tensor, texture: Tensor) -> Tensor:
        skin, hair, rest = layers(faces).chunk(3, 1)
        own = mean_colour(faces, hair * area(faces, Oval(0.5, 0.25, 0.3, 0.2)))
        own = own * (0.6 * colour(faces, *CHEEKS).mean(1, keepdim=True) / own.mean(1, keepdim=True)).clamp(max=0.9)
        above_eyes = area(faces, Oval(0.5, 0.25, 0.55, 0.23), hardness=4)
        cover = ((above_eyes * (1 + 0.45 * texture) - 0.2) * 2.1).clamp(0, 1)
        cover = cover * ((1 - pattern) * 5).clamp(0, 1)
        cover = cover * (1 - rest) * (2 * skin + area(faces, self.region)).clamp(max=1)
        cover = cover * (1 - soften(hair, 3) ** 3 * (1 - area(faces, self.region)))  # the hair that is there stays
        light = 0.7 + 0.45 * area(faces, Oval(0.46, 0.28, 0.22, 0.11), hardness=1)
        return faces.lerp((own * light * (1 - 0.3 * texture) - DARK / 2).clamp(0, 1), cover)


class Goatee(Retouching):
    region = Oval(0.5, 0.865, 0.175, 0.15)
    texture = staticmethod(textures.bristles)
    share, on_mouth = 0.25, True

    def clearness(self, photos: Tensor) -> Tensor:
        chin, moustache, jaw = Oval(0.5, 0.91, 0.08, 0.04), Oval(0.5, 0.72, 0.09, 0.015), Oval(0.5, 0.79, 0.05, 0.015)
        return 0.5 * lightness(photos, jaw).clamp(max=0.7) - lightness(photos, chin) - lightness(photos, moustache)

    def give(self, faces: Tensor, pattern: Tensor, texture: Tensor) -> Tensor:
        skin = colour(faces, *CHEEKS)
        hue = (F.normalize(faces.clamp(min=DARK)) - F.normalize(skin)).square().sum(1, keepdim=True)
        lips = area(faces, Oval(0.5, 0.778, 0.12, 0.042), hardness=4) * (hue / 0.004).clamp(max=1)
        bare = area(faces, Oval(0.5, 0.782, 0.092, 0.033), Oval(0.5, 0.66, 0.075, 0.038), hardness=2).maximum(lips)
        outline = area(faces, self.region, Oval(0.5, 0.765, 0.15, 0.065), hardness=2)
        beard = (2.5 * outline * (1 - pattern)).clamp(0, 0.89) * (1 + 0.11 * texture)
        jaw = area(faces, Oval(0.5, 0.78, 0.23, 0.22), hardness=4) * (1 - area(faces, Oval(0.5, 0.55, 0.3, 0.19)))
        cover = beard.maximum(0.22 * jaw * (1 + 0.3 * texture)) * (1 - bare)
        return faces.lerp(0.08 * faces + 0.04 * skin.mean(1, keepdim=True), cover.clamp(0, 1))


# By CelebA's names. Smiles are common and plain enough for the decoder to learn them unaided.
RETOUCHINGS: dict[str, Retouching] = {
    "Eyeglasses": Glasses(),
    "Blond_Hair": Blond(),
    "Bangs": Bangs(),
    "Goatee": Goatee(),
}
