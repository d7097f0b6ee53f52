"""What the runs of earlier releases did, where they did not record it as today's runs do."""

import re
from collections.abc import Mapping
from typing import Any

# The settings whose defaults are not what was done before.
ADDED = ("correlation", "labelled_share", "prior_steps", "discriminator", "balance", "colour")
CORRECTED = ("correlation",)  # those that a preset chose wrongly: release 2's `paper` gave β-TCVAE another estimator
RETIRED = ("teaching",)  # those that a preset has stopped choosing
FORMER_DEFAULTS = ("quick", "sharp")  # presets


def implied(saved: Mapping[str, Any]) -> dict[str, object]:
    """What a run did before those settings existed, where today's default would change its course."""
    correlated = any(part["constraint"] == "bottleneck-tc" for part in saved["parts"])
    found: dict[str, object] = {"correlation": "mixture"} if correlated else {}
    found |= {"prior_steps": 0} if saved["task"] == "reconstruct" else {}
    return found | ({"labelled_share": 0.0} if saved.get("labelled_fraction", 1) < 1 else {})


def cpu_of(hardware: str) -> dict[str, Any]:
    """A run's `cpu` record. Formats 1 and 2 had it only as words, in `hardware`."""
    found = re.fullmatch(r"([^;]+), (\d+) threads?, (\w+)", hardware)
    return {"processor": found[1], "threads": int(found[2]), "fp32": found[3] == "fp32"} if found else {}


def preset_for(tuning: Mapping[str, Any]) -> str | None:
    """The preset that a config needs, if it names none: only the `sharp` networks can learn the drawn edits."""
    return "sharp" if tuning.get("teaching") else None
