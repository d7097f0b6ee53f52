"""Whose data and weights a model builds on, as its records tell."""

import re
import shlex
from typing import NamedTuple

from ..base.datasets import DATASETS
from ..model.core import Model
from ..model.hub import is_repo_id

# How a recorded `icp train` command, or `icp.train` call, names the model that it started from.
ORIGIN = re.compile(
    r"""(?<=--init-from )(?:'[^']*'|"'"|[^\s'"])+|(?<=init_from=)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
)


class PublicSet(NamedTuple):
    """A public data set, which a model's terms name by `mention`. The rest is in the words of the Hub."""

    mention: str
    dataset: str | None = None
    licence: str | None = None  # one that the Hub knows
    restriction: tuple[str, str] | None = None  # the name and the address of terms that it does not know


PUBLIC_SETS = (
    PublicSet(
        "CelebA is by",
        dataset="flwrlabs/celeba",
        restriction=("celeba-non-commercial-research", "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html"),
    ),
    PublicSet("Basel Face Model", restriction=("basel-face-model", "https://faces.dmi.unibas.ch/bfm/")),
    PublicSet("CIFAR-10 is by", dataset="uoft-cs/cifar10"),
    PublicSet("CIFAR-100 is by", dataset="uoft-cs/cifar100"),
    PublicSet("dSprites is by", licence="apache-2.0"),
    PublicSet("3D Shapes is by", licence="apache-2.0"),
    PublicSet("MPI3D is by", licence="cc-by-4.0"),
    PublicSet("ICT-FaceKit", licence="mit"),
)


def has_own_data(model: Model) -> bool:
    """Whether it learned from a user's own data at any stage: its run, the model before that, its prior or outliers.

    Each of those stages adds its data's terms to the model's.
    """
    data = model.info["data"]
    return data["name"] == "folder" or data["name"] not in DATASETS or "user's own" in data["terms"]


def may_have_own_pictures(model: Model) -> bool:
    """The celeba recipe takes any folder of numbered faces for a subset of CelebA."""
    return has_own_data(model) or "CelebA subset" in model.info["data"]["description"]


def licence_fields(model: Model) -> dict[str, str]:
    """For a card's front matter. A restriction always holds, and an open licence only if all the data is under it."""
    used = _public_sets(model)
    for each in used:
        if each.restriction:
            name, link = each.restriction
            return {"license": "other", "license_name": name, "license_link": link}
    licences = {each.licence for each in used}
    if len(licences) == 1 and used[0].licence and not has_own_data(model):
        return {"license": used[0].licence}
    return {}


def datasets(model: Model) -> list[str]:
    """The Hub ids of the public data sets that it learned from."""
    return [each.dataset for each in _public_sets(model) if each.dataset]


def base_models(model: Model) -> list[str]:
    """The Hub ids of the model that it started from, and of its pretrained backbone."""
    names = [*map(_unquoted, ORIGIN.findall(model.info["run"]["command"])), model.info["training"].get("backbone")]
    return [name for name in dict.fromkeys(names) if name and _is_on_hub(name)]


def without_paths(command: str) -> str:
    """A recorded command, with a stand-in for a model that it names by its place on the disk."""

    def shown(origin: re.Match[str]) -> str:
        name = _unquoted(origin[0])
        if _is_on_hub(name) or name.startswith("bundled:"):
            return origin[0]
        return "'MODEL'" if command.startswith("icp.train") else "MODEL"

    return ORIGIN.sub(shown, command)


def _public_sets(model: Model) -> list[PublicSet]:
    return [each for each in PUBLIC_SETS if each.mention in model.info["data"]["terms"]]


def _unquoted(word: str) -> str:
    try:
        return shlex.split(word)[0]
    except ValueError:  # Python's escapes are not a shell's, and no Hub id needs any
        return ""


def _is_on_hub(name: str) -> bool:
    return is_repo_id(name) and not name.lower().endswith(".zip")
