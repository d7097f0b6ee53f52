"""Pictures to try: public-domain photos that scikit-image and matplotlib install, and held-out drawn images."""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

import torch
from PIL import Image

import icp

from .pictures import data_uri, thumbnail
from .uploads import Sight, see

PHOTOS = {
    "Eileen Collins": ("skimage", "data/astronaut.png"),
    "Grace Hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
    "A cat": ("skimage", "data/chelsea.png"),
    "A horse": ("skimage", "data/horse.png"),
    "A rocket": ("skimage", "data/rocket.jpg"),
    "A cup of coffee": ("skimage", "data/coffee.png"),
}
PORTRAITS, THINGS = list(PHOTOS)[:2], list(PHOTOS)[2:]
HELD_OUT = Path(__file__).with_name("held_out")  # for each drawn data set, a strip of images from its test split
CLEAR_SEED = 21  # of a sample that is clear in the bundled face model
REMEMBERED = 16  # models; a run in training is a new one at every save


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    picture: Image.Image
    thumbnail: str


@cache
def photo(name: str) -> Example:
    package, path = PHOTOS[name]
    picture = icp.read_image((files(package) / path).read_bytes())
    return Example(name, picture, thumbnail(picture))


def held_out(model: icp.Model) -> list[Example]:
    """Real test images, if the model learned from a set that the project draws."""
    return _strips().get(model.info["data"]["name"], [])


def takes_photos(model: icp.Model) -> bool:
    """A model of a drawn set does not: it turns any picture into one of those."""
    return not held_out(model)


@cache
def _strips() -> dict[str, list[Example]]:
    found = {}
    for path in HELD_OUT.glob("*.png"):
        strip = icp.read_image(path)
        side = strip.width
        pictures = [strip.crop((0, top, side, top + side)) for top in range(0, strip.height, side)]
        found[path.stem] = [Example(f"Test image {n}", each, data_uri(each)) for n, each in enumerate(pictures, 1)]
    return found


def real(model: icp.Model) -> list[Example]:
    """Pictures that no model drew and that this one did not learn from, as near its own kind as the app has."""
    return held_out(model)[:8] or [photo(name) for name in (PORTRAITS if model.preprocessing.faces else PHOTOS)]


@lru_cache(REMEMBERED * 4)
def sight(model: icp.Model, example: Example, find_face: bool = True) -> Sight:
    return see(model, example.picture, find_face)


@lru_cache(REMEMBERED)
def unsmiling(model: icp.Model) -> torch.Tensor | None:
    """1×D: a sample on which every slider of a face model shows. One portrait smiles, and the other wears a cap."""
    return model.sample(1, CLEAR_SEED, {"smiling": -1}) if model.prior and "smiling" in model.attributes else None


def typical_first(model: icp.Model) -> list[int]:
    """The examples' numbers. The one nearest the mean is the clearest, and leaves each slider room on both sides."""
    mean, std = torch.tensor([(each.mean, each.std) for each in model.dimensions], dtype=torch.float32).T
    first = int(((model.examples - mean) / std.clamp(min=1e-6)).norm(dim=1).argmin())
    return sorted(range(len(model.examples)), key=lambda number: number != first)
