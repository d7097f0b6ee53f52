"""A SimCLR step, data included, beside lightly's usual loop: `python -m benchmarks.simclr --data DATA`.

Both have the same encoder, batch, view size and threads. lightly's has its own transform, head and loss, and SGD.
"""

import copy
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
import tyro
from PIL import Image
from torch.utils.data import DataLoader

from icp.objective.pretexts.pretext import HIDDEN, PROJECTED
from icp.objective.views import LEAST_AREA
from icp.publishing.tables import table
from icp.training.machine import Machine
from icp.training.planning import plan_unsaved
from icp.training.run import Run
from icp.training.run_data import open_data


def lightlys_step(run: Run, workers: int, steps: int) -> Callable[[], None]:
    from lightly.loss import NTXentLoss
    from lightly.models.modules import SimCLRProjectionHead
    from lightly.transforms import SimCLRTransform

    settings, device = run.config, run.machine.device
    side = round(settings.view_scale * settings.image_size)
    transform = SimCLRTransform(side, cj_strength=0.5, min_scale=LEAST_AREA, gaussian_blur=0, normalize=None)
    pixels = run.data.batch(run.data.splits["train"][: (steps + 20) * settings.batch_size]).permute(0, 2, 3, 1).numpy()

    class Views(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return len(pixels)

        def __getitem__(self, row: int) -> object:
            return transform(Image.fromarray(pixels[row]))

    batches = iter(DataLoader(Views(), settings.batch_size, shuffle=True, drop_last=True, num_workers=workers))
    head = SimCLRProjectionHead(run.model.width, HIDDEN, PROJECTED)
    network, loss = torch.nn.Sequential(copy.deepcopy(run.model.encoder), head).to(device), NTXentLoss(0.2)
    optimiser = torch.optim.SGD(network.parameters(), 0.06, momentum=0.9)

    def step() -> None:
        first, second = next(batches)
        loss(network(first.to(device)), network(second.to(device))).backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def milliseconds(step: Callable[[], None], steps: int) -> float:
    for _ in range(5):
        step()
    began = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - began) * 1000 / steps


def main(data: Path | None = None, steps: int = 25) -> None:
    machine = Machine.start(fp32=True, device="cpu")
    (each,) = plan_unsaved("cifar10", {"data": data, "task": "embed", "method": ("baseline",)})
    images = open_data(each.config, data)
    run = Run(replace(each, folder=Path(os.devnull)), images, machine)
    ours = milliseconds(run.advance, steps)
    rows = [["here", f"{ours:.0f}", ""]]
    for workers in (0, 2):
        theirs = milliseconds(lightlys_step(run, workers, steps), steps)
        rows.append([f"lightly, {workers} workers", f"{theirs:.0f}", f"{theirs / ours:.1f}×"])
    print(machine.describe(), table(["loop", "ms a step", "against ours"], rows), sep="\n\n")


if __name__ == "__main__":
    tyro.cli(main)
