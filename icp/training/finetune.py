"""`--init-from`: the model that a run starts from, and the copying of its weights."""

import os
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..base.errors import UserError
from ..base.storage import checksum
from ..config.schema import TrainConfig
from ..model.core import Model
from ..model.loading import load
from ..networks.own import OWN, Own


@dataclass(frozen=True, eq=False)
class Origin:
    """`name` may go on a card: it is a Hub id or a bundled name, or else a stand-in for the path."""

    model: Model
    config: TrainConfig
    name: str

    @classmethod
    def open(cls, source: str, own: Own) -> Self:
        model = load(source, **own.given)
        name = "MODEL" if os.path.exists(os.path.expanduser(source)) else source
        return cls(model, TrainConfig.from_json(model.info["training"]), name)

    def marks(self, new_task: str) -> dict[str, str]:
        """The settings that tell a run from this model from any other."""
        old = self.model.architecture
        encoder = old.encoder or f"{old.task}:{old.network}"
        borrowed = encoder.partition(":")[0] not in (OWN, new_task)
        return {"start": checksum(self.model.state_dict())[:16], "encoder": encoder if borrowed else ""}

    def copy_weights(self, model: Model) -> str:
        """Copy the weights that fit into `model`, and say what they were."""
        same_task = model.task == self.model.task
        alike = same_task and model.labels == self.model.labels
        given = self.model.state_dict()
        if not same_task:  # an encoder of two stages draws the sketch, which was the decoder's
            given |= {name.replace("solvers.0.sketch.", "encoder.sketch."): each for name, each in given.items()}
        wanted = model.state_dict()
        weights = [name for name, tensor in wanted.items() if tensor.is_floating_point() and tensor.numel()]
        offered = [name for name in weights if alike or name.startswith("encoder.")]
        fitting = [name for name in offered if name in given and given[name].shape == wanted[name].shape]
        if not fitting:
            raise UserError(
                f"No weight of the model in --init-from fits this run: it has {_networks(self.model)}, and the run "
                f"has {_networks(model)}. Leave out the flags that change those."
            )
        model.load_state_dict({name: given[name] for name in fitting}, strict=False)

        what = "all of its weights" if alike else "its encoder"
        if len(fitting) < len(offered):
            copied = sum(wanted[name].numel() for name in fitting)
            total = sum(wanted[name].numel() for name in offered)
            what = f"the {copied:,} of {total:,} weights that fit"
            if not alike:
                what += ", of the encoder"
        if not alike:
            what += " alone, since the classes differ" if same_task else " alone, since the task differs"
        return f"Started from {self.model.full_name} on {self.model.info['data']['description']}, with {what}."

    def pass_on_data_record(self, model: Model) -> None:
        """What this model learned from, and the terms of that, hold for one that started from it."""
        if model.learned_from is not None and self.model.learned_from is not None:
            model.learned_from = np.union1d(model.learned_from, self.model.learned_from)
        terms = self.model.info["data"]["terms"]
        if terms not in model.info["data"]["terms"]:
            model.info["data"]["terms"] += f" The terms of the model that it started from apply too: {terms}"


def _networks(model: Model) -> str:
    shape, view = model.architecture, model.preprocessing
    kind = f"{shape.encoder.partition(':')[2] or shape.network} networks"
    if shape.trunk:
        kind = f"frozen {kind}"
    if shape.detail:
        kind += " with a detail map"
    parts = " + ".join(f"{part.name} {part.width}" for part in model.parts)
    return f"{kind} for {view.channels}×{view.size}×{view.size} images and the parts {parts}"
