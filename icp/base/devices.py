"""Choosing where to compute, and saying why a GPU cannot be used. torch is imported only when the choice is made."""

import os
import platform
import re
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from .errors import UserError, caution

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda", "mps"]
DRIVERS = {12: 525, 13: 580}  # the oldest NVIDIA driver for each CUDA
CUDA_12_CARDS = range(50, 91)  # the architectures that the cu126 build of torch has kernels for
INSTALL = "pip install --force-reinstall torch torchvision --index-url https://download.pytorch.org/whl/cu{}"


def choose(name: Device | None) -> "torch.device":
    """`auto`, or None, is a GPU if there is one that torch can use."""
    import torch

    if name not in (None, *get_args(Device)):
        raise UserError(f"There is no device {name!r}. Use one of {', '.join(get_args(Device))}.")
    usable = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    trouble = None
    if name not in ("cpu", "mps"):
        trouble = missing_kernels() if usable["cuda"] else unusable_gpu(torch.version.cuda)
    if trouble:
        usable["cuda"] = False
    if name is None or name == "auto":
        if trouble:
            caution(f"{trouble} Until then the CPU is used, which is far slower. --device cpu hides this message.")
        return torch.device(next(kind for kind, found in usable.items() if found))
    if not usable[name]:
        raise UserError(trouble or f"torch finds no {name} device on this machine. Use --device auto or cpu.")
    return torch.device(name)


def missing_kernels() -> str | None:
    """What to install, if torch finds the GPU but was not built for its architecture, as happens with a V100."""
    import torch

    if not torch.version.cuda:  # a build for AMD's GPUs names its architectures otherwise
        return None
    built = [(kind, int(number)) for kind, number in re.findall(r"(sm|compute)_(\d+)", str(torch.cuda.get_arch_list()))]
    if not built:
        return None
    major, minor = torch.cuda.get_device_capability()
    has = 10 * major + minor
    # Kernels (sm) run on later cards of the same generation, and PTX (compute) is compiled for any later card.
    if any(number <= has and (kind == "compute" or number // 10 == major) for kind, number in built):
        return None
    cause = f"This torch has no kernels for the {torch.cuda.get_device_name()}, which is sm_{has}."
    if has < CUDA_12_CARDS.start:
        return f"{cause} No build that ICP runs on has any, so it needs a newer GPU."
    return f"{cause} To use it, run `{INSTALL.format(126 if has in CUDA_12_CARDS else 130)}`."


def unusable_gpu(cuda: str | None) -> str | None:
    """Why torch, built for this `cuda`, finds no GPU, and what to install. None if there is none, or all are hidden."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, timeout=20).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return None
    if "mismatch" in answer:
        return "NVIDIA's driver was updated, and the old one is still loaded. Restart the machine to use the GPU."
    name, _, driver = answer.partition("\n")[0].rpartition(", ")
    if not (version := driver.partition(".")[0]).isdecimal():
        return None
    has, needs = int(version), DRIVERS.get(int(cuda.partition(".")[0]), max(DRIVERS.values())) if cuda else 0
    remedy = f"run `{INSTALL.format(130 if has >= DRIVERS[13] else 126)}`."
    if has < DRIVERS[12]:
        remedy = f"install NVIDIA's driver {DRIVERS[13]} or later" + ("." if cuda else ", and a CUDA build of torch.")
    if not cuda:
        return f"This machine has an {name}, but this torch was built without CUDA. To use it, {remedy}"
    if has < needs:
        return f"The {name} has driver {driver}, but torch's CUDA {cuda} needs {needs} or later. To use it, {remedy}"
    return (
        f"This machine has an {name}, but torch cannot open it. Check CUDA_VISIBLE_DEVICES and any container's access."
    )


def out_of_memory(error: BaseException) -> bool:
    """Whether it is a GPU's. MPS raises a plain RuntimeError."""
    return isinstance(error, RuntimeError) and "out of memory" in str(error).lower()


def out_of_host_memory(error: BaseException) -> bool:
    """Torch raises a plain RuntimeError for that too."""
    return isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
