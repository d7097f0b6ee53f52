"""`python -m benchmarks` prints the speed tables of docs/performance.md."""

import statistics
import subprocess
import sys
from pathlib import Path
from typing import Literal

import tyro

from icp.publishing.tables import table
from icp.training.machine import Machine

from . import mig, peers, pictures, scale, steps

Name = Literal["steps", "mig", "pictures", "photo", "help", "race", "peers", "scale"]


def main(
    only: tuple[Name, ...] = ("steps", "mig", "pictures", "photo", "help"),
    faces: Path | None = None,
    celeba: Path | None = None,
    peer_seconds: float = 240,
    fp32: bool = False,
    threads: int | None = None,
) -> None:
    """Time the library against a plain loop.

    Args:
        only: Which to run. `race` times both loops to the same loss, in up to half an hour. `scale` needs --celeba.
            `peers` needs `pip install -e ".[peers]"`.
        faces: FaceKit's meshes, for `race` and `peers`. The default is to download them.
        celeba: A folder with img_align_celeba.zip and list_eval_partition.txt, for `scale`.
        peer_seconds: How long each peer trains.
        fp32: Keep the tuned path in float32.
        threads: CPU threads.
    """
    if "scale" in only and celeba is None:
        sys.exit("`scale` needs --celeba.")
    machine = Machine.start(fp32, threads)
    print(machine.describe(), flush=True)
    if "steps" in only:
        rate, rows = machine.matrix_rate(), []
        for name, case in steps.CASES.items():
            found = steps.compare(*case, machine)
            times = [f"{found[key] * 1e3:.2f}" for key in ("baseline", "tuned")]
            share = f"{found['flops'] / 1e9:,.0f} ({found['flops'] / rate:.1%})"
            rows.append([name, *times, f"{found['ratio']:.2f}×", share])
        header = ["ICP step", "baseline, ms", "tuned, ms", "ratio", f"GFLOP/s (share of {rate / 1e9:,.0f})"]
        print(table(header, rows), flush=True)
    if "race" in only:
        print(
            "to a reconstruction loss of {goal:.1f}: baseline {baseline:.0f} s, "
            "quick {tuned:.1f} s ({steps} steps)".format(**steps.race(machine, faces))
        )
    if "peers" in only:
        rows = []
        for name, (theirs, ours) in peers.measure(machine, faces, peer_seconds).items():
            rows.append([name, *_cells(theirs), ""])
            for beta, run in zip(peers.BETAS, ours, strict=True):
                rows.append([f"this library, β = {beta:g}", *(_cells(run) if run else [""] * 4), _sooner(theirs, run)])
        print(table(["β-VAE of", "seconds", "steps", "MSE", "MIG", "sooner"], rows), flush=True)
    if "pictures" in only:
        for shape in ((256, 1, 64, 64), (64, 3, 128, 128)):
            form = "{ours:.4f} s against {theirs:.3f} s, {ratio:.1f}×, within {error:.0e}"
            print(f"ssim on {shape}: {form.format(**pictures.ssim(shape))}")
        for name in ("celeba/icp", "faces3d/icp-tc"):
            print(f"GIF of {name}: " + "{gif:.2f} s, of which the frames {frames:.2f} s".format(**pictures.gif(name)))
    if "photo" in only:
        for change in ({"eyeglasses": 1.0}, {"black hair": 1.0, "smiling": -1.0}):
            print(
                f"a 12-megapixel photo, {change}: "
                + "{seconds:.2f} s, and {cpu:.2f} s of CPU time".format(**pictures.large_photo(change))
            )
    if "mig" in only:
        print(
            "mig on 737,280 codes: {mig_seconds:.1f} s and {mig_peak_gb:.2f} GB; "
            "sampling, extrapolated: {sampled_seconds_extrapolated:,.0f} s".format(**mig.measure())
        )
    if "help" in only:
        command = [sys.executable, "-m", "icp", "--help"]
        runs = [steps.seconds(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(7)]
        print(f"icp --help: {statistics.median(runs):.2f} s")
    if "scale" in only and celeba:
        sizes = [[round(value, 2) for value in scale.measure(celeba, times).values()] for times in (1, 10)]
        print(table(["images", "preparing, s", "preparing, GB", "training and scoring, GB"], sizes))


def _cells(result: peers.Result) -> list[str]:
    return [f"{result.seconds:.1f}", f"{result.steps:,}", f"{result.mse:.5f}", f"{result.mig:.3f}"]


def _sooner(theirs: peers.Result, ours: peers.Result | None) -> str:
    return f"{theirs.seconds / ours.seconds:.1f}×" if ours else "not as good in that time"


if __name__ == "__main__":
    tyro.cli(main)
