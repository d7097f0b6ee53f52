"""The model card: what the model is, its figures, how to make it again, and its data's terms."""

import textwrap

from huggingface_hub import ModelCardData

from ..config.names import described
from ..model.core import Model
from ..networks.own import Own
from . import provenance
from .plots import PLOTS
from .prior_card import prior_sections
from .tables import plain, scores_table

LIBRARY = (
    "`icp` is the Python package of the ICP project, which is installed from that project's source: run "
    "`pip install .` in a clone of it. Do not take a package of the same name on PyPI for it."
)


def card(model: Model, plots: list[str], sampled: bool = False) -> str:
    """`sampled` says that its examples are samples, whatever its run kept."""
    data, training, run, task = model.info["data"], model.info["training"], model.info["run"], model.solving
    parts = ", ".join(f"{part.name} ({part.width} dimensions, constraint: {part.constraint})" for part in model.parts)
    own = "".join(f", {name}=..." for name in Own().lacks(model.architecture.encoder, model.architecture.decoder))
    sections = [
        _front_matter(model),
        f"# {plain(model.full_name)} on {plain(data['description'])}",
        f"Trained to {model.task} with the library for the Information Competing Process (Hu et al., NeurIPS 2019). "
        f"Parts: {plain(parts)}.",
        *([f"Classes: {plain(', '.join(model.labels))}."] if model.labels else []),
        *_notes(model, sampled),
        f'```python\nimport icp\n\nmodel = icp.load("USER/NAME"{own})  # or this folder\n{task.usage}\n```',
        LIBRARY,
    ]
    if scores := model.metrics:
        basis = " MIG and DCI are over the grid of factors." if "dci" in scores else ""
        sections += ["## Figures", f"On {scores['images']:,} images ({scores['split']} split).{basis}"]
        sections.append(scores_table(scores))
    sections += [f"![{PLOTS[name].caption}]({name}.png)" for name in plots]
    sections += prior_sections(model.prior) if model.prior else []
    how = task.chosen if run.get("validated", True) else "and no image was held out to check them"
    chosen = f" The weights are those of step {run['kept_step']:,}, {how}." if task.chosen else ""
    sections += [
        "## Training",
        textwrap.indent(run["command"], "    "),
        *map(plain, filter(None, map(run.get, ("origin", "resplit", "labels", "outliers", "shortcut")))),
        *([_stages(training["earlier"])] if training.get("earlier") else []),
        f"{run['steps']:,} steps of batch {training['batch_size']}, seed {training['seed']}, "
        f"{run['parameters']:,} parameters, {run['seconds']:.0f} s on {plain(run['hardware'])}.{chosen}",
        *([f"{run['skipped']:,} of those steps were passed over, to end on time."] if "skipped" in run else []),
        "## Data and terms",
        plain(data["terms"]),
    ]
    return "\n\n".join(sections) + "\n"


def _front_matter(model: Model) -> str:
    fields = ModelCardData(
        library_name="icp",
        pipeline_tag=model.solving.pipeline,
        tags=["icp", "representation-learning"],
        datasets=provenance.datasets(model) or None,
        base_model=provenance.base_models(model) or None,
    )
    for key, value in provenance.licence_fields(model).items():
        fields[key] = value
    return f"---\n{fields.to_yaml()}\n---"


def _stages(earlier: list[int]) -> str:
    steps = " and ".join(f"{step:,}" for step in earlier)
    return f"The run was extended after step {steps}. A rate that had fallen to zero then rose again, to half its peak."


def _notes(model: Model, sampled: bool) -> list[str]:
    notes = [plain(changed)] if (changed := described(model.info["training"])) else []
    if pretext := model.info["training"].get("pretext"):
        notes.append(f"It learned without labels, by making two views of each image agree under {plain(pretext)}.")
    if model.trunk:
        notes.append(
            f"It needs {plain(model.trunk.needs)}, which is downloaded on first use and has a licence of its own. "
            "The trunk was not trained here, and its weights are not counted below."
        )
    if model.trunk and model.trunk.colour:
        notes.append("Its classes differ by colour, so it reads a histogram of colours beside the trunk's features.")
    if model.architecture.balanced:
        notes.append("Its classes were uneven, so each was drawn equally often, and its checks went by mean recall.")
    if model.trunk and model.trunk.coarse:
        notes.append(f"It looks at a large photo twice: at {model.trunk.coarse} px, and at {model.trunk.side} px.")
    if model.calibration and model.calibration.exposed:
        notes.append("`model.classify(images, none=True)` adds the chance that a picture is none of its classes.")
    if model.calibration:
        notes.append(
            "`model.familiar(images)` says whether pictures are like those that it learned from. For that it holds "
            f"{len(model.calibration.centres):,} averages of the features of alike ones."
        )
    if model.draws and (count := model.width - model.detail.start):
        notes.append(
            f"The code has {model.width:,} numbers. The last {count:,} are a map of fine detail, which makes a code "
            "nearly a copy of its picture."
        )
    if model.draws and sampled:
        notes.append("Its examples and the pictures here are samples, and not codes of real pictures.")
    if taught := [direction.name for direction in model.directions if direction.taught]:
        notes.append(
            f"The sliders for {plain(', '.join(taught))} reproduce drawings, which the library painted on faces in "
            "training. Any other direction was fitted to the data's labels afterwards."
        )
    return notes
