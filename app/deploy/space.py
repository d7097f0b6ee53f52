"""The files of a Hugging Face Space that runs the app."""

import json
import os
import shutil
from collections.abc import Sequence
from importlib.metadata import requires, version
from pathlib import Path

import icp

from ..registry import Entry, ModelRegistry

PYTHON = "3.12"  # the newest that ZeroGPU offers
ZERO_GPU_TORCH = "torch<2.14"  # ZeroGPU takes 2.8 to 2.13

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


def open_models(sources: Sequence[str]) -> list[Entry]:
    """The models that `sources` name. The app passes over one that does not open, but here that is refused."""
    entries = [entry for entry in ModelRegistry(sources).entries() if not entry.bundled]
    opened = [entry.source for entry in entries if isinstance(entry.source, Path)]
    for source in sources:
        for weights in Path(source).expanduser().resolve().glob("**/model.safetensors"):
            if not any(map(weights.is_relative_to, opened)):
                raise icp.UserError(f"The model in {weights.parent} does not open. Mend it, or name only the others.")
    return entries


def write(folder: Path, sdk: str, entries: Sequence[Entry]) -> list[str]:
    """Write the Space, and return what it reveals of the user's own data, as lines to print."""
    try:
        return _write(folder, sdk, entries)
    except OSError as error:
        raise icp.UserError(f"Could not write the Space: {error}. Check the path and the free space.") from error


def _write(folder: Path, sdk: str, entries: Sequence[Entry]) -> list[str]:
    # The packages go in as source, since a Space installs its requirements before it copies its files.
    for name, source in (("icp", Path(icp.__file__).parent), ("icp_app", Path(__file__).parents[1])):
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    sources = []
    revealed = []
    for number, entry in enumerate(entries, 1):
        if not is_local(entry):
            sources.append(str(entry.source))
            continue
        sources.append(f"models/{number}")
        name = entry.name if isinstance(entry.source, Path) else entry.model.title  # a zip's name is its whole path
        if things := icp.save_for_sharing(entry.model, folder / sources[-1] / name):
            revealed += [f"  under the name {name!r}:", *(f"    - {thing}" for thing in things)]
    texts = {
        "app.py": START.format(arguments=["--models", *sources] if sources else []),
        "requirements.txt": "\n".join(_requirements(sdk)) + "\n",
        "README.md": _front_matter(sdk, hub_ids(entries)) + ABOUT,
    }
    if sdk == "docker":
        texts["Dockerfile"] = DOCKERFILE
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return revealed


def is_local(entry: Entry) -> bool:
    """Whether it is a folder or a zip here, so that the Space must carry it."""
    return isinstance(entry.source, Path) or os.path.exists(os.path.expanduser(entry.source))


def hub_ids(entries: Sequence[Entry]) -> list[str]:
    """The models that the Space fetches when it starts."""
    names = [str(entry.source) for entry in entries if not is_local(entry)]
    return [name for name in names if not name.startswith("bundled:")]


def _requirements(sdk: str) -> list[str]:
    needed = [line for line in requires("icp") or [] if "extra ==" not in line]
    return needed + (["spaces", ZERO_GPU_TORCH] if sdk == "gradio" else [])


def _front_matter(sdk: str, models: list[str]) -> str:
    fields: dict[str, object] = {
        "title": "Information Competing Process",
        "short_description": "See what each part of an image's code has learned",
        "sdk": sdk,
    }
    if sdk == "gradio":
        fields |= {"sdk_version": version("gradio"), "python_version": PYTHON, "app_file": "app.py"}
    else:
        fields |= {"app_port": 7860}
    fields |= {"models": models} if models else {}
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()) + "---\n\n"
