"""Small images and runs that several test files share."""

import multiprocessing
import os
import re
import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from icp.cli import main
from icp.training.launch import open_data
from icp.training.options import Options, plan
from icp.training.run import Run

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


def make_run(discs, out, machine, settings=None, **options):
    options = {"preset": "quick", "method": ("icp",), "image_size": 16, "batch_size": 8, "steps": 20} | options
    (each,) = plan("folder", Options(data=discs, out=out, **options))
    each = replace(each, settings=replace(each.settings, **(settings or {})))
    data = open_data(each.settings, discs)
    return Run(each, data, machine.place(data), machine)


def command(*words):
    return [sys.executable, "-m", "icp", *map(str, words)]


def cpu_only(**extra):
    return os.environ | {"CUDA_VISIBLE_DEVICES": ""} | extra


def run_icp(*words, **options):
    return subprocess.run(command(*words), **{"capture_output": True, "text": True, "env": cpu_only()} | options)


def start_icp(log, *words, most_bytes=resource.RLIM_INFINITY):
    """`icp WORDS` in a real process, whose stderr goes to `log`. It is forked from one that has the slow imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["icp.cli", "icp.training.entrance", "sklearn.cluster", "sklearn.linear_model"])
    process = context.Process(target=_as_icp, args=(log, list(map(str, words)), cpu_only(), most_bytes))
    process.start()
    return process


def _as_icp(log, words, environment, most_bytes):
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    main(words)


def finish_icp(log, *words, **limits):
    """The exit code and stderr of `start_icp`."""
    process = start_icp(log, *words, **limits)
    process.join()
    return process.exitcode, log.read_text()
