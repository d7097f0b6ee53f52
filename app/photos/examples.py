"""Pictures to try. The photos are public-domain ones that scikit-image and matplotlib install."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import torch
from PIL import Image
from torch import Tensor

import icp

from .pictures import thumbnail, to_picture
from .uploads import see

PHOTOS = {
    "Eileen Collins": ("skimage", "data/astronaut.png"),
    "Grace Hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
    "A cat": ("skimage", "data/chelsea.png"),
    "A horse": ("skimage", "data/horse.png"),
    "A rocket": ("skimage", "data/rocket.jpg"),
    "A cup of coffee": ("skimage", "data/coffee.png"),
}
PORTRAITS, THINGS = list(PHOTOS)[:2], list(PHOTOS)[2:]


@dataclass(frozen=True)
class Example:
    """`decoded` is set for a model's own output, C×H×W, which must not be cropped a second time.

    `code` is set for those that a model has read.
    """

    name: str
    picture: Image.Image
    thumbnail: str
    decoded: Tensor | None = None
    code: list[float] | None = None


@cache
def photo(name: str) -> Example:
    package, path = PHOTOS[name]
    picture = icp.read_image((files(package) / path).read_bytes())
    return Example(name, picture, thumbnail(picture))


@cache
def decoded(model: icp.Model) -> list[Example]:
    """A model carries the codes of a few held-out images, and not the images, whose terms may forbid that."""
    images = model.decode(model.examples)
    pictures = [to_picture(image) for image in images]
    codes = model.examples.tolist()
    return [Example(f"Example {n + 1}", each, thumbnail(each), images[n], codes[n]) for n, each in enumerate(pictures)]


@cache
def encoded_portraits(model: icp.Model) -> list[Example]:
    """For a face model whose own examples lack their detail: photos that may be shown with it."""
    if not model.preprocessing.faces or model.detail.start == model.width:
        return []
    seen = {name: see(model, photo(name).picture, find_face=True).image for name in PORTRAITS}
    pictures = {name: to_picture(image[0]) for name, image in seen.items()}
    return [Example(n, each, thumbnail(each), code=model.encode(seen[n])[0].tolist()) for n, each in pictures.items()]


def most_typical(model: icp.Model) -> int:
    """The example nearest the mean. It is the clearest, and leaves each slider room on both sides."""
    mean, std = torch.tensor([(each.mean, each.std) for each in model.dimensions], dtype=torch.float32).T
    return int(((model.examples - mean) / std.clamp(min=1e-6)).norm(dim=1).argmin())
