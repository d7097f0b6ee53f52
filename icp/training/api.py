"""`icp.train`: the command, as a function."""

from collections.abc import Sequence
from typing import Any

from ..config.request import make_request
from ..model.core import Model
from ..model.loading import load
from ..networks.own import Network, Own
from ..objective.parts import Part
from ..objective.terms import Term
from .launch import launch


def train(
    recipe: str,
    *,
    parts: Sequence[Part] | None = None,
    encoder: Network | None = None,
    decoder: Network | None = None,
    terms: Sequence[Term] = (),
    **options: Any,
) -> list[Model]:
    """`icp train RECIPE` from Python: each flag is a keyword. Gives a model for each swept value, method and seed.

        (model,) = icp.train("folder", data="photos", out="runs/photos", method="icp", steps=2000)

    `parts` trains a competition among any number of your own parts, under the name `method` (default "custom").
    `encoder(features)` and `decoder(width)` build your own networks; a module is taken too, and copied.
    `terms` adds your own `icp.Term`s to each run's objective. Each run trains and saves copies of them.
    For the folder recipe, `data` may be a torch Dataset, an array of images, or a pair of images and labels.
    `config` may be a dict. With `dry_run`, the plan is printed and there are no models.
    """
    own = Own(encoder, decoder)
    request = make_request(recipe, options, parts=parts, own=own, terms=terms)
    return [load(folder, **own.given) for folder in launch(request)]
