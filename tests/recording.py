"""What a release does, measured through its public surface, so that the same code can measure any later commit.

To pin a release, run `python tests/recording.py tests/released/N` at its commit. Never record a folder twice.
"""

import inspect
import json
import lzma
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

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
RIVALS = ["factor-vae", "dip-vae-i", "dip-vae-ii", "annealed-vae"]
PRETEXTS = ["simclr", "moco", "simsiam", "byol", "swav", "vicreg"]
ATTRIBUTES = ["Eyeglasses", "Blond_Hair", "Bangs", "Goatee"]
MODEL_NAMES = ["encode", "posterior", "decode", "classify", "prepare", "sample", "span", "plots", "save", "solve"]
MODEL_NAMES += ["edit", "familiar", "forward"]
CALLABLES = [
    *(f"Model.{name}" for name in MODEL_NAMES),
    *(f"Objective.{name}" for name in ("forward", "codes", "solve", "before_step", "after_step")),
    *(f"Term.{name}" for name in ("forward", "feed", "before_step", "after_step")),
    *(f"{task}.{name}" for task in ("Classify", "Reconstruct") for name in ("solver", "loss", "answer")),
    *(f"metrics.{name}" for name in ("gap", "singular_values", "active_dimensions")),
    *(f"metrics.{name}_bound" for name in ("kl", "label", "infonce", "probe")),
    *("images.read_image", "cli.main", "data.Dataset.batch", "data.Dataset.to"),
]
COMMANDS = [*(f"icp {name}" for name in ("train", "evaluate", "traverse", "classify", "encode", "report", "push"))]
COMMANDS += [f"icp {name}" for name in ("study", "reconstruct", "neighbours", "export")]
COMMANDS += ["icp_app", "icp_app.deploy"]
RECIPES = ["celeba", "dsprites", "faces3d", "shapes3d", "mpi3d", "cifar10", "cifar100", "folder"]

# A few slow steps pass through every phase of a run, and leave the gradients of all of them in the momentum.
PHASES = {"steps": 4, "lr": 1e-6}
SEQUENTIAL = {"backbone": "perceptron", "parting": 0.5, "squeeze": [6, 3, 1], "information": 1.0, "kl_weight": 0.25}
RESIDUAL = {"preset": "sharp", "image_size": 16, "y_width": 64, "perceptual": 0.0, **PHASES}
TAUGHT = {"image_size": 64, "batch_size": 2, "perceptual": 1.0, "config": {"teaching": 1.0}}
STEPS = {
    **{f"reconstruct/{method}": {"method": method} for method in METHODS + RIVALS},
    **{f"classify/{method}": {"method": method, "classify": True} for method in METHODS},
    **{f"infomax/{name}": {"infomax": name} for name in ("infonce", "vicreg")},
    **{f"embed/{name}": {"task": "embed", "pretext": name} for name in PRETEXTS},
    **{
        f"semi/{name}": {"classify": True, "semi": name, "labelled_fraction": 0.5, **PHASES}
        for name in ("entropy", "fixmatch")
    },
    **{f"sequential/{method}": {"method": method, "config": SEQUENTIAL, **PHASES} for method in ("icp", "icp-tc")},
    **{f"residual/{method}": RESIDUAL | {"method": method} for method in ("icp", "beta-vae", "vib", "icp-com")},
    "residual/infonce": RESIDUAL | {"infomax": "infonce"},
    "residual/taught": RESIDUAL | TAUGHT | {"steps": 2},
}

# As a user would type them: with no --preset, and so with whatever was the default then. Some have a config.
STOPPED = {
    "reconstruct": ("--method icp-tc --image-size 8 --channels 1 --z-width 2 --steps 40", ""),
    "sharp": ("--method icp --image-size 64 --z-width 4 --batch-size 2 --steps 8", ""),
    "parted": (
        "--method icp --image-size 8 --channels 1 --z-width 2 --y-width 2 --steps 40",
        "\n".join(f"{key} = {json.dumps(value)}" for key, value in (SEQUENTIAL | {"parting": 0.25}).items()),
    ),
    "embed": (
        "--method icp --task embed --pretext byol --image-size 8 --z-width 4 --y-width 4 --lr 1e-4 --steps 8",
        "",
    ),
}


