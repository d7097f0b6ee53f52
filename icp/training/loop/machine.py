"""Where a run trains: its processes, threads and precision."""

import ctypes
import os
import platform
from dataclasses import dataclass, replace
from datetime import timedelta

import psutil
import torch
from accelerate import Accelerator, InitProcessGroupKwargs

from ...base.devices import Device, choose, processor
from ...data import Dataset
from ...model.records import CpuRecord
from .processes import Team

DEVICE_SHARE = 0.5  # of a GPU's free memory, for the data
SIDE_BY_SIDE = 8  # runs that share a GPU
# One process checks, scores and uploads, or has longer runs, while the others wait. NCCL would give up in ten minutes.
# A process that dies needs no timeout, since the launcher then stops the rest.
PATIENCE = timedelta(days=20)


@dataclass(frozen=True)
class Machine:
    team: Team
    bf16: bool
    device: torch.device

    @classmethod
    def start(cls, fp32: bool = False, threads: int | None = None, device: Device | None = None) -> "Machine":
        chosen, several = choose(device), "LOCAL_RANK" in os.environ
        # Autocast is applied by the step itself, because Accelerate's own cannot be captured in a CUDA graph.
        accelerator = Accelerator(
            mixed_precision="no",
            gradient_accumulation_steps=1,
            dynamo_backend="no",
            cpu=several and device == "cpu",
            kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE)],
        )
        if device in (None, "auto") or chosen.type == accelerator.device.type:
            chosen = accelerator.device
        if threads or _threads_left_to_launcher():
            share = (psutil.cpu_count(logical=False) or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else share
            torch.set_num_threads(threads or max(1, min(share, allowed)))
        if chosen.type == "cuda":
            torch.backends.cudnn.benchmark = True
            torch.backends.cudnn.allow_tf32 = not fp32
        _keep_freed_memory()
        return cls(Team(accelerator), not fp32 and has_bf16(chosen), chosen)

    @property
    def graphs(self) -> bool:
        """Whether steps are captured. Several processes must exchange gradients, which is left uncaptured."""
        return self.device.type == "cuda" and self.team.size == 1

    @property
    def memory(self) -> int:
        """The bytes of a CUDA GPU, or 0 without one."""
        return torch.cuda.get_device_properties(self.device).total_memory if self.device.type == "cuda" else 0

    @property
    def alone(self) -> "Machine":
        """As one process uses it for work of its own, which waits for no other."""
        return replace(self, team=replace(self.team, together=False))

    @property
    def cpu(self) -> CpuRecord | None:
        if self.device.type != "cpu" or self.team.size > 1:
            return None
        return {"processor": processor(), "threads": torch.get_num_threads(), "fp32": not self.bf16}

    def place(self, data: Dataset) -> Dataset:
        """On the GPU if it fits there."""
        fits = self.device.type == "cuda" and data.nbytes < DEVICE_SHARE * torch.cuda.mem_get_info(self.device)[0]
        return data.to(self.device) if fits else data

    def describe(self, runs: int = 1) -> str:
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device) + (f" shared by {runs} runs" if runs > 1 else "")
        else:
            name = (
                f"{processor()}, {torch.get_num_threads()} threads" if self.device.type == "cpu" else self.device.type
            )
        processes = self.team.size
        return (f"{processes} × " if processes > 1 else "") + f"{name}, {'bf16' if self.bf16 else 'fp32'}"


def has_bf16(device: torch.device) -> bool:
    """In hardware: where bf16 is emulated, it is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _keep_freed_memory() -> None:
    """glibc gives a step's large tensors back to the system, and the next step then pays to have them mapped again.

    Without this, a step of the `sharp` preset on one core of an AMD EPYC took 22,000 page faults and 68 ms in the
    kernel, which is 8% of the step. With it, there were none.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def _threads_left_to_launcher() -> bool:
    """`accelerate launch` and torchrun set OMP_NUM_THREADS=1 when the user has not, which leaves cores idle."""
    launched = "ACCELERATE_DYNAMO_BACKEND" in os.environ or "LOCAL_RANK" in os.environ
    return launched and os.environ.get("OMP_NUM_THREADS") == "1"
