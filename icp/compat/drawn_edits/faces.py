"""The training faces that the retouchings draw on. They are not saved: a resumed run picks them again."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...data import Dataset
from .measurements import marks, mouth_places, moved
from .retouchings import RETOUCHINGS

FEWEST = 20  # faces with an attribute, and without it, for it to be taught
SMALLEST = 64  # pixels
HAVING, LACKING, CHUNK = 1_000, 1_500, 250  # the most faces that a retouching keeps, and how many are measured at once
GIVEN = 2  # faces a step that get each attribute. One more loses it, or is left as it is if it never had it.
NEAR = 0.015  # as a share of the side: a face whose mouth is this near the same place is turned about as far
TURNS = torch.arange(-6, 7) / 64  # the places that `mouth_places` tells apart


def teachable(data: Dataset) -> tuple[str, ...]:
    if data.attributes is None or data.preprocessing.channels != 3 or data.preprocessing.size < SMALLEST:
        return ()
    counts = dict(zip(data.attribute_names, data.attributes[data.splits["train"]].sum(0), strict=True))
    return tuple(name for name in RETOUCHINGS if FEWEST <= counts.get(name, 0) <= len(data.splits["train"]) - FEWEST)


class PickedFaces(NamedTuple):
    """One step's faces for one retouching, the places of their mouths, and whether the last has the attribute."""

    photos: Tensor
    places: Tensor
    had: Tensor


class FacePool(nn.Module):
    """For one attribute: faces that have it, faces that lack it, and its pattern for each turn of the head."""

    pictures: Tensor
    places: Tensor
    patterns: Tensor
    texture: Tensor

    def __init__(self, data: Dataset, name: str) -> None:
        super().__init__()
        assert data.attributes is not None
        train = np.random.default_rng(0).permutation(data.splits["train"])
        has = data.attributes[train, data.attribute_names.index(name)]
        self.retouching, self.having = RETOUCHINGS[name], min(HAVING, int(has.sum()))
        pictures = data.batch(np.concatenate([train[has][:HAVING], train[~has][:LACKING]])).contiguous()
        places = mouth_places(torch.cat([marks(chunk / 255) for chunk in pictures.split(CHUNK)]))
        patterns = self._patterns(pictures[: self.having], places[: self.having])
        texture = self.retouching.texture(data.preprocessing.size)
        for key, tensor in {"pictures": pictures, "places": places, "patterns": patterns, "texture": texture}.items():
            self.register_buffer(key, tensor, persistent=False)

    def pick(self, generator: torch.Generator | None) -> PickedFaces:
        draws = torch.rand(GIVEN + 2, device=self.places.device, generator=generator)
        rows, had = self.having + draws[1:] * (len(self.places) - self.having - 1), draws[0] < 0.5
        rows = torch.cat([rows[:GIVEN], torch.where(had, draws[-1:] * self.having, rows[GIVEN:])]).long()
        return PickedFaces(self.pictures[rows] / 255, self.places[rows], had)

    def retouch(self, faces: Tensor, picked: PickedFaces, generator: torch.Generator | None) -> Tensor:
        """The picked faces' pictures `faces`: the first with the attribute, and the last without it."""
        places, last = picked.places[:GIVEN], faces[GIVEN:]
        centred = self._centred(faces[:GIVEN], places)
        pattern = self.patterns[(places[:, 0] * 64).round().long() + len(TURNS) // 2]
        texture = self._centred(self.texture.expand_as(pattern), places)  # so that it stays put in the picture
        given = faces[:GIVEN] + self._centred(self.retouching.give(centred, pattern, texture) - centred, -places)
        distance = (self.places[self.having :] - picked.places[GIVEN:]).abs().sum(1)
        distance = distance + NEAR * torch.rand(distance.shape, device=distance.device, generator=generator)
        other = self.pictures[self.having + distance.argmin(0, keepdim=True)] / 255
        return torch.cat([given, self.retouching.take(last, other).where(picked.had, last)])

    def _patterns(self, pictures: Tensor, places: Tensor) -> Tensor:
        """Averages of the clearest donors and their mirror images, so that no one person's looks are in them."""
        chunks = zip(pictures.split(CHUNK), places.split(CHUNK), strict=True)
        clearness = torch.cat([self.retouching.clearness(self._centred(chunk / 255, at)) for chunk, at in chunks])
        best = clearness.argsort(descending=True, stable=True)[
            : max(FEWEST, round(self.retouching.share * len(places)))
        ]
        material, turns = self.retouching.material(self._centred(pictures[best] / 255, places[best])), places[best, 0]
        nearness = (-(TURNS[:, None] - torch.cat([turns, -turns])).abs() / NEAR).softmax(1)
        return torch.tensordot(nearness, torch.cat([material, material.flip(-1)]), 1)

    def _centred(self, pictures: Tensor, places: Tensor) -> Tensor:
        return moved(pictures, -places) if self.retouching.on_mouth else pictures
