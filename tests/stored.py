"""The models and stopped runs in `formats/`: their toy data, how to unpack them, and what they are asked.

It uses only the public API, so that the release that wrote them and every later one can run it.
"""

import lzma
import shutil
from pathlib import Path

import numpy as np
import torch
from PIL import Image

FORMATS = Path(__file__).parent / "formats"


def write_discs(folder):
    """400 pictures of 16 px, in `red/` and `blue/`. Each has one disc, and no two are the same."""
    random = np.random.RandomState(0)  # its stream is frozen, unlike that of `default_rng`
    y, x = np.mgrid[:16, :16]
    for number in range(400):
        name, colour = [("red", (220, 30, 30)), ("blue", (30, 30, 220))][number % 2]
        down, across = random.uniform(5, 10, 2)
        inside = np.hypot(y - down, x - across) < random.uniform(3.5, 5.5)
        pixels = np.where(inside[..., None], colour, random.randint(0, 60, (16, 16, 1)))
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number:03}.bmp")
    return folder


def unpack(name, out):
    """Copy a fixture such as `3/prior` to `out`, which then is its command's --out, and give the run's folder."""
    shutil.copytree(FORMATS / name, out, ignore=shutil.ignore_patterns("answers.json"))
    for packed in list(out.rglob("*.xz")):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        packed.unlink()
    (folder,) = out.glob("*/seed-0")
    return folder


def sketch(tensor):
    """A tensor's length, and its projections on two fixed directions."""
    values = tensor.detach().double().flatten().numpy()
    directions = np.random.RandomState(0).standard_normal((2, len(values)))
    return [float(f"{value:.6g}") for value in (np.linalg.norm(values), *directions @ values)]


def answers(model):
    """The names that a model has stored, and a sketch of what each of its networks and arrays gives."""
    view = model.preprocessing
    blocks = torch.tensor(np.random.RandomState(0).rand(2, view.channels, 4, 4), dtype=torch.float32)
    images = torch.nn.functional.interpolate(blocks, view.size, mode="bilinear")
    mean, std = model.posterior(images)
    ranges = [[each.mean, each.std, each.low, each.high, each.effect] for each in model.dimensions]
    found = {"mean": mean, "std": std, "dimensions": torch.tensor(ranges)}
    for part in ("joint", *(part.name for part in model.parts)):
        found[part] = model.decode(mean, part) if model.draws else model.classify(images, part)
    if model.draws:
        found["examples"] = model.examples
    else:
        found["strangeness"] = model.strangeness(images)
    if model.directions:
        found["directions"] = torch.tensor([each.vector for each in model.directions])
    if model.prior:
        found["sample"] = model.sample(2, seed=0)
    names = {"parts": [part.name for part in model.parts], "labels": model.labels, "attributes": model.attributes}
    return {"names": names, "sketches": {name: sketch(tensor) for name, tensor in found.items()}}
