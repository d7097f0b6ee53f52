"""All that a run trains: the model's networks, and the objective that its config puts together."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from ..base.inputs import to_float
from ..config.schema import TrainConfig
from ..model.core import Model
from ..networks.perception import Perception
from ..networks.residual import ResidualEncoder
from ..objective.methods import terms_of
from ..objective.objective import Objective
from ..objective.pretexts import PRETEXTS
from ..objective.pretexts.term import Agreement
from ..objective.residual import residual_codes
from ..objective.tasks import Reconstruct, Task
from ..objective.terms import semi
from ..objective.terms.copying import Copying
from ..objective.terms.even_synergy import EvenSynergy
from ..objective.terms.first_stage import SKETCH, FirstStage
from ..objective.terms.perceptual import Perceptual
from ..objective.terms.sequential import SolvedIndependence
from ..objective.terms.structure import Structure
from ..objective.terms.term import Limits, Scheduled, Term
from . import augment
from .machine import autocast
from .trainer import Terms, Trainable


class Learner(Trainable):
    """The model's encoder and solvers with the objective's critics. It trains copies of the user's `own` terms."""

    def __init__(self, model: Model, config: TrainConfig, own: Sequence[Term] = ()) -> None:
        super().__init__()
        self.config = config
        self.encoder = model.encoder
        task = model.solving.of(model.architecture, config.smoothing)
        extra = _extra_terms(model, config, task)
        own = copy.deepcopy(list(own))
        replaced = {name for term in (*extra.values(), *own) for name in term.replaces}
        self.objective = Objective(
            model.parts,
            task,
            competition=config.competition,
            alpha=config.alpha,
            beta=config.beta,
            gamma=config.gamma,
            solver_weight=config.weight,
            kl_weight=config.kl_weight,
            infomax=config.infomax,
            channels=config.channels,
            vector=model.trunk.width if model.trunk else None,
            builtin=[_form_of(name, config) for name in terms_of(config.method) if name not in replaced],
            extra=extra,
            terms=own,
            limits=Limits(
                correlation=config.correlation,
                information=config.information,
                squeeze=config.squeezing if config.squeeze else None,
                capacity=config.capacity_at,
                discriminator=config.discriminator,
            ),
            solvers=model.solvers,
        )

    def forward(self, generator: torch.Generator, precision: torch.dtype, *batch: Tensor) -> tuple[Tensor, Terms]:
        """The batch is uint8 images, or a frozen trunk's features, and then any labels."""
        config = self.config
        clean = to_float(batch[0])
        labels = batch[1] if config.labelled else None
        if config.pretext:
            clean = torch.cat([clean, clean])  # which become two views of each
        images, seen = augment.inputs(clean, labels, generator, config)
        seen_again = augment.second_view(clean, generator, config) if self.objective.two_views else None

        with autocast(images.device, precision):
            if isinstance(self.encoder, ResidualEncoder) and config.draws:
                codes = residual_codes(self.encoder, self.objective, seen, seen_again, generator)
                return self.objective(codes, images, generator=generator)
            if seen_again is None:
                return self.objective(self.encoder(seen), images, labels, generator=generator)
            features, again = self.encoder(torch.cat([seen, seen_again])).chunk(2)
            return self.objective(features, images, labels, second_view=again, generator=generator)

    def before_step(self, step: int) -> None:
        self.objective.before_step(step)

    def after_step(self) -> None:
        self.objective.after_step()


def _form_of(term: str, config: TrainConfig) -> str:
    """The authors' code has its own form of the two terms with critics. It knows no other estimator than `js`."""
    if config.original and term == "independence":
        return "independence-original"
    if config.original and term == "infomax" and config.infomax == "js":
        return "infomax-original"
    return term


def _extra_terms(model: Model, config: TrainConfig, task: Task) -> dict[str, Term]:
    """What settings add to the method's own terms, under the names by which a run's state knows them."""
    parts, steps = model.parts, config.first_steps
    terms: dict[str, Term] = {}
    if config.perceptual:
        terms["perceptual"] = Perceptual(Perception(), config.perceptual, config.focus, config.perceptual_shared)
    if config.variant == "sequential":
        terms["sequential"] = SolvedIndependence(parts, config.gamma, round(config.parting * steps))
    if isinstance(model.encoder, ResidualEncoder) and isinstance(task, Reconstruct):
        decoder = model.encoder.decoder
        if config.competition:
            start = round(config.copying_from * steps)
            terms["copying"] = Copying(parts, decoder.grid, config.gamma, config.detail_solo, start)
        if config.sketch_beta and len(parts) == 1:
            terms[SKETCH] = FirstStage(task, parts[0], decoder.width, config.sketch_beta)
        if config.even_synergy:
            terms["even-synergy"] = EvenSynergy(task, Scheduled(config.weight))
    if config.pretext:
        pretext = PRETEXTS[config.pretext]
        terms["pretext"] = Agreement(pretext, model.encoder, parts, config.competition, Scheduled(config.weight))
    if config.semi:
        rising = semi.RISES * steps
        weight = Scheduled(lambda step: config.semi_weight * config.weight(step) * min(1, step / rising))
        terms["semi"] = semi.SEMI[config.semi](weight, parts, (model.encoder, model.solvers[0]))
    if config.structure:
        terms["structure"] = Structure(config.structure)
    return terms
