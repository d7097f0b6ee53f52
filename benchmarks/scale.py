"""Memory and preparation time as the data grows: CelebA at 128 px, and a copy of it enlarged ten times."""

import os
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil


def enlarge(celeba: Path, folder: Path, times: int) -> int:
    """Write a copy with every image `times` over, and give the number of images."""
    split = dict(line.split() for line in (celeba / "list_eval_partition.txt").read_text().splitlines())
    folder.mkdir()
    lines = []
    with (
        zipfile.ZipFile(celeba / "img_align_celeba.zip") as source,
        zipfile.ZipFile(folder / "img_align_celeba.zip", "w") as copy,
    ):
        for number, name in enumerate([*split] * times, 1):
            copy.writestr(f"img_align_celeba/{number:06}.jpg", source.read(f"img_align_celeba/{name}"))
            lines.append(f"{number:06}.jpg {split[name]}\n")
    (folder / "list_eval_partition.txt").write_text("".join(lines))
    return len(lines)


def watch(arguments: list[str], cache: Path) -> tuple[float, float]:
    """A Python process's seconds, and its peak private memory in GB: what is resident and not backed by a file."""
    start, peak = time.perf_counter(), 0
    environment = os.environ | {"ICP_CACHE": str(cache)}
    with psutil.Popen([sys.executable, *arguments], env=environment, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_info()
                peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{arguments} exited with {process.returncode}")
    return time.perf_counter() - start, peak / 1e9


def measure(celeba: Path, times: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        data, cache = Path(scratch, "data"), Path(scratch, "cache")
        count = enlarge(celeba, data, times)
        prepare = ["-c", f"import icp; icp.data.load('celeba', {str(data)!r}, size=128)"]
        cold, prepare_peak = watch(prepare, cache)
        warm, _ = watch(prepare, cache)  # start-up alone
        flags = ["--data", str(data), "--out", scratch, "--image-size", "128", "--method", "beta-vae", "--steps", "10"]
        _, train_peak = watch(["-m", "icp", "train", "celeba", "--preset", "quick", *flags], cache)
    return {"images": count, "seconds": cold - warm, "prepare_gb": prepare_peak, "train_gb": train_peak}
