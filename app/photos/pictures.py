"""Pictures for the page. They travel as data URIs, which leave nothing on the disk."""

import base64
import io

import numpy as np
import torch
from matplotlib import colormaps
from PIL import Image, ImageOps
from torch import Tensor

import icp

LARGEST = 768  # pixels: a close-up for the largest model
DAMAGED = "The page sent something that the app cannot read. Reload the page."
FULL_ERROR = 0.5  # one scale for all error maps, so that they can be compared


def to_picture(image: Tensor) -> Image.Image:
    """C×H×W in [0, 1] -> a PIL image."""
    return Image.fromarray((image * 255).round().byte().permute(1, 2, 0).squeeze(2).numpy())


def to_tensor(picture: Image.Image) -> Tensor:
    """A PIL image -> C×H×W in [0, 1]."""
    return torch.tensor(np.atleast_3d(np.asarray(picture))).permute(2, 0, 1) / 255


def bytes_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def data_uri(image: Image.Image | Tensor, kind: str = "png", quality: int = 88) -> str:
    buffer = io.BytesIO()
    (to_picture(image) if isinstance(image, Tensor) else image).save(
        buffer, kind, compress_level=1, quality=quality, subsampling=0
    )
    return bytes_uri(buffer.getvalue(), kind)


def from_uri(uri: object) -> Image.Image:
    """A model's picture that the page got earlier, and has sent back."""
    try:
        with Image.open(io.BytesIO(base64.b64decode(str(uri).partition(",")[2])), formats=["PNG", "JPEG"]) as picture:
            if max(picture.size) <= LARGEST:
                return picture.copy()
    except (OSError, ValueError, Image.DecompressionBombError):
        pass
    raise icp.UserError(DAMAGED)


def thumbnail(photo: Image.Image) -> str:
    return data_uri(ImageOps.fit(photo, (128, 128)), "jpeg")


def scaled(photo: Image.Image, scale: float) -> Image.Image:
    size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    return photo.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)


def error_map(image: Tensor, reconstruction: Tensor) -> Image.Image:
    """Two C×H×W -> each pixel's absolute error, from black (none) to pale yellow (`FULL_ERROR` or more)."""
    error = (image - reconstruction).abs().mean(0).numpy() / FULL_ERROR
    return Image.fromarray(colormaps["magma"](error, bytes=True)[..., :3])
