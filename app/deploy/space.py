"""The files of a Hugging Face Space that runs the app."""

import json
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import requires, version
from pathlib import Path

import icp

from ..registry import Entry

PYTHON = "3.12"  # the newest that ZeroGPU offers
ZERO_GPU_TORCH = "torch<2.12"
# What the app reads. A run's folder also holds resumable state, logs and whatever its owner put there.
MODEL_FILES = ("config.json", "model.safetensors", "metrics.json", "README.md")
PRIOR = "prior.safetensors"
FOLDERS = ("icp", "icp_app", "models")

START = """\
import os

# The process that trains a visitor's classes imports this file too. There, `spaces` would make CUDA look available.
if __name__ == "__main__":
    if os.environ.get("SPACES_ZERO_GPU"):
        import spaces

        @spaces.GPU
        def unused():
            \"\"\"ZeroGPU does not start without such a function. The models run on the CPU and use no quota.\"\"\"

    from icp_app.cli import main

    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    main({arguments!r})
"""

DOCKERFILE = f"""\
FROM python:{PYTHON}-slim
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir torch torchvision --index-url https://download.pytorch.org/whl/cpu \\
    && pip install --no-cache-dir -r /tmp/requirements.txt \\
    && useradd --create-home --uid 1000 user
USER 1000
WORKDIR /home/user/app
COPY --chown=1000 . .
ENV GRADIO_SERVER_NAME=0.0.0.0 GRADIO_SERVER_PORT=7860
EXPOSE 7860
CMD ["python", "app.py"]
"""

ABOUT = """\
# Information Competing Process

Explore, compare and inspect image representations trained with the Information Competing Process (Hu et al.,
NeurIPS 2019). Written by `icp-deploy`.

The code is under the MIT licence. Each model keeps the terms of its data, which the app shows beside it: CelebA
models are for non-commercial research only.
"""


def write(folder: Path, sdk: str, entries: Sequence[Entry]) -> None:
    """The packages go in as source, since a Space installs its requirements before it copies its files."""
    for name, source in (("icp", Path(icp.__file__).parent), ("icp_app", Path(__file__).parents[1])):
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    sources = [_place(entry, number, folder) for number, entry in enumerate(entries, 1)]
    hub_ids = [entry.source for entry in entries if isinstance(entry.source, str) and ":" not in entry.source]
    texts = {
        "app.py": START.format(arguments=["--models", *sources] if sources else []),
        "requirements.txt": "\n".join(_requirements(sdk)) + "\n",
        "README.md": _front_matter(sdk, hub_ids) + ABOUT,
    }
    for name, text in (texts | ({"Dockerfile": DOCKERFILE} if sdk == "docker" else {})).items():
        (folder / name).write_text(text, encoding="utf-8")


def _place(entry: Entry, number: int, folder: Path) -> str:
    """What the Space's --models calls `entry`. A local model is copied in under its name, and a Hub model is not."""
    if isinstance(entry.source, str):
        return entry.source
    place, prior = folder / f"models/{number}/{entry.name}", entry.model.prior
    place.mkdir(parents=True)
    if prior and prior.private:
        print(
            f"{entry.name}: {PRIOR} is left out, since its samples may be copies of training pictures.", file=sys.stderr
        )
    for name in (*MODEL_FILES, *([PRIOR] if prior and not prior.private else [])):
        if (entry.source / name).is_file():
            shutil.copyfile(entry.source / name, place / name)
    return f"models/{number}"


def _requirements(sdk: str) -> list[str]:
    needed = [line for line in requires("icp") or [] if "extra ==" not in line]
    return needed + (["spaces", ZERO_GPU_TORCH] if sdk == "gradio" else [])


def _front_matter(sdk: str, hub_ids: list[str]) -> str:
    fields: dict[str, object] = {
        "title": "Information Competing Process",
        "short_description": "See what each part of an image's code has learned",
        "sdk": sdk,
    }
    if sdk == "gradio":
        fields |= {"sdk_version": version("gradio"), "python_version": PYTHON, "app_file": "app.py"}
    else:
        fields |= {"app_port": 7860}
    fields |= {"models": hub_ids} if hub_ids else {}
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()) + "---\n\n"
