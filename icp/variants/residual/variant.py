"""The residual variant, and the table of its families of networks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from torch import Tensor, nn

from ...base.errors import UserError
from ...objective.architecture import Architecture
from ...objective.methods import METHODS
from ...objective.tasks import Reconstruct, Task
from ...objective.tasks.reconstruct import autoencoder
from ...objective.terms.context import RunContext
from ...objective.terms.term import Term
from ..standard.variant import Standard
from ..variant import ForwardPass, Grid, Values
from .alignment import align
from .family import Family, maps_faces
from .gated import Gated
from .networks import ResidualDecoder, ResidualEncoder
from .settings import LEAST_DETAIL, ResidualVariant
from .sharp import Sharp

FAMILIES: dict[str, Family] = {"gated": Gated(), "sharp": Sharp()}  # by backbone


class Residual(Standard[ResidualVariant]):
    """The code's last `detail` numbers are the map. A model of another task may borrow the encoder, and then trains
    as the standard variant does."""

    departure = "a first stage draws a sketch, and a second encodes only what that sketch left out"
    parts_differ = True
    width_follows_size = True

    def applies(self, values: Values) -> bool:
        return bool(values.get("detail"))

    def derived(self, values: Values, y_width: int) -> dict[str, Any]:
        backbone, encoder, method = str(values["backbone"]), values.get("encoder", ""), METHODS.get(values["method"])
        if backbone in FAMILIES and (encoder or values.get("decoder")):
            raise UserError(f"The {backbone} networks cannot be mixed with others. Use --preset quick.")
        staged = backbone in FAMILIES or encoder.partition(":")[2] in FAMILIES
        return {"detail": y_width} if staged and method and method.full_width and not method.standard else {}

    def obstacle(self, backbone: str | None, y_widths: Sequence[int], own: Sequence[str]) -> str | None:
        if own:
            return f"A detail map cannot be made with your own {' and '.join(own)}"
        if narrow := [width for width in y_widths if width < LEAST_DETAIL]:
            return f"--y-width {narrow[0]} is below the {LEAST_DETAIL} numbers that a detail map needs"
        return None if backbone in (None, *FAMILIES) else f"--backbone {backbone} has no detail map"

    def networks(self, architecture: Architecture, task: Task) -> tuple[ResidualEncoder, nn.ModuleList]:
        widths, detail = [part.width for part in architecture.parts], architecture.detail
        if not (0 < detail < widths[0] if len(widths) == 1 else widths[1:] == [detail]):
            raise UserError(f"A detail of {detail} numbers must be the second of two parts, or the end of one.")
        return FAMILIES[architecture.network].networks(architecture, autoencoder(architecture))

    def initialise(
        self, architecture: Architecture, task: Task, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        assert isinstance(encoder, ResidualEncoder) and isinstance(task, Reconstruct)
        FAMILIES[architecture.network].initialise(autoencoder(architecture), encoder, solvers, task.mean_colour(sample))

    def encoder_alone(self, architecture: Architecture, task: Task) -> nn.Module:
        return self.networks(architecture, task)[0].standing_alone()

    def weights_alone(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The encoder draws the sketch, which was the decoder's."""
        return {name.replace("solvers.0.sketch.", "encoder.sketch."): tensor for name, tensor in weights.items()}

    def inherited(self, origin: Architecture) -> dict[str, Any]:
        return {"face_map": maps_faces(origin)}

    def forward_pass(self, settings: ResidualVariant, run: RunContext) -> ForwardPass:
        if not run.task.draws:
            return super().forward_pass(settings, run)
        return FAMILIES[run.architecture.network].forward_pass(settings, run)

    def terms(self, settings: ResidualVariant, run: RunContext) -> list[Term]:
        return FAMILIES[run.architecture.network].terms(settings, run) if run.task.draws else []

    def finish(self, settings: ResidualVariant, encoder: nn.Module, batches: Iterable[Tensor], mirror: bool) -> None:
        if settings.align:
            align(cast(ResidualEncoder, encoder), batches, mirror)

    def detail(self, architecture: Architecture) -> slice:
        end = super().detail(architecture).stop
        return slice(end - architecture.detail, end)

    def detail_grid(self, solvers: nn.ModuleList) -> Grid:
        return _decoder(solvers).grid

    def sketch(self, solvers: nn.ModuleList, codes: Tensor) -> Tensor:
        return _decoder(solvers).sketch(codes[:, : _decoder(solvers).width])

    def edit(self, solvers: nn.ModuleList, before: Tensor, after: Tensor) -> Tensor:
        return _decoder(solvers).edit(self.sketch(solvers, before), after)

    def learned_directions(self, architecture: Architecture, solvers: nn.ModuleList) -> dict[str, Tensor]:
        return dict(zip(architecture.edits, _decoder(solvers).directions, strict=True))


def _decoder(solvers: nn.ModuleList) -> ResidualDecoder:
    return cast(ResidualDecoder, solvers[0])
