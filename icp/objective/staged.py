"""The networks of a code with a detail map: building them from an architecture, and their one pass in training."""

import torch
from torch import Tensor, nn

from ..networks.autoencoder import Autoencoder, start_lean
from ..networks.detail import DetailAlone, Map, Painter, SketchAlone, StagedEncoder, start_detail
from .architecture import Architecture
from .codes import Codes, Posterior, split
from .games import scale_gradient
from .parts import JOINT, Part

# The share of its own solver's gradient that reaches the detail. With all of it, the detail would copy the sketch.
DETAIL_SOLO = 0.02
# Even that slowly makes a copy. So from this share of the steps none reaches it, and `terms.copying` clears the copy.
PARTING_STARTS = 0.56


def networks(architecture: Architecture, base: Autoencoder) -> tuple[StagedEncoder, nn.ModuleList]:
    """`base` gives the first stage's encoder."""
    parts, view = architecture.parts, architecture.preprocessing
    width = sum(part.width for part in parts) - architecture.detail
    grid = Map(view.size, architecture.detail, architecture.maps_faces)
    painter = Painter(width, grid, view.size, view.channels, len(architecture.edits))
    noisy = parts[0].stochastic, parts[-1].stochastic
    encoder = StagedEncoder(base.encoder(width * (1 + noisy[0])), painter, view.channels, noisy, len(parts) == 1)
    alone = [SketchAlone(painter), DetailAlone(painter, view.size, view.channels)] if architecture.competition else []
    return encoder, nn.ModuleList([painter, *alone])


def initialise(base: Autoencoder, encoder: StagedEncoder, solvers: nn.ModuleList, colour: Tensor) -> None:
    width = encoder.painter.width
    log_variances = torch.arange(width * (1 + encoder.noisy[0])) >= width
    base.initialise(encoder.first, encoder.painter.sketch, colour, log_variances)
    start_detail(encoder)
    start_lean(solvers[2:], colour)


def one_pass(
    encoder: StagedEncoder,
    solvers: nn.ModuleList,
    parts: tuple[Part, ...],
    images: Tensor,
    second_view: Tensor | None,
    generator: torch.Generator | None,
    detail_solo: Tensor,
) -> Codes:
    """The encoder, the joint solver and the first part's solver all need the sketch, so it is drawn once for them."""
    features, code, sketch, picture = encoder.stages(images, lambda *posterior: Posterior(*posterior).sample(generator))
    samples = dict(zip([part.name for part in parts], code.split([part.width for part in parts], 1), strict=True))
    outputs = {JOINT: picture}
    if len(solvers) > 1:
        outputs |= {
            parts[0].name: sketch,
            parts[1].name: solvers[2](scale_gradient(samples[parts[1].name], detail_solo)),
        }
    second = {} if second_view is None else split(encoder(second_view), parts)
    return Codes(samples, split(features, parts), outputs, second)
