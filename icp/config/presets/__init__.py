"""For each kind of data, the presets of each task that it serves. `base.datasets` names each data set's recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...base.datasets import DATASETS
from ...base.errors import UserError
from ...objective.parts import TaskName
from . import celeba, cifar, factors, folder
from .embedding import embedding
from .preset import Preset


@dataclass(frozen=True)
class Recipe:
    """The default task comes first, and so does each task's default preset."""

    tasks: Mapping[TaskName, Mapping[str, Preset]]
    own_data: bool = False  # whether the data is the user's to give
    classes: int | None = None  # if the paper has a recipe for so many

    @property
    def default_task(self) -> TaskName:
        return next(iter(self.tasks))

    @property
    def default_name(self) -> str:
        return next(iter(self.tasks[self.default_task]))

    @property
    def default(self) -> Preset:
        return self.tasks[self.default_task][self.default_name]


def _with_factors(quick: Preset, parted: Preset, paper: Preset) -> Recipe:
    embed = embedding(channels=quick.config.channels, mirror=False)
    return Recipe({"reconstruct": {"quick": quick, "parted": parted, "paper": paper}, "embed": {"quick": embed}})


def _cifar(classes: int) -> Recipe:
    return Recipe(
        {
            "classify": {"quick": cifar.QUICK},
            "reconstruct": {"quick": cifar.RECONSTRUCT},
            "embed": {"quick": embedding()},
        },
        classes=classes,
    )


RECIPES = {
    "faces": Recipe(
        {
            "reconstruct": {"base": celeba.BASE, "large": celeba.LARGE, "quick": celeba.QUICK, "paper": celeba.PAPER},
            "embed": {"quick": embedding(image_size=64, crop=celeba.FACE)},
        }
    ),
    "sprites": _with_factors(factors.SPRITES_QUICK, factors.SPRITES_PARTED, factors.SPRITES_PAPER),
    "rendered-faces": _with_factors(factors.FACES_QUICK, factors.FACES_PARTED, factors.FACES_PAPER),
    "scenes": _with_factors(factors.SCENES_QUICK, factors.SCENES_PARTED, factors.SCENES_PAPER),
    "ten-classes": _cifar(10),
    "hundred-classes": _cifar(100),
    "own-images": Recipe(
        {
            "reconstruct": {"base": folder.BASE, "large": folder.LARGE, "quick": folder.QUICK, "paper": celeba.PAPER},
            "classify": {"quick": folder.CLASSIFY},
            "embed": {"quick": embedding(image_size=64, batch_size=64, steps=2_000)},
        },
        own_data=True,
    ),
}


def recipe_of(data: str) -> Recipe:
    if not isinstance(data, str) or data not in DATASETS:
        raise UserError(f"There is no recipe {data!r}. Use one of {', '.join(DATASETS)}.")
    return RECIPES[DATASETS[data].recipe]


def presets_of(data: str, task: TaskName, backbone: str | None = None, freeze: bool = False) -> Mapping[str, Preset]:
    """A data set's presets for a task by name, the default first. A classifier's depend on its backbone."""
    recipe = recipe_of(data)
    if task not in recipe.tasks:
        serving = [name for name in DATASETS if task in recipe_of(name).tasks]
        raise UserError(f"{data} has nothing to {task} by. Use --task {task} with one of {', '.join(serving)}.")
    if task != "classify":
        return recipe.tasks[task]
    if freeze:
        return {"quick": folder.FROZEN if recipe.own_data else cifar.FROZEN}
    if backbone and "/" in backbone:
        return {"quick": folder.PRETRAINED, "paper": folder.PRETRAINED}
    quick = recipe.tasks[task]["quick"]
    if width := cifar.BACKBONE_WIDTHS.get(backbone or ""):
        quick = replace(quick, config=replace(quick.config, z_width=width, y_width=width))
    return {"quick": quick, "paper": cifar.paper(backbone or "resnet20", recipe.classes)}
