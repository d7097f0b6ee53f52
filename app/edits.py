"""A visitor's edit, and its pictures. The screen and every saved file are drawn here, so that they cannot differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

import icp

from .photos.pictures import from_uri, to_picture, to_tensor
from .photos.starts import DETAIL, attribute_key, dimension_key, middle, unpacked

Moves = Mapping[str, float]  # by a slider's key: an attribute's amount, or how far any other slider is from its rest


class Shown(NamedTuple):
    """`declined` says, by an attribute's name, why that edit was not made."""

    picture: Image.Image
    declined: Mapping[str, str]


@dataclass(frozen=True)
class Edit:
    """`part` draws alone, if there is one. With a `closeup`, the edit is made on that photo's own pixels."""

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

    def drawings(self, rows: Sequence[Moves]) -> Tensor:
        """N×C×H×W: the model's drawing for each row of moves."""
        shifts = self.shifts(rows)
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

    def on_photo(self, view: Any, moves: Moves) -> icp.PhotoEdit:
        """These moves, as an edit of one view of a photo. A photo keeps its own detail."""
        amounts = {name: moves[key] for name in self.model.attributes if moves.get(key := attribute_key(name))}
        shift = self.shifts([{**moves, DETAIL: 0}])[0]
        return icp.PhotoEdit(view, amounts, shift=shift if shift.any() else None, variation=self.variation)

    def shown(self, rows: Sequence[Moves]) -> list[Shown]:
        """What the screen shows for each row of moves."""
        if self.closeup is None:
            return [Shown(to_picture(each), {}) for each in self.drawings(rows)]
        photo = icp.Photo(self.closeup, self.model)
        view = photo.middle()
        results = (photo.edit([self.on_photo(view, moves)]) for moves in rows)
        return [Shown(middle(result), result.declined) for result in results]

    def pictures(self, rows: Sequence[Moves]) -> list[Image.Image]:
        return [each.picture for each in self.shown(rows)]

    def picture(self) -> Image.Image:
        return self.pictures([self.moves])[0]

    def edited_code(self) -> Tensor:
        """D: the code of the edited picture. A prior's edit is no step in the code, so its picture is read again."""
        model = self.model
        if not any(self.moves.values()):
            return self.code
        if not model.prior:
            steps = [self.moves.get(attribute_key(d.name), 0) * torch.tensor(d.vector) for d in model.directions]
            return sum(steps, self.code + self.shifts([self.moves])[0])
        picture = replace(self, part=None).picture()
        return model.encode(_resized(picture, model.preprocessing.size, model.preprocessing.channels))[0]

    def morph(self, other: "Edit", shares: Tensor) -> list[Image.Image]:
        """From what the screen shows of this edit to what it would show of `other`.

        The model draws the way. What each end has beyond the model's drawing of it fades out along that way.
        """
        codes = self.edited_code(), other.edited_code()
        way = torch.lerp(*codes, shares[:, None])
        ends = self.picture(), other.picture()
        side = max(end.width for end in ends)
        drawn = F.interpolate(self.model.decode(torch.cat([torch.stack(codes), way]), self.part), side, mode="bicubic")
        beyond = torch.cat([_resized(end, side, 3) for end in ends]) - drawn[:2]
        frames = drawn[2:] + torch.lerp(beyond[0], beyond[1], shares.view(-1, 1, 1, 1))
        return [to_picture(frame) for frame in frames.clamp(0, 1)]


def why_not(name: str, reason: str) -> str:
    """What the visitor reads of a declined edit."""
    return f"“{name}” was left as it is. {reason}"


def _column(rows: Sequence[Moves], key: str) -> list[float]:
    return [float(row.get(key, 0)) for row in rows]


def _resized(picture: Image.Image, side: int, channels: int) -> Tensor:
    """1×channels×side×side"""
    picture = picture.convert("L" if channels == 1 else "RGB")
    return to_tensor(picture.resize((side, side), Image.Resampling.BICUBIC))[None]