def write_data(folder):
    """Grey waves in two classes, and coloured ones that are laid out as CelebA."""
    y, x = np.mgrid[:8, :8]
    for n in range(40):
        (folder / "waves" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        pixels = ((x * (n % 5 + 1) + y * (n // 5 + 1)) * 6 % 256).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "waves" / "ab"[n % 2] / f"{n:02}.bmp")
    (folder / "faces").mkdir()
    y, x = np.mgrid[:64, :64]
    rows, splits = [",".join(["image_id", *ATTRIBUTES])], ["image_id,partition"]
    for n in range(56):
        channels = [128 + 100 * np.sin((x * (n % 8 + 1) + y * (n // 8 + shift)) / 40) for shift in range(3)]
        Image.fromarray(np.dstack(channels).astype(np.uint8)).save(folder / "faces" / (name := f"{n + 1:06}.png"))
        rows.append(",".join([name, *("1" if n >> bit & 1 else "-1" for bit in range(4))]))
        splits.append(f"{name},{max(0, n // 4 - 11)}")
    (folder / "faces/list_attr_celeba.csv").write_text("\n".join(rows))
    (folder / "faces/list_eval_partition.csv").write_text("\n".join(splits))
    return folder


def source(case, data):
    """The recipe and the images of a case."""
    return ("celeba", data / "faces") if case in ("sharp", "residual/taught") else ("folder", data / "waves")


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
    parameters = inspect.signature(find(path)).parameters.values() if callable(find(path)) else []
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
            "models": next(each["type"]["enum"] for each in about["parameters"] if each["parameter_name"] == "model"),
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
    for part in (None, *(part.name for part in model.parts)) if model.labels or model.draws else ():
        found[f"answer/{part}"] = model.classify(images, part) if model.labels else model.decode(mean, part)
    return {name: sketch(tensor) for name, tensor in found.items()}


def edits(folder):
    """What a model keeps of its dimensions, directions and examples, and what an edit then draws."""
    model = icp.load(folder)
    numbers = [[d.mean, d.std, d.low, d.high, d.effect, d.visible, d.strength] for d in model.dimensions]
    found = {"dimensions": torch.tensor(numbers), "examples": model.examples}
    if model.directions:
        found["directions"] = torch.tensor([each.vector for each in model.directions])
    if model.draws:
        found["edit"] = model.edit(model.examples[:2], (model.examples[2] - model.examples[0]) / 2)
        found["part"] = torch.tensor([len(model.slider_part or ""), model.detail.start, model.detail.stop])
    return {name: sketch(tensor) for name, tensor in found.items()}


@contextmanager
def interrupted(step):
    """Ctrl-C, as that step is taken."""
    from icp.training.loop.run import Run

    advance = Run.advance

    def interrupting(run):
        advance(run)
        if run.progress.steps == step:
            os.kill(os.getpid(), signal.SIGINT)

    with mock.patch.object(Run, "advance", interrupting), suppress(KeyboardInterrupt, SystemExit):
        yield


def first_steps(data, out, case, **more):
    """The terms as logged, and each network's gradient, which is what the optimiser's momentum holds."""
    options = {"image_size": 8, "z_width": 3, "y_width": 2, "alpha": 0.7, "beta": 1.5, "gamma": 0.3, "fp32": True}
    options |= {"method": "icp", "preset": "quick", "steps": 1, **STEPS[case], **more}
    recipe, images = source(case, data)
    with interrupted(options["steps"]):  # which saves the state, and spares the scoring
        icp.train(recipe, data=images, out=out, **options)
    folder = Path(out, options["method"], "seed-0")
    logs = EventAccumulator(str(folder / "logs")).Reload()
    names = [name for name in logs.Tags()["scalars"] if not name.startswith(("lr", "plane", "validation"))]
    state = load_file(folder / "state/state.safetensors")
    gradients = {}
    for network in ("encoder", "solvers", "critics", "predictors", "pretexts"):
        slots = sorted(key for key in state if re.match(rf"(exp_avg|momentum)/(.*\.)?{network}\.", key))
        if slots:
            gradients[network] = sketch(torch.cat([state[key].flatten() for key in slots]))
    return {"terms": {name: logs.Scalars(name)[-1].value for name in names}, "gradients": gradients}


def halfway(case):
    return int(STOPPED[case][0].split()[-1]) // 2


def stopped_command(case, data, out):
    typed, config = STOPPED[case]
    recipe, images = source(case, data)
    words = ["--data", images, "--out", out, *typed.split(), "--fp32"]
    if config:
        (data / f"{case}.toml").write_text(config)
        words += ["--config", data / f"{case}.toml"]
    return ["train", recipe, *map(str, words)]


def stop_halfway(case, data, out):
    """Only the state is kept. Its large matrices are rounded to a few values, so that it packs into a small file."""
    from icp.base.storage import read_tensors, write_tensors

    with interrupted(halfway(case)):
        find("cli.main")(stopped_command(case, data, out))
    (state,) = Path(out).glob("*/seed-0/state/state.safetensors")
    tensors, header = read_tensors(state, "")
    for name, tensor in tensors.items():
        if tensor.ndim > 1 and tensor.numel() > 2000 and name.startswith(("learner", "kept", "momentum", "exp_avg/")):
            if name.endswith("moments") or not (unit := 2 * tensor.std()):
                continue
            tensors[name] = (
                (tensor / unit).trunc() * unit + 0 if name[0] in "me" else (tensor / unit).round() * unit + 0
            )
    write_tensors(state, tensors, {key: value for key, value in header.items() if key != "checksum"})
    packed = lzma.compress(state.read_bytes())
    shutil.rmtree(state.parents[1])
    state.parent.mkdir(parents=True)
    state.with_suffix(".safetensors.xz").write_bytes(packed)


def resume(case, stopped, data, out):
    """Finish a copy of a stopped run, and give its folder."""
    shutil.copytree(stopped, out)
    for packed in out.rglob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        packed.unlink()
    find("cli.main")(stopped_command(case, data, out))
    return next(out.glob("*/seed-0"))


def planned(command):
    """The settings of each run that a command would train."""
    with mock.patch("icp.training.api.launch") as launch:
        find("cli.main")(command.split()[1:])
    return [each.settings.to_json() for each in launch.call_args.args[0].plans]


def planned_settings():
    cases = [*RECIPES, *(f"{recipe} --preset paper" for recipe in RECIPES), "celeba --preset quick"]
    cases += [f"{recipe} --task embed --method icp" for recipe in RECIPES]
    cases += [f"{recipe} --preset parted --method icp icp-tc annealed-vae" for recipe in RECIPES[1:4]]
    cases += [f"{recipe} --method icp-tc beta-tcvae" for recipe in RECIPES[:3]]
    cases += ["faces3d --preset parted --image-size 32 --method icp beta-tcvae", "celeba --method vib dim-x2 icp-com"]
    cases += [f"folder --method icp {flags}" for flags in ("--y-width 63", "--y-width 64", "--backbone lean-deep")]
    cases += [f"folder --method icp {flags}" for flags in ("--image-size 16", "--image-size 256", "--fit pad")]
    cases += [f"folder --classify {flags}" for flags in ("", "--freeze", "--backbone timm/resnet18.a1_in1k")]
    cases += ["cifar10 --freeze", "cifar10 --task reconstruct", "cifar10 --semi fixmatch --labelled-fraction 0.1"]
    cases += [f"{r} --preset paper --backbone {b} --method icp" for r in RECIPES[5:7] for b in ("vgg16", "densenet40")]
    return {command: planned(command) for command in (f"icp train {case} --data DATA" for case in cases)}


def record(folder):
    from app_fixtures import running

    def write(name, values):
        lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
        with open(folder / f"{name}.json", "x") as file:
            file.write(f"{{\n{lines}\n}}\n")

    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        data, finished = write_data(Path(scratch)), {}
        for case in STOPPED:
            stop_halfway(case, data, folder / "stopped" / case)
            finished[case] = outputs(resume(case, folder / "stopped" / case, data, data / "resumed" / case))
        write("finished", finished)
        write("steps", {case: first_steps(data, data / case, case) for case in STEPS})
    root = Path(icp.__file__).parents[1] / "app/checkpoints"
    bundled = {path.relative_to(root).as_posix(): path for path in sorted(root.glob("*/*"))}
    write("signatures", {path: signature(path) for path in [*public_names(), *CALLABLES]})
    write("settings", planned_settings())
    write("outputs", {name: outputs(path) for name, path in bundled.items()})
    write("edits", {name: edits(path) for name, path in bundled.items()})
    write("flags", {command: flags(command) for command in COMMANDS})
    with running([sys.executable, "-m", "icp_app"]) as url:
        write("routes", routes(url))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
