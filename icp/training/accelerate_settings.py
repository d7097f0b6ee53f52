"""What `accelerate launch`, or its config file, asks of a run. Each setting is honoured here, or refused by name."""

import os
from argparse import Namespace
from pathlib import Path

import psutil
import torch
from accelerate.utils import parse_flag_from_env

from ..base.errors import UserError

PRECISIONS = {"no": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
SHARDING = "These networks fit on one GPU, so use --multi_gpu."
REFUSED = {
    "ACCELERATE_USE_DEEPSPEED": f"--use_deepspeed is not supported. {SHARDING}",
    "ACCELERATE_USE_FSDP": f"--use_fsdp is not supported. {SHARDING}",
    "ACCELERATE_USE_MEGATRON_LM": f"--use_megatron_lm is not supported. {SHARDING}",
    "ACCELERATE_USE_PARALLELISM_CONFIG": f"--use_parallelism_config is not supported. {SHARDING}",
}


def is_launched() -> bool:
    """Whether `accelerate launch` started this process. It always sets this variable."""
    return "ACCELERATE_DYNAMO_BACKEND" in os.environ


def refuse_unsupported() -> None:
    for variable, message in REFUSED.items():
        if parse_flag_from_env(variable):
            raise UserError(f"Accelerate's {message}")
    if (backend := os.environ.get("ACCELERATE_DYNAMO_BACKEND", "no").lower()) != "no":
        raise UserError(
            f"Accelerate's --dynamo_backend {backend} is not supported, since a step is captured in a CUDA graph "
            "instead. Set it to no."
        )
    processes = _launcher_setting("num_processes")
    if processes and int(processes) > 1 and "WORLD_SIZE" not in os.environ:
        raise UserError(
            f"Accelerate was asked for --num_processes {processes}, and started only one, as it does without GPUs. "
            f"Use `ACCELERATE_USE_CPU=true torchrun --nproc_per_node {processes} SCRIPT`, or set it to 1."
        )


def precision() -> torch.dtype | None:
    """That of `--mixed_precision`, or None if the user has left it open."""
    name = os.environ.get("ACCELERATE_MIXED_PRECISION", "").lower()
    if not name:
        return None
    if name not in PRECISIONS:
        raise UserError(f"Accelerate's --mixed_precision {name} is not supported. Use {', '.join(PRECISIONS)}.")
    if name == "no" and is_launched() and _launcher_setting("mixed_precision") is None:
        return None  # the launcher's own default
    return PRECISIONS[name]


def accumulation() -> int:
    """That of `--gradient_accumulation_steps`."""
    given = os.environ.get("ACCELERATE_GRADIENT_ACCUMULATION_STEPS")
    if given is None:  # the launcher passes it on only to DeepSpeed
        asked = _launcher_setting("gradient_accumulation_steps")
        given = "1" if asked is None else str(asked)
    if not given.isdecimal() or int(given) < 1:
        raise UserError(f"Accelerate's --gradient_accumulation_steps must be a whole number from 1, not {given!r}.")
    return int(given)


def asks_for_one_thread() -> bool:
    """One is also the launcher's default."""
    flags = _launcher_flags()
    return flags is not None and flags.num_cpu_threads_per_process == 1


def _launcher_setting(name: str) -> str | int | None:
    """As the user gave it, in a flag or a config file. The environment does not tell that from a default."""
    flags = _launcher_flags()
    if flags is None:
        return None
    if getattr(flags, name) is not None:
        return getattr(flags, name)
    from accelerate.commands.config import default_config_file, load_config_from_file

    if not flags.config_file and not Path(default_config_file).is_file():
        return None
    config = load_config_from_file(flags.config_file).to_dict()
    return config.get(name, config.get("deepspeed_config", {}).get(name))


def _launcher_flags() -> Namespace | None:
    if not is_launched():
        return None
    from accelerate.commands.launch import launch_command_parser

    words = psutil.Process(os.getppid()).cmdline()
    for place, word in enumerate(words):
        if Path(word).stem in ("launch", "accelerate-launch") or word == "accelerate.commands.launch":
            return launch_command_parser().parse_known_args(words[place + 1 :])[0]
    return None
