"""Does the paper's ResNet20 learn CIFAR-10 as its authors' did? `python -m benchmarks.curves PLOT.png`"""

from pathlib import Path

import tyro

from icp.analysis.passes import answers, encode_rows
from icp.data import Dataset
from icp.data.progress import step_bar
from icp.model.core import Model
from icp.objective.parts import JOINT
from icp.publishing.plots import canvas, picture
from icp.publishing.tables import table
from icp.training.machine import Machine
from icp.training.planning import plan_unsaved
from icp.training.run import Run
from icp.training.run_data import open_data

# The test accuracy after each epoch, in per cent, from the log that Hu et al. (2019) published with their code.
PUBLISHED = {
    JOINT: [55.85, 63.16, 70.23, 74.14, 70.13, 77.57, 78.39, 73.51, 77.82, 76.48],
    "z": [40.63, 47.51, 59.37, 59.21, 65.77, 68.79, 72.72, 65.55, 75.98, 70.42],
    "y": [55.22, 62.32, 69.30, 73.98, 68.54, 75.69, 76.78, 72.59, 74.75, 74.74],
}
EPOCHS = range(1, 11)


def main(plot: Path, /, data: Path | None = None, seed: int = 0) -> None:
    """Train the first ten epochs of `--preset paper`, and score each on the test split. Nothing is chosen by those."""
    plan = plan_unsaved("cifar10", {"method": "icp", "preset": "paper", "backbone": "resnet20", "seed": seed})[0]
    cifar = open_data(plan.config, data)
    machine = Machine.start()
    run = Run(plan, cifar, machine)
    steps = plan.config.steps // plan.config.checks  # it checks once an epoch
    ours: dict[str, list[float]] = {part: [] for part in PUBLISHED}
    for epoch in EPOCHS:
        with step_bar(f"epoch {epoch}", steps, 0) as progress:
            for _ in range(steps):
                run.advance()
                progress.update()
        for part, accuracy in accuracies(run.model.eval(), cifar, machine.bf16).items():
            ours[part].append(accuracy)
        run.model.train()
        print(f"epoch {epoch}:", *(f"{part} {found[-1]:.2f}" for part, found in ours.items()), flush=True)

    print(f"\n{steps} steps an epoch, seed {seed}, on {machine.describe()}\n")
    rows = [[part, *(f"{sum(curves[part][5:]) / 5:.1f}" for curves in (ours, PUBLISHED))] for part in PUBLISHED]
    print(table(["mean of epochs 6 to 10", "ours", "the authors'"], rows))
    draw(ours, plot)


def accuracies(model: Model, data: Dataset, bf16: bool) -> dict[str, float]:
    rows = data.splits["test"]
    codes = encode_rows(model, data, rows, bf16)[0]
    return {part: 100 * (1 - model.solving.error(answers(model, data, rows, codes, part))) for part in PUBLISHED}


def draw(ours: dict[str, list[float]], path: Path) -> None:
    figure, axes = canvas()
    for number, part in enumerate(PUBLISHED):
        axes.plot(EPOCHS, ours[part], f"C{number}o-", label=f"{part}, ours")
        axes.plot(EPOCHS, PUBLISHED[part], f"C{number}--", label=f"{part}, the authors'")
    axes.set(xlabel="epoch", ylabel="test accuracy, %", title="ICP with ResNet20 on CIFAR-10", xticks=EPOCHS)
    axes.legend(loc="lower right")
    with path.open("xb") as file:
        picture(figure).save(file, "PNG")


if __name__ == "__main__":
    tyro.cli(main)
