"""`--init-from`: the model that a run starts from, which lends it its networks, its sizes and its weights."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...base.errors import UserError
from ...base.storage import checksum
from ...config import recipes
from ...config.config_files import widths
from ...config.effects import unused
from ...config.options import Options
from ...config.preset import Preset
from ...config.settings import Settings
from ...model.core import Model
from ...model.loading import load
from ...networks.own import OWN, Own
from ...objective.methods import METHODS
from ...objective.parts import Part
from ...objective.tasks import TASKS
from ...variants.registry import VARIANTS

VIEW = ("fit", "crop", "pixel_range")
GENTLE = 0.25  # of the preset's rate, for a model that already does the task


@dataclass(frozen=True, eq=False)
class Origin:
    """`name` may go on a card: it is a Hub id, or else a stand-in for the path."""

    model: Model
    settings: Settings
    name: str

    @classmethod
    def open(cls, source: str | os.PathLike[str], own: Own) -> Self:
        model = load(source, **own.given)
        name = "MODEL" if os.path.isdir(os.path.expanduser(source)) else str(source)
        return cls(model, Settings.from_json(model.info["training"]), name)

    def under(
        self, recipe: str, task: str, options: Options, parts: Sequence[Part] | None
    ) -> tuple[Options, Sequence[Part] | None]:
        """`options` and `parts`, with this model's method, networks and sizes wherever they are silent."""
        old = self.settings
        own = Options(image_size=old.image_size, channels=3 if old.channels == 3 else 1).over(widths(old))
        if self.model.variant.width_follows_size and options.image_size not in (None, old.image_size):
            own = own.but(y_width=None)
        if task == old.task:
            if options.freeze and not (options.backbone or old.freeze):
                raise UserError("The model in --init-from has no frozen trunk to go on with. Leave out --freeze.")
            own = own.but(backbone=old.backbone, freeze=old.freeze and options.backbone in (None, old.backbone))
            if old.preset in recipes.presets(recipe, old.backbone, task, old.freeze):
                own = own.but(preset=old.preset)
        elif old.freeze:
            raise UserError("A model on a frozen trunk can only start another classifier. Add --classify.")
        elif TASKS[task].draws:
            own = own.but(preset="quick")
        if parts is None and not options.method:
            parts = None if old.method in METHODS else old.parts
            renamed = self.model.draws and not TASKS[task].draws
            own = own.but(method=(_as_classifier(old.method) if renamed else old.method,))
        return options.over(own), parts

    def tune(self, preset: Preset, recipe: str) -> Preset:
        """It sees pictures as it did. If it does the task already, it needs neither the full rate nor a first phase."""
        old = self.settings
        if recipes.recipe_of(recipe).own_data and recipes.recipe_of(old.recipe).own_data:
            preset = replace(preset, **{name: getattr(old, name) for name in VIEW})
        if not unused("network_width", old):
            preset = replace(preset, network_width=old.network_width, network_depth=old.network_depth)
        if preset.task != old.task:
            return preset
        if preset.full_weight_after:
            preset = replace(preset, full_weight_after=None, solver_weight=1.0)
        preset = replace(preset, squeeze=(), **VARIANTS[preset.variant].warm_start)
        rate = preset.lr * (1 if preset.freeze else GENTLE)
        perceptual = preset.perceptual if old.perceptual else 0.0
        return replace(preset, lr=rate, likelihood=old.likelihood, pretext=old.pretext, perceptual=perceptual)

    def marks(self, new_task: str) -> dict[str, str]:
        """The settings that tell a run from this model from any other."""
        old = self.model.architecture
        task, _, network = (old.encoder or f"{old.task}:{old.network}").partition(":")
        borrowed = task not in (OWN, new_task)
        return {"start": checksum(self.model.state_dict())[:16], "encoder": f"{task}:{network}" if borrowed else ""}

    def lend(self, model: Model) -> str:
        """Copy the weights that fit into `model`, and say what they were."""
        alike = (model.task, model.labels) == (self.model.task, self.model.labels)
        given, wanted = self.model.state_dict(), model.state_dict()
        if model.task != self.model.task:
            given |= self.model.variant.weights_alone(given)
        weights = [name for name, tensor in wanted.items() if tensor.is_floating_point() and tensor.numel()]
        offered = [name for name in weights if alike or name.startswith("encoder.")]
        fitting = [name for name in offered if name in given and given[name].shape == wanted[name].shape]
        if not fitting:
            old, new = (_networks(each) for each in (self.model, model))
            raise UserError(
                f"No weight of the model in --init-from fits this run: it has {old}, and the run has {new}. "
                "Leave out the flags that change those."
            )
        model.load_state_dict({name: given[name] for name in fitting}, strict=False)
        what = "all of its weights" if alike else "its encoder"
        if len(fitting) < len(offered):
            counts = (sum(wanted[name].numel() for name in names) for names in (fitting, offered))
            what = "the {:,} of {:,} weights that fit".format(*counts) + ("" if alike else ", of the encoder")
        why = (
            ""
            if alike
            else f" alone, since the {'classes differ' if model.task == self.model.task else 'task differs'}"
        )
        return f"Started from {self.model.full_name} on {self.model.info['data']['description']}, with {what}{why}."

    def hand_down(self, model: Model) -> None:
        """What this model learned from, and the terms of that, hold for one that started from it."""
        if model.learned_from is not None and self.model.learned_from is not None:
            model.learned_from = np.union1d(model.learned_from, self.model.learned_from)
        if (terms := self.model.info["data"]["terms"]) not in model.info["data"]["terms"]:
            model.info["data"]["terms"] += f" The terms of the model that it started from apply too: {terms}"


def _networks(model: Model) -> str:
    shape, view = model.architecture, model.preprocessing
    parts = " + ".join(f"{part.name} {part.width}" for part in model.parts)
    network = shape.encoder.partition(":")[2] or shape.network
    kind = f"{'frozen ' * bool(shape.trunk)}{network} networks{' with a detail map' * bool(shape.detail)}"
    return f"{kind} for {view.channels}×{view.size}×{view.size} images and the parts {parts}"


def _as_classifier(method: str) -> str:
    """The same parts and terms go by another name where the target is a label: β-VAE is VIB×2."""
    own = METHODS.get(method)
    return next((name for name, each in METHODS.items() if own and replace(each, title=own.title) == own), method)
