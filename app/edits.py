"""A visitor's edit, and its pictures. The screen and every saved file are drawn here, so that they cannot differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from PIL import Image
from torch import Tensor

import icp

from .photos.pictures import from_uri, to_picture
from .photos.starts import DETAIL, attribute_key, dimension_key, unpacked

Moves = Mapping[str, float]  # by a slider's key: an attribute's amount, or how far any other slider is from its rest


@dataclass(frozen=True)
class Edit:
    """`part` draws alone, if there is one. With a `closeup`, the edit is put on that."""

    model: icp.Model
    code: Tensor
    moves: Moves
    variation: int = 0
    part: str | None = None
    closeup: Image.Image | None = None

    @classmethod
    def of(cls, model: icp.Model, fields: Mapping[str, Any]) -> Self:
        closeup = from_uri(fields["closeup"]) if fields.get("closeup") else None
        code, variation = unpacked(model, fields.get("code")), fields.get("variation", 0)
        return cls(model, code, fields.get("moves", {}), variation, fields.get("part"), closeup)

    def scaled(self, share: float) -> Moves:
        return {key: share * amount for key, amount in self.moves.items()}

    def shifts(self, rows: Sequence[Moves]) -> Tensor:
        """N×D: what the sliders of the dimensions and of the detail add to the code."""
        model, found = self.model, torch.zeros(len(rows), self.model.width)
        for each in model.dimensions[: model.detail.start]:
            if any(amounts := _column(rows, dimension_key(each.index))):
                found[:, each.index] = each.sign * torch.tensor(amounts)
        found[:, model.detail] = torch.tensor(_column(rows, DETAIL))[:, None] * self.code[model.detail]
        return found

    def drawings(self, rows: Sequence[Moves], further: Tensor | float = 0.0) -> Tensor:
        """N×C×H×W: the model's drawing for each row of moves, with N×D `further` added to the code."""
        shifts = self.shifts(rows) + further
        if self.part:
            return self.model.decode(self.code + shifts, self.part)
        columns = {name: _column(rows, attribute_key(name)) for name in self.model.attributes}
        amounts = {name: column for name, column in columns.items() if any(column)}
        if not (self.model.prior and any(lost := _column(rows, DETAIL))):
            return self.model.edit(self.code, amounts, shift=shifts, variation=self.variation)
        # A prior's edit cancels old detail, and would leave a negative of any that is gone. So the detail goes last.
        shifts[:, self.model.detail] = 0
        whole = self.model.edit(self.code, amounts, shift=shifts, variation=self.variation)
        plain = self.model.encode(whole) if amounts else self.code + shifts
        plain[:, self.model.detail] = 0
        return whole.lerp(self.model.decode(plain), -torch.tensor(lost).view(-1, 1, 1, 1))

    def pictures(self, rows: Sequence[Moves]) -> list[Image.Image]:
        """What the screen shows for each row of moves."""
        drawings = self.drawings(rows)
        if self.closeup is None:
            return [to_picture(each) for each in drawings]
        photo, before = icp.Photo(self.closeup, self.model), self.model.decode(self.code)[0]
        view = photo.whole()
        return [photo.put_back([(view, before, after)]) for after in drawings]

    def picture(self) -> Image.Image:
        return self.pictures([self.moves])[0]

    def morph(self, other: Tensor, shares: Tensor) -> Tensor:
        """N×C×H×W, from this edit to the code `other`. A detail fits only its own sketch, so each end keeps its own."""
        rows = [self.scaled(1 - share) for share in shares.tolist()]
        way = other - self.code
        if self.part or self.model.detail.start == self.model.width:
            return self.drawings(rows, shares[:, None] * way)
        way[self.model.detail] = 0
        back = self.shifts(rows) - (1 - shares[:, None]) * way
        back[:, self.model.detail] = 0
        return self.drawings(rows, shares[:, None] * way).lerp(self.model.edit(other, back), shares.view(-1, 1, 1, 1))


def _column(rows: Sequence[Moves], key: str) -> list[float]:
    return [float(row.get(key, 0)) for row in rows]
