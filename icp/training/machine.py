"""Where a run trains: its device, processes, threads and precision."""

import ctypes
import os
import platform
import time
from dataclasses import dataclass, replace
from datetime import timedelta

import psutil
import torch
from accelerate import Accelerator, InitProcessGroupKwargs

from ..base.devices import Device, choose, processor
from ..data import Dataset
from ..model.records import CpuRecord
from . import accelerate_settings
from .distributed import Team

DEVICE_SHARE = 0.5  # of a GPU's free memory, for the data
# One process checks, scores and uploads, or has longer runs, while the others wait. NCCL would give up in ten minutes.
# A process that dies needs no timeout, since the launcher then stops the rest.
PATIENCE = timedelta(days=20)
TENSOR_CORES = (7, 0)  # the compute capability from which float16 is faster than float32
PRECISION_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}


@dataclass(frozen=True)
class Machine:
    team: Team
    device: torch.device
    precision: torch.dtype
    accumulation: int = 1  # the passes in which each step's batch is taken

    @classmethod
    def start(cls, fp32: bool = False, threads: int | None = None, device: Device | None = None) -> "Machine":
        accelerate_settings.refuse_unsupported()
        asked = torch.float32 if fp32 else accelerate_settings.precision()
        accumulation = accelerate_settings.accumulation()
        chosen = choose(device)
        # The trainer applies autocast and accumulation itself, because Accelerate's cannot be captured in a CUDA graph.
        accelerator = Accelerator(
            mixed_precision="no",
            dynamo_backend="no",
            cpu="LOCAL_RANK" in os.environ and chosen.type == "cpu",
            kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE)],
        )
        left_open = device in (None, "auto") and chosen.type != "cpu"
        if left_open or chosen.type == accelerator.device.type:
            chosen = accelerator.device
        if threads or _threads_left_to_launcher():
            torch.set_num_threads(threads or _share_of_cores())
        precision = asked or fastest_precision(chosen)
        if chosen.type == "cuda":
            torch.backends.cudnn.benchmark = True
            torch.backends.cudnn.allow_tf32 = precision != torch.float32
        _keep_freed_memory()
        return cls(Team(accelerator), chosen, precision, accumulation)

    @property
    def bf16(self) -> bool:
        """Whether measurements that are no figures may use bfloat16 too."""
        return self.precision == torch.bfloat16

    @property
    def graphs(self) -> bool:
        """Whether steps are captured. Exchanging gradients, and float16's check for overflow, are left uncaptured."""
        return self.device.type == "cuda" and self.team.size == 1 and self.precision != torch.float16

    @property
    def memory(self) -> int:
        """The bytes of a CUDA GPU, or 0 without one."""
        if self.device.type != "cuda":
            return 0
        return torch.cuda.get_device_properties(self.device).total_memory

    @property
    def alone(self) -> "Machine":
        """As one process uses it for work of its own, which waits for no other."""
        return replace(self, team=replace(self.team, together=False))

    @property
    def cpu(self) -> CpuRecord | None:
        """What repeats a run to the last bit, where flags can."""
        plain = self.accumulation == 1 and self.precision in (torch.float32, fastest_precision(self.device))
        if self.device.type != "cpu" or self.team.size > 1 or not plain:
            return None
        return {"processor": processor(), "threads": torch.get_num_threads(), "fp32": not self.bf16}

    def place(self, data: Dataset) -> Dataset:
        """On the GPU if it fits there."""
        if self.device.type == "cuda" and data.nbytes < DEVICE_SHARE * torch.cuda.mem_get_info(self.device)[0]:
            return data.to(self.device)
        return data

    def now(self) -> float:
        """The time in seconds, once the device has done all that it was given."""
        torch.zeros(1, device=self.device).cpu()
        return time.perf_counter()

    def matrix_rate(self) -> float:
        """The FLOP/s of a large matrix product, in the precision that steps use."""
        side = 8192 if self.device.type == "cuda" else 1536
        matrix = torch.ones(side, side, device=self.device, dtype=self.precision).normal_()
        times = []
        for _ in range(6):
            began = self.now()
            matrix @ matrix
            times.append(self.now() - began)
        return 2 * side**3 / min(times)

    def describe(self) -> str:
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device)
        elif self.device.type == "cpu":
            name = f"{processor()}, {torch.get_num_threads()} threads"
        else:
            name = self.device.type
        if self.team.size > 1:
            name = f"{self.team.size} × {name}"
        passes = f", {self.accumulation} passes a step" if self.accumulation > 1 else ""
        return f"{name}, {PRECISION_NAMES[self.precision]}{passes}"


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    """Without the cache of cast weights, which a CUDA graph cannot replay."""
    if precision == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, precision, cache_enabled=False)


def fastest_precision(device: torch.device) -> torch.dtype:
    if has_bf16(device):
        return torch.bfloat16
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= TENSOR_CORES:
        return torch.float16
    return torch.float32


def has_bf16(device: torch.device) -> bool:
    """In hardware: where bf16 is emulated, it is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _keep_freed_memory() -> None:
    """glibc gives a step's large tensors back to the system, and the next step then pays to have them mapped again.

    That took 8% of a step at 128 px, on one core of an AMD EPYC.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def _threads_left_to_launcher() -> bool:
    """`accelerate launch` and torchrun set OMP_NUM_THREADS=1 when the user has not, which leaves cores idle."""
    launched = accelerate_settings.is_launched() or "LOCAL_RANK" in os.environ
    return launched and os.environ.get("OMP_NUM_THREADS") == "1" and not accelerate_settings.asks_for_one_thread()


def _share_of_cores() -> int:
    share = (psutil.cpu_count(logical=False) or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else share
    return max(1, min(share, allowed))
