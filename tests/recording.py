"""What a release does, measured through its public surface, so that the same code can measure any later commit.

To pin a release, run `python tests/recording.py tests/released/N` at its commit. Never record a folder twice.
"""

import inspect
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import icp

METHODS = [
    "baseline",
    "vib",
    "dim",
    "vib-x2",
    "dim-x2",
    "beta-vae",
    "beta-tcvae",
    "icp-all",
    "icp-com",
    "icp",
    "icp-tc",
]
MODEL_NAMES = ["encode", "posterior", "decode", "classify", "prepare", "sample", "span", "plots", "save", "solve"]
CALLABLES = [
    *(f"Model.{name}" for name in MODEL_NAMES),
    *(f"Objective.{name}" for name in ("forward", "codes", "solve")),
    *(f"{task}.{name}" for task in ("Classify", "Reconstruct") for name in ("solver", "loss", "answer")),
    *(f"metrics.{name}" for name in ("gap", "singular_values", "active_dimensions")),
    *(f"metrics.{name}_bound" for name in ("kl", "label", "infonce", "probe")),
    *("images.read_image", "cli.main", "data.Dataset.batch", "data.Dataset.to"),
]
COMMANDS = [*(f"icp {name}" for name in ("train", "evaluate", "traverse", "classify", "encode", "report", "push"))]
COMMANDS += ["icp_app", "icp_app.deploy"]
# As a user would type them: with no --preset, and so with whatever was the default then.
STOPPED = {"reconstruct": "--method icp-tc --image-size 8 --channels 1 --z-width 2 --steps 40 --fp32"}


