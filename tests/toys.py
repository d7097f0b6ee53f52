"""Small images and runs that several test files share."""

import os
import re
import signal
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from forked import Forked
from PIL import Image, ImageDraw

from icp.config.request import make_request
from icp.training.planning import plan_runs
from icp.training.run import Run
from icp.training.run_data import open_data

ROOT = Path(__file__).parents[1]
COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


def draw_discs(folder, each=40, seed=0):
    """A subfolder for each colour, with one disc of that colour somewhere in each image."""
    random = np.random.default_rng(seed)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(each):
            image = Image.new("RGB", (32, 32), (int(random.integers(60)),) * 3)
            ImageDraw.Draw(image).circle(tuple(random.uniform(9, 23, 2)), random.uniform(6, 9), colour)
            image.save(folder / name / f"{number}.png")
    return folder


def blocks(page, language="python"):
    """The examples on a page of the docs."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / f"docs/{page}.md").read_text())
    return [text for kind, text in found if kind == language]


def plan(recipe, *, terms=(), parts=None, **flags):
    """The runs that these flags would train."""
    return plan_runs(make_request(recipe, flags, terms=terms, parts=parts))


def make_run(discs, out, machine, settings=None, terms=(), **options):
    options = {"preset": "quick", "method": ("icp",), "image_size": 16, "batch_size": 8, "steps": 20} | options
    (each,) = plan("folder", data=discs, out=out, terms=terms, **options)
    each = replace(each, config=replace(each.config, **(settings or {})))
    return Run(each, open_data(each.config, discs), machine)


@contextmanager
def interrupted(step, trainer=Run):
    """Ctrl-C, as that step is taken."""
    advance = trainer.advance

    def interrupting(self):
        advance(self)
        if self.progress.steps == step:
            os.kill(os.getpid(), signal.SIGINT)

    with mock.patch.object(trainer, "advance", interrupting), suppress(KeyboardInterrupt, SystemExit):
        yield


def cpu_only(**extra):
    return os.environ | {"CUDA_VISIBLE_DEVICES": ""} | extra


def start_icp(*words, **options):
    return Forked("icp.cli", *words, **{"env": cpu_only()} | options)


def run_icp(*words, **options):
    return start_icp(*words, **options).wait()
