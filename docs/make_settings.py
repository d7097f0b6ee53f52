"""Writes docs/settings.md from the table of settings and the presets. `make docs` runs it."""

import json
from collections.abc import Iterator
from pathlib import Path

from icp.base.datasets import DATASETS
from icp.base.setting import Setting
from icp.config.options import KEYS
from icp.config.presets import presets_of, recipe_of

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """\
# Settings

`make docs` writes this page from the code. A setting with dashes is a flag of `icp train`. Every setting is also a key
of [a config file](runs.md#set-anything) and a keyword of `icp.train`, with underscores.
`--dry-run` prints a run's values.
"""


def page() -> str:
    return "\n".join([INTRODUCTION, *_settings(), *_presets()])


def _settings() -> Iterator[str]:
    for group in dict.fromkeys(each.group for each in KEYS.values()):
        yield f"**{group.__doc__}**\n"
        yield "| setting | meaning |\n| --- | --- |"
        for each in KEYS.values():
            if each.group is group:
                yield f"| `{each.shown}` | {each.help}{_choices(each)} |"
        yield ""


def _choices(setting: Setting) -> str:
    if not setting.choices:
        return ""
    return f" One of {', '.join(f'`{choice}`' for choice in setting.choices)}."


def _presets() -> Iterator[str]:
    yield "## Presets\n"
    yield "These are ICP's values. Each task's first preset is its default, and `folder` fits its own to the data.\n"
    yield "| recipe | task | preset | networks | size | z + y | α, β, γ | steps × batch |"
    yield "| --- | --- | --- | --- | --- | --- | --- | --- |"
    for recipe in DATASETS:
        for task in recipe_of(recipe).tasks:
            for name, preset in presets_of(recipe, task).items():
                run = preset.for_method("icp")
                weights = json.dumps([run.alpha, run.beta, run.gamma]).strip("[]")
                sizes = f"{run.image_size} | {run.z_width:,} + {run.y_width:,}"
                length = f"{run.steps:,} × {run.batch_size}"
                yield f"| {recipe} | {task} | {name} | {run.backbone} | {sizes} | {weights} | {length} |"
    yield ""


if __name__ == "__main__":
    PAGE.write_text(page())
