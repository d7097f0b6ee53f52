"""A model's edits and samples: from its prior if it has one, and otherwise from fitted directions and spreads."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from ..base import inputs
from ..base.errors import LARGEST, UserError, caution, check_number, nearest
from ..base.memory import check_fits
from ..networks import residual
from ..prior.combining import edited
from ..prior.editing import Editor
from ..prior.prior import Decoder
from ..prior.sampling import sample_with

if TYPE_CHECKING:
    from .core import Model

NO_PRIOR = "A model learns that from labelled pictures, at the end of its run or with `icp add-prior`."
NEGATION = "no "


def decoder_of(model: "Model") -> Decoder:
    def answer(output: Tensor) -> Tensor:
        return model.solving.answer(output.float())

    return Decoder(
        lambda codes: answer(model.solvers[0](codes)), lambda codes: answer(residual.sketch_of(model.solvers[0], codes))
    )


def edit(model: "Model", codes: Any, change: Any, shift: Any, variation: int) -> Tensor:
    check_number("variation", variation, 0, whole=True)
    amounts = _amounts(model, change) if isinstance(change, Mapping) else {}
    given = [each for each in (shift, None if isinstance(change, Mapping) else change) if each is not None]
    before, *steps = (inputs.code_rows(each).cpu() for each in (codes, *given))
    counts = {len(each) for each in (before, *steps, *amounts.values())} - {1}
    if {each.shape[1:] for each in (before, *steps)} != {(model.width,)} or len(counts) > 1:
        shapes = " and ".join(str(tuple(each.shape)) for each in (before, *steps, *amounts.values()))
        raise UserError(
            f"Codes must be N×{model.width}, and the change {model.width} or N×{model.width}, or 1 or N amounts for "
            f"each name, not {shapes}."
        )
    count = max(counts, default=1)
    if not model.prior:
        vectors = {each.name: torch.tensor(each.vector) for each in model.directions}
        steps += [amount[:, None] * vectors[name] for name, amount in amounts.items()]
    after = sum(steps, before).expand(count, -1)
    pictures = []
    for rows in _chunks(model, count):
        old, new = (each.to(model.device) for each in (before if len(before) == 1 else before[rows], after[rows]))
        if model.prior:
            own = {name: amount.expand(count)[rows].to(model.device) for name, amount in amounts.items()}
            editor = editor_of(model, variation)
            pictures.append(edited(model.prior, editor, old, editor.refitted(old, new), own).cpu())
        else:
            pictures.append(model.solving.answer(residual.edited(model.solvers[0], old, new)).cpu())
    return torch.cat(pictures).contiguous()


def one_change(model: "Model", change: Any, shift: Any, variation: int) -> tuple[dict[str, float], Tensor]:
    """For one picture: the amounts that the prior is to edit, by their names, and the 1×D vector of the rest."""
    check_number("variation", variation, 0, whole=True)
    if not model.draws:
        model.decode(torch.empty(0, model.width))  # it says why it cannot
    named = _amounts(model, change) if isinstance(change, Mapping) else {}
    amounts = {name: float(amount) for name, amount in named.items() if amount}
    vector = torch.zeros(1, model.width)
    for each in (shift, None if isinstance(change, Mapping) else change):
        if each is not None:
            if (row := inputs.code_rows(each).cpu()).shape != vector.shape:
                raise UserError(f"A change of the code must have {model.width} numbers, not {tuple(row.shape)}.")
            vector += row
    for direction in () if model.prior else model.directions:
        vector += amounts.pop(direction.name, 0) * torch.tensor(direction.vector)
    vector[:, model.detail] = 0
    return amounts, vector


def states(model: "Model", codes: Any) -> dict[str, Tensor]:
    rows = inputs.code_rows(codes)
    if rows.shape[1:] != (model.width,):
        raise UserError(f"Codes must be N×{model.width}, not {tuple(rows.shape)}.")
    if not model.prior:
        return {name: torch.zeros(len(rows)) for name in model.attributes}
    found = torch.cat(
        [editor_of(model).states(rows[each].to(model.device)).cpu() for each in _chunks(model, len(rows))]
    )
    return {each.name: found[:, number] for number, each in enumerate(model.prior.attributes) if not each.fault}


def sample(model: "Model", count: int, seed: int | None, attributes: Mapping[str, Any] | None) -> Tensor:
    check_number("count", count, 0, whole=True)
    check_number("seed", seed or 0, 0, 2**128, whole=True)
    check_fits(20 * count * model.width, f"{count:,} codes", "Ask for fewer.")
    if not isinstance(attributes, Mapping | None):
        raise UserError(f"attributes must map names to 1 or -1, such as {{'bangs': 1}}, not {attributes!r}.")
    generator, shape = np.random.default_rng(seed), (count, model.width)
    if not model.prior or not count:
        if attributes and count:
            raise UserError(f"This model cannot sample by attribute. {NO_PRIOR}")
        mean, std = np.array([(dimension.mean, dimension.std) for dimension in model.dimensions]).T
        codes = torch.tensor(generator.normal(mean, std, shape), dtype=torch.float32)
        codes[:, model.detail] = 0
        return codes
    names, labels = [each.name for each in model.prior.attributes], torch.zeros(count, len(model.prior.attributes))
    for name, amount in _amounts(model, attributes or {}).items():
        if len(amount) not in (1, count):
            raise UserError(f"Give {name!r} one amount, or one for each of the {count:,} samples, not {len(amount):,}.")
        labels[:, names.index(name)] = amount.sign()
    noise, editor = torch.tensor(generator.standard_normal(shape), dtype=torch.float32), editor_of(model)
    chunks = ((labels[rows].to(model.device), noise[rows].to(model.device)) for rows in _chunks(model, count))
    samples = [sample_with(editor, *chunk) for chunk in chunks]
    if missed := sum(each.missed for each in samples):
        caution(f"{missed:,} of the {count:,} samples lack something that was asked for. The data hardly shows it.")
    return torch.cat([each.codes.cpu() for each in samples])


def editor_of(model: "Model", variation: int = 0) -> Editor:
    assert model.prior
    if model.prior.network.mean.device != model.device:  # it is no submodule, since it has a file of its own
        model.prior.network.to(model.device)
    return Editor(model.prior.network, decoder_of(model), variation, model.prior.retoucher)


def _chunks(model: "Model", count: int) -> Iterator[slice]:
    size = inputs.batch_size(model.preprocessing)
    return (slice(start, start + size) for start in range(0, max(1, count), size))


def _amounts(model: "Model", change: Mapping[str, Any]) -> dict[str, Tensor]:
    """By each attribute's own name, as 1 or N numbers."""
    found = {}
    for given, amount in change.items():
        name, sign = _signed_name(model, given)
        if name in found:
            raise UserError(f"The attribute {name!r} is given twice.")
        try:
            found[name] = sign * torch.as_tensor(amount, dtype=torch.float32).cpu().flatten()
        except (TypeError, ValueError, OverflowError, RuntimeError):
            found[name] = torch.tensor([torch.nan])
        if not (found[name].abs() <= LARGEST).all():
            raise UserError(f"The amount of {name!r} must be a number, such as 1 or -1, not {amount!r}.")
    return found


