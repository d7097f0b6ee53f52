"""Whether wider face networks learn more in equal steps at one rate: `python -m benchmarks.widths --data DATA`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import tyro

from icp.analysis.passes import answers, encode_rows
from icp.config.request import make_request
from icp.training.machine import Machine
from icp.training.planning import plan_runs
from icp.training.run import Run
from icp.training.run_data import open_data

PARTS = 6  # of a run, each with its mean loss


def main(
    data: Path,
    widths: tuple[int, ...] = (32, 64, 128),
    steps: int = 180,
    image_size: int = 32,
    batch_size: int = 32,
    seed: int = 0,
) -> None:
    """Train ICP with the `large` preset on CelebA at each width, and score the validation split."""
    machine = Machine.start()
    print(machine.describe())
    asked = {"data": data, "preset": "large", "method": "icp", "seed": seed}
    asked |= {"steps": steps, "image_size": image_size, "batch_size": batch_size}
    for width in widths:
        with TemporaryDirectory() as scratch:
            (each,) = plan_runs(make_request("celeba", asked | {"network_width": width, "out": scratch}))
            faces = open_data(each.config, data)
            run, losses, began = Run(each, faces, machine), [], time.process_time()
            for part in range(1, PARTS + 1):
                while run.progress.steps < part * steps // PARTS:
                    run.advance()
                losses.append(f"{run.flush()['synergy']:.2f}")
            seconds, model, rows = time.process_time() - began, run.model.eval(), faces.splits["validation"][:512]
            scores = model.solving.scores(answers(model, faces, rows, encode_rows(model, faces, rows)[0]))
            run.logs.close()
        print(
            f"width {width}: {sum(each.numel() for each in model.parameters()):,} weights, synergy "
            f"{' '.join(losses)}, MSE {scores['mse']:.5f}, SSIM {scores['ssim']:.3f}, {seconds:.0f} s of CPU",
            flush=True,
        )


if __name__ == "__main__":
    tyro.cli(main)
