"""The models that are installed with the app, by names such as `bundled:celeba`."""

import json
from importlib.util import find_spec
from pathlib import Path

from ..base.errors import UserError, nearest

PREFIX = "bundled:"
FACE_MODELS = ("celeba-v3", "celeba-128", "celeba")  # the newest first


def folders() -> dict[str, Path]:
    """Each name's folder. A set's name alone is its ICP model, and `bundled:celeba` is the newest one of faces."""
    app = find_spec("icp_app")  # found without importing it
    configs = Path(app.origin).parent.glob("checkpoints/*/*/config.json") if app and app.origin else []
    whole = {f"{each.parts[-3]}/{each.parts[-2]}": each.parent for each in sorted(configs)}
    short = {folder.parent.name: folder for folder in whole.values() if folder.name.startswith("icp")}
    if newest := next((short[name] for name in FACE_MODELS if name in short), None):
        short["celeba"] = newest
    return {PREFIX + name: folder for name, folder in (short | whole).items()}


def locate(name: str) -> Path:
    known = {each.removeprefix(PREFIX): folder for each, folder in folders().items()}
    wanted = name.removeprefix(PREFIX)
    if wanted not in known:
        hint = nearest(wanted, known).replace("'", f"'{PREFIX}", 1)
        raise UserError(f"There is no model {name!r}.{hint} `icp models` lists the bundled ones.")
    return known[wanted]


def summary(name: str, folder: Path) -> str:
    """What a whole name's model does and learned from, or the whole name that a short one stands for."""
    if "/" not in name:
        return f"the same as {PREFIX}{folder.parent.name}/{folder.name}"
    config = json.loads((folder / "config.json").read_bytes())
    return f"{config['task']}: {config['data']['description']}"


def hint(name: str) -> str:
    """For a name that is no folder: the bundled model that it would be with the right prefix, if any."""
    meant = PREFIX + name.rpartition(":")[2]
    return f" Did you mean {meant!r}?" if meant in folders() else ""
