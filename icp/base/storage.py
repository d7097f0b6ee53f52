"""Versioned, checksummed safetensors files: the form of both a model's weights and a run's state."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from .errors import UserError
from .files import write_bytes

FORMAT_VERSION = 4


def check_version(record: Any, path: Path) -> None:
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int) or version < 1:
        raise UserError(f"{path} was not written by ICP: it has no format_version. Give a folder like OUT/icp/seed-0.")
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format {version}, newer than this ICP reads ({FORMAT_VERSION}). Upgrade ICP.")


def write_tensors(path: Path, tensors: Mapping[str, Tensor], record: Mapping[str, Any] | None = None) -> None:
    plain = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    header = {"format_version": FORMAT_VERSION, "checksum": checksum(plain), **(record or {})}
    write_bytes(path, save(plain, {"icp": json.dumps(header)}))


def read_tensors(path: Path, remedy: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the record that was written with them: empty if another program wrote the file."""
    try:
        # The default backend opens the path twice, so a save in between would give one file's header another's tensors.
        with safe_open(path, "pt", backend="pread") as file:
            record = json.loads((file.metadata() or {}).get("icp", "{}"))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged ({error}). {remedy}") from error
    if record:
        check_version(record, path)
        if record.get("checksum") != checksum(tensors):
            raise UserError(f"{path} is damaged: its contents do not match their checksum. {remedy}")
    return tensors, record


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise UserError(f"{path.parent} has no {path.name}. Give a model's folder, like OUT/icp/seed-0.") from error
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Copy or download the model again.") from error


def checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].contiguous().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
