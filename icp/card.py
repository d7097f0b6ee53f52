"""The model card: what the model is, its figures, how to make it again, and its data's terms."""

import textwrap

from .model import Model
from .tables import plain, scores_table

CAPTIONS = {
    "traversal": "Each row moves one dimension across its range",
    "information": "Information between dimensions and factors",
    "weights": "The classifier's absolute weights",
    "confusion": "Confusion matrix",
    "plane": "Each part's path in the information plane",
    "spectrum": "Each part's singular values",
}


def card(model: Model, plots: list[str]) -> str:
    data, training, run = (model.info[key] for key in ("data", "training", "run"))
    classifier = model.task == "classify"
    parts = ", ".join(f"{part.name} ({part.width} dimensions, constraint: {part.constraint})" for part in model.parts)
    pipeline = "image-classification" if classifier else "image-feature-extraction"
    sections = [
        f"---\nlibrary_name: icp\npipeline_tag: {pipeline}\ntags:\n- icp\n- representation-learning\n---",
        f"# {plain(model.title)} on {plain(data['description'])}",
        f"Trained to {model.task} with the library for the Information Competing Process (Hu et al., NeurIPS 2019). "
        f"Parts: {plain(parts)}.",
        *([f"Classes: {plain(', '.join(model.labels))}."] if classifier else []),
        '```python\nimport icp\n\nmodel = icp.load("USER/NAME")  # or this folder\n'
        + ('model.classify(["photo.jpg"])' if classifier else 'model.decode(model.encode(["photo.jpg"]))')
        + "\n```",
    ]
    if scores := model.metrics:
        basis = " MIG and DCI are over the whole grid of factors." if "dci" in scores else ""
        sections += ["## Figures", f"On {scores['images']:,} images ({scores['split']} split).{basis}"]
        sections.append(scores_table(scores))
    sections += [f"![{CAPTIONS[name]}]({name}.png)" for name in plots]
    chosen = f" The weights are those of step {run['kept_step']:,}, the best on validation." if classifier else ""
    sections += [
        "## Training",
        textwrap.indent(run["command"], "    "),
        f"{run['steps']:,} steps of batch {training['batch_size']}, seed {training['seed']}, "
        f"{run['parameters']:,} parameters, {run['seconds']:.0f} s on {plain(run['hardware'])}.{chosen}",
        "## Data and terms",
        plain(data["terms"]),
    ]
    return "\n\n".join(sections) + "\n"
