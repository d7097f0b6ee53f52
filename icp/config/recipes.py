"""For each kind of data, the presets of each task that it serves. `base.datasets` names each data set's recipe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ..base.datasets import DATASETS
from ..base.errors import UserError
from . import presets as p
from .options import Options
from .preset import Preset

Presets = Callable[[str | None, bool], dict[str, Preset]]  # a backbone, and whether it is frozen -> presets by name


@dataclass(frozen=True)
class Recipe:
    """The default task comes first, and so does each task's default preset. `own_data` is the user's to give."""

    tasks: Mapping[str, Presets]
    own_data: bool = False

    @property
    def default_task(self) -> str:
        return next(iter(self.tasks))

    def task_of(self, options: Options) -> str:
        return options.task or ("classify" if options.classify else self.default_task)


def _fixed(**presets: Preset) -> Presets:
    return lambda backbone, freeze: presets


def _classifiers(quick: Preset, frozen: Preset, classes: int | None = None) -> Presets:
    def presets(backbone: str | None, freeze: bool) -> dict[str, Preset]:
        if freeze:
            return {"quick": frozen}
        if backbone and "/" in backbone:
            return {"quick": p.PRETRAINED, "paper": p.PRETRAINED}
        paper = p.paper_classifier(backbone or "resnet20", classes)
        return {"quick": p.as_wide_as(quick, backbone), "paper": p.as_wide_as(paper, paper.backbone)}

    return presets


def _cifar(classes: int) -> Recipe:
    return Recipe(
        {
            "classify": _classifiers(p.CIFAR, p.FROZEN_CIFAR, classes),
            "reconstruct": _fixed(quick=replace(p.PHOTOS, image_size=32)),
            "embed": _fixed(quick=p.EMBED),
        }
    )


def _factors(quick: Preset, parted: Preset, paper: Preset) -> Recipe:
    embed = replace(p.EMBED, channels=quick.channels, mirror=False)
    return Recipe({"reconstruct": _fixed(quick=quick, parted=parted, paper=paper), "embed": _fixed(quick=embed)})


RECIPES = {
    "faces": Recipe(
        {
            "reconstruct": _fixed(
                base=p.BASE_FACES,
                large=p.LARGE_FACES,
                sharp=p.SHARP_FACES,
                quick=replace(p.PHOTOS, crop=148 / 178, steps=8_000),
                paper=p.PAPER_PHOTOS,
            ),
            "embed": _fixed(quick=replace(p.EMBED, image_size=64, crop=148 / 178)),
        }
    ),
    "sprites": _factors(
        p.SPRITES,
        p.PARTED_SPRITES,
        replace(p.PAPER_FACTORS, steps=350_000, beta=10.0, solver_weight=0.5, full_weight_from=250_000),
    ),
    "rendered-faces": _factors(p.FACES, p.PARTED_FACES, replace(p.PAPER_FACTORS, steps=100_000, beta=4.0)),
    "scenes": _factors(
        replace(p.FACES, channels=3), p.PARTED_SCENES, replace(p.PAPER_FACTORS, channels=3, steps=300_000, beta=4.0)
    ),
    "ten-classes": _cifar(10),
    "hundred-classes": _cifar(100),
    "own-images": Recipe(
        {
            "reconstruct": _fixed(base=p.BASE, large=p.LARGE, sharp=p.SHARP, quick=p.PHOTOS, paper=p.PAPER_PHOTOS),
            "classify": _classifiers(p.OWN_CLASSES, p.FROZEN),
            "embed": _fixed(quick=replace(p.EMBED, image_size=64, batch_size=64, steps=2_000)),
        },
        own_data=True,
    ),
}


def recipe_of(data: str) -> Recipe:
    if not isinstance(data, str) or data not in DATASETS:
        raise UserError(f"There is no recipe {data!r}. Use one of {', '.join(DATASETS)}.")
    return RECIPES[DATASETS[data].recipe]


def presets(data: str, backbone: str | None, task: str, freeze: bool = False) -> dict[str, Preset]:
    """A data set's presets for a task by name, the default first."""
    if task not in recipe_of(data).tasks:
        serving = [name for name in DATASETS if task in recipe_of(name).tasks]
        raise UserError(f"{data} has nothing to {task} by. Use --task {task} with one of {', '.join(serving)}.")
    return recipe_of(data).tasks[task](backbone, freeze)
