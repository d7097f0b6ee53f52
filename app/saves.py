"""The files of Explore's Save menu."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from PIL import Image

import icp

from .edits import Edit, why_not
from .photos import downloads, examples
from .photos.pictures import from_uri
from .photos.starts import dimension_key, view_of
from .photos.uploads import reading
from .ui.sliders import ranked

UNEDITED = "There is no edit to save yet. Move a slider first."
LOSSLESS = 4 * 10**6  # pixels; a larger PNG would be tens of megabytes
STEPS = 14  # pictures from one end of a GIF to the other
SWEPT, SWEEP = 8, 9  # dimensions in the sliders' GIF and grid, and pictures of each


def save(model: icp.Model, fields: Mapping[str, Any], upload: bytes | None) -> dict[str, str]:
    edit, eased = Edit.of(model, fields), (1 - torch.linspace(0, torch.pi, STEPS).cos()) / 2
    match fields["kind"]:
        case "picture":
            return downloads.still("edit", downloads.side_by_side([edit.picture()]))
        case "pair":
            pair = [from_uri(fields["before"]), edit.picture()]
            return downloads.still("before-and-after", downloads.side_by_side(pair))
        case "photo":
            name = fields.get("photo")
            source = examples.photo(name).picture if name in examples.PHOTOS else upload or b""
            return _whole_photo(model, source, fields["faces"])
        case "film":
            if not any(edit.moves.values()):
                raise icp.UserError(UNEDITED)
            return _film("edit", edit.pictures([edit.scaled(share) for share in eased.tolist()]))
        case "morph":
            return _film("morph", edit.morph(Edit.of(model, fields["other"]), eased))
        case "grid":
            rows = [[(each, "" if n else title) for n, each in enumerate(row)] for title, row in _sweeps(edit).items()]
            return downloads.still("traversal", downloads.sheet(rows))
        case _:
            sweeps = _sweeps(edit)
            frames = [downloads.sheet([[(row[n], title) for title, row in sweeps.items()]]) for n in range(SWEEP)]
            return downloads.there_and_back("traversal", frames)


def _film(name: str, pictures: Sequence[Image.Image]) -> dict[str, str]:
    return downloads.there_and_back(name, [downloads.side_by_side([each], downloads.FILM) for each in pictures])


def _whole_photo(model: icp.Model, source: bytes | Image.Image, faces: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """With the edit of each of its `faces`, and a `notice` of any that was declined."""
    if not faces:
        raise icp.UserError(UNEDITED)
    with reading(model, source) as photo:
        edits = []
        for fields in faces:
            edit = Edit.of(model, fields)
            edits.append(edit.on_photo(view_of(photo, fields.get("face")), edit.moves))
        result = photo.edit(edits)
        was_jpeg = isinstance(source, bytes) and source.startswith(b"\xff\xd8")
        needs_png = result.has_transparency_data or result.low_bits is not None
        lossy = (was_jpeg or result.width * result.height > LOSSLESS) and not needs_png
        notice = " ".join(why_not(name, reason) for name, reason in result.declined.items())
        return downloads.still("edited-photo", result, lossy) | {"notice": notice}


def _sweeps(edit: Edit) -> dict[str, list[Image.Image]]:
    """The leading dimensions by their titles, each from one end to the other, with the rest of the edit as it is."""
    model, found = edit.model, {}
    own = [each for each in ranked(model) if edit.part in (None, each.part)]
    if not own:
        raise icp.UserError(f"{edit.part} has no sliders of its own. Choose the model's drawing first.")
    for each in ([each for each in own if each.visible] or own)[:SWEPT]:
        left, right = each.ends
        amounts = each.sign * (torch.linspace(left, right, SWEEP) - edit.code[each.index])
        rows = [{**edit.moves, dimension_key(each.index): amount} for amount in amounts.tolist()]
        found[each.title] = edit.pictures(rows)
    return found
