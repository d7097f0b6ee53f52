"""All that a run trains: the model's networks, with the objective that its settings put together."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...base.inputs import to_float
from ...compat.drawn_edits import term as drawn_edits
from ...compat.seeds import skip_spare_solvers
from ...config.settings import Settings
from ...data import Dataset
from ...model.core import Model
from ...objective import pretexts
from ...objective.methods import terms_of
from ...objective.objective import Objective
from ...objective.terms import perceptual, semi, structure
from ...objective.terms.context import RunContext
from ...objective.terms.term import Limits, Term
from ...variants.variant import Inputs
from . import augment


class Learner(nn.Module):
    """The model's encoder and solvers with the objective's critics. It trains copies of the user's `own` terms."""

    def __init__(self, model: Model, settings: Settings, data: Dataset | None = None, own: Sequence[Term] = ()) -> None:
        super().__init__()
        self.settings, self.encoder = settings, model.encoder
        task = model.solving.of(model.architecture, settings.smoothing)
        run = RunContext(settings, settings.first_steps, model.architecture, task, model.encoder, model.solvers, data)
        # Saved state knows a term by its place here, so a new kind goes after those that it may be used with.
        terms = [
            *perceptual.for_run(run),
            *drawn_edits.for_run(settings, run),
            *model.variant.terms(settings, run),
            *pretexts.for_run(run),
            *semi.for_run(run),
            *structure.for_run(run),
            *copy.deepcopy(list(own)),
        ]
        squeeze = settings.squeezing if settings.squeeze else None
        skip_spare_solvers(task, model.parts, settings.competition)
        self.objective = Objective(
            model.parts,
            task,
            competition=settings.competition,
            alpha=settings.alpha,
            beta=settings.beta,
            gamma=settings.gamma,
            solver_weight=settings.weight,
            kl_weight=settings.kl_weight,
            infomax=settings.infomax,
            channels=settings.channels,
            vector=model.trunk.width if model.trunk else None,
            builtin=[name for name in terms_of(settings.method) if not any(name in term.replaces for term in terms)],
            terms=terms,
            limits=Limits(
                settings.correlation, settings.information, squeeze, settings.capacity_at, settings.discriminator
            ),
            solvers=model.solvers,
        )
        self.forward_pass = model.variant.forward_pass(settings, run)

    def before_step(self, step: int) -> None:
        self.forward_pass.before_step(step)
        self.objective.before_step(step)

    def forward(
        self, generator: torch.Generator, bf16: bool, pixels: Tensor, labels: Tensor | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        settings, clean = self.settings, to_float(pixels)
        clean = torch.cat([clean, clean]) if settings.pretext else clean  # which become two views of each
        images, seen = augment.inputs(clean, labels, generator, settings)
        again = augment.second_view(clean, generator, settings) if self.objective.two_views else None
        with torch.autocast(images.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
            return self.forward_pass(self.encoder, self.objective, Inputs(images, seen, again, labels, generator))