def _signed_name(model: "Model", given: object) -> tuple[str, int]:
    """The name "no beard" is the opposite of "beard"."""
    known, wanted = {_plain(name): name for name in model.attributes}, _plain(given)
    if wanted not in known and wanted.removeprefix(NEGATION) in known:
        return known[wanted.removeprefix(NEGATION)], -1
    return attribute_named(model, given), 1


def _plain(name: object) -> str:
    return " ".join(str(name).replace("_", " ").replace(":", ": ").casefold().split())


def attribute_named(model: "Model", given: object) -> str:
    """Letter case and underscores do not matter, and a category's value will do alone if no other has it."""
    names = model.attributes
    for same in (
        [name for name in names if name == given],
        [name for name in names if _plain(name) == _plain(given)],
        [name for name in names if _plain(name).partition(": ")[2] == _plain(given)],
    ):
        if len(same) == 1:
            return same[0]
    for each in model.prior.attributes if model.prior else ():
        if each.fault and _plain(each.name) == _plain(given):
            raise UserError(f"This model does not offer {each.name!r}: {each.fault}.")
    if not names:
        raise UserError(f"This model has no attribute {given!r}, nor any other to edit. {NO_PRIOR}")
    raise UserError(f"This model has no attribute {given!r}.{nearest(str(given), names)} It has {', '.join(names)}.")