def write_waves(folder):
    y, x = np.mgrid[:8, :8]
    for n in range(40):
        (folder / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        pixels = ((x * (n % 5 + 1) + y * (n // 5 + 1)) * 6 % 256).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "ab"[n % 2] / f"{n:02}.bmp")
    return folder


def sketch(tensor):
    """A tensor's length, and its projections on two fixed directions."""
    values = tensor.detach().double().flatten().numpy()
    directions = np.random.RandomState(0).standard_normal((2, len(values)))
    return [float(f"{value:.6g}") for value in (np.linalg.norm(values), *directions @ values)]


def find(path):
    found = icp
    for name in path.split("."):
        found = getattr(found, name, None) or __import__(f"icp.{name}", fromlist=["_"])
    return found


def signature(path):
    parameters = inspect.signature(find(path)).parameters.values()
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters]


def public_names():
    names = [*icp.__all__, *(f"{name}.{each}" for name in ("metrics", "data") for each in find(name).__all__)]
    return sorted(set(names) - {"data", "metrics", "UserError"})


def flags(command):
    module, *words = command.split()
    script = f"from {module}{'' if '.' in module else '.cli'} import main; main()"
    text = subprocess.check_output([sys.executable, "-c", script, *words, "--help"], text=True)
    return sorted(set(re.findall(r"(?m)^│ (--[a-z0-9-]+)", text)))


def routes(url):
    from gradio_client import Client

    found = Client(url, verbose=False, analytics_enabled=False).view_api(return_format="dict")["named_endpoints"]
    return {
        route: {
            "parameters": [each["parameter_name"] for each in about["parameters"]],
            "returns": [each["label"] for each in about["returns"]],
            "models": about["parameters"][1]["type"]["enum"],
        }
        for route, about in found.items()
    }


def outputs(folder):
    model = icp.load(folder)
    size, channels = model.preprocessing.size, model.preprocessing.channels
    blocks = torch.tensor(np.random.RandomState(0).rand(2, channels, 4, 4), dtype=torch.float32)
    images = torch.nn.functional.interpolate(blocks, size, mode="bilinear")
    mean, std = model.posterior(images)
    found = {"mean": mean, "std": std}
    for part in (None, *(part.name for part in model.parts)):
        found[f"answer/{part}"] = model.classify(images, part) if model.labels else model.decode(mean, part)
    return {name: sketch(tensor) for name, tensor in found.items()}


def first_step(data, out, method, classify, **more):
    """The terms as logged, and each network's gradient, which is what the optimiser's momentum holds after one step."""
    options = {"image_size": 8, "z_width": 3, "y_width": 2, "alpha": 0.7, "beta": 1.5, "gamma": 0.3, "fp32": True}
    icp.train(
        "folder", data=data, out=out, method=method, classify=classify, preset="quick", steps=1, **options, **more
    )
    folder = Path(out, method, "seed-0")
    logs = EventAccumulator(str(folder / "logs")).Reload()
    names = [name for name in logs.Tags()["scalars"] if not name.startswith(("lr", "plane", "validation"))]
    state = load_file(folder / "state/state.safetensors")
    gradients = {}
    for network in ("encoder", "solvers", "critics", "predictors"):
        slots = sorted(key for key in state if re.match(rf"(exp_avg|momentum)/(.*\.)?{network}\.", key))
        if slots:
            gradients[network] = sketch(torch.cat([state[key].flatten() for key in slots]))
    return {"terms": {name: logs.Scalars(name)[0].value for name in names}, "gradients": gradients}


def stopped_command(task, data, out):
    return ["train", "folder", "--data", str(data), "--out", str(out), *STOPPED[task].split()]


def stop_halfway(task, data, out):
    """Ctrl-C, as the twentieth step is taken."""
    from icp.training.loop.run import Run

    advance = Run.advance

    def interrupting(run):
        advance(run)
        if run.progress.steps == 20:
            os.kill(os.getpid(), signal.SIGINT)

    Run.advance = interrupting
    try:
        find("cli.main")(stopped_command(task, data, out))
    except SystemExit:
        Run.advance = advance
    (folder,) = Path(out).glob("*/seed-0")
    for path in [*folder.rglob("*")]:
        if path.is_file() and path.name != "state.safetensors":
            path.unlink()


def planned_settings():
    from icp.config.options import Options
    from icp.training.runs.planning import plan

    cases = [(recipe, {}) for recipe in ("celeba", "dsprites", "faces3d", "cifar10", "cifar100", "folder")]
    cases += [("folder", {"classify": True}), ("folder", {"classify": True, "backbone": "timm/resnet18.a1_in1k"})]
    cases += [(r, {"backbone": b}) for r in ("cifar10", "cifar100") for b in ("vgg16", "googlenet", "densenet40")]
    methods = ("icp", "icp-tc", "beta-vae", "beta-tcvae")
    return {
        each.command.replace(" --preset quick", ""): each.settings.to_json()
        for recipe, options in cases
        for preset in ("quick", "paper")
        for each in plan(recipe, Options(data=Path("DATA"), method=methods, preset=preset, **options))
    }


def record(folder):
    from app_fixtures import running

    def write(name, values):
        lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
        with open(folder / f"{name}.json", "x") as file:
            file.write(f"{{\n{lines}\n}}\n")

    bundled = Path(icp.__file__).parents[1] / "app/checkpoints"
    write("signatures", {path: signature(path) for path in [*public_names(), *CALLABLES]})
    write("flags", {command: flags(command) for command in COMMANDS})
    write("settings", planned_settings())
    write("outputs", {path.relative_to(bundled).as_posix(): outputs(path) for path in sorted(bundled.glob("*/*"))})
    with running([sys.executable, "-m", "icp_app"]) as url:
        write("routes", routes(url))
    with tempfile.TemporaryDirectory() as scratch:
        data, steps, finished = write_waves(Path(scratch, "waves")), {}, {}
        for task in ("reconstruct", "classify"):
            steps |= {f"{task}/{m}": first_step(data, Path(scratch, task), m, task == "classify") for m in METHODS}
        for task in STOPPED:
            stop_halfway(task, data, folder / "stopped" / task)
            find("cli.main")(stopped_command(task, data, whole := Path(scratch, "whole", task)))
            finished[task] = outputs(next(whole.glob("*/seed-0")))
        write("steps", steps)
        write("finished", finished)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
