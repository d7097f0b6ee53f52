"""The models that are installed with the app, by names such as `bundled:celeba`.

A bundle is a folder of models that learned from the same data, such as `celeba-v4`. Its name is that of its series,
and then perhaps a version.
"""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from ..base.errors import UserError, nearest

PREFIX = "bundled:"


def folders() -> dict[str, Path]:
    """Each name's folder. A series stands for its newest bundle, and a bundle alone for its ICP model."""
    found = {}
    for bundle in sorted(_bundles(), key=lambda path: _series_and_version(path.name)):
        series, _ = _series_and_version(bundle.name)
        models = sorted(config.parent for config in bundle.glob("*/config.json"))
        main = [model for model in models if model.name.startswith("icp")]
        for name in (series, bundle.name):
            if main:
                found[PREFIX + name] = main[0]
            for model in models:
                found[f"{PREFIX}{name}/{model.name}"] = model
    return found


def locate(name: str) -> Path:
    known = {each.removeprefix(PREFIX): folder for each, folder in folders().items()}
    wanted = name.removeprefix(PREFIX)
    if wanted in known:
        return known[wanted]
    bundle, slash, method = wanted.partition("/")
    series, _ = _series_and_version(bundle)
    if (newest := series + slash + method) in known:
        raise UserError(
            f"This release does not include {name!r}. Use {PREFIX + newest!r}, the newest model of that data. "
            "A superseded model still loads by its path, from app/checkpoints of the release that had it."
        )
    suggestion = nearest(wanted, known).replace("'", f"'{PREFIX}", 1)
    raise UserError(f"There is no model {name!r}.{suggestion} `icp models` lists the bundled ones.")


def summary(name: str, folder: Path) -> str:
    """What a whole name's model does and learned from, or the whole name that a short one stands for."""
    whole = f"{PREFIX}{folder.parent.name}/{folder.name}"
    if name != whole:
        return f"the same as {whole}"
    config = json.loads((folder / "config.json").read_bytes())
    return f"{config['task']}: {config['data']['description']}"


def hint(name: str) -> str:
    """For a name that is no folder: the bundled model that it would be with the right prefix, if any."""
    meant = PREFIX + name.rpartition(":")[2]
    return f" Did you mean {meant!r}?" if meant in folders() else ""


def _bundles() -> list[Path]:
    app = find_spec("icp_app")  # found without importing it
    if not (app and app.origin):
        return []
    return list(Path(app.origin).parent.glob("checkpoints/*/"))


def _series_and_version(bundle: str) -> tuple[str, int]:
    """`celeba-v4` gives ("celeba", 4), `dsprites-2` gives ("dsprites", 2), and `cifar10` gives ("cifar10", 1)."""
    if match := re.fullmatch(r"(.+)-v?([0-9]{1,9})", bundle):
        return match[1], int(match[2])
    return bundle, 1
