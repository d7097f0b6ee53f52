"""ICT-FaceKit's meshes: fetched at a pinned commit or read from a copy, and parsed into a linear model of faces."""

import hashlib
import http.client
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ..formats import archives
from ..progress import bar, notify

URL = "https://raw.githubusercontent.com/ICT-VGL/ICT-FaceKit/da5f95a607f5e6b37755b38d3385d7f2853732e5/FaceXModel"
NEUTRAL = "generic_neutral_mesh.obj"
SHA256 = {
    NEUTRAL: "eedbc2576d8e5ea57f55255b8f98263213a1efb5431d8bfceed1d7aef10271f9",
    "identity000.obj": "918160cf82d541336b4c367cf93199c9827832bde02511b8fbdf9019d6f1a773",
    "identity001.obj": "325115059deb6691cb2d55da07ae38bb08ce36e4ea146982f294a17513155b3b",
    "identity002.obj": "e140e8305cd5232def3b94331d08450a13f312e525130fca8eeaa653231decc3",
    "identity003.obj": "be3481a6bed8953a6d9dd7f811a04bc6d2ab94d1bd76ecfaa6d4cae87a450f9d",
    "identity004.obj": "a2f411cc763e881cff250eb23c04fe8375b63a05a7dfa0492422e3b943e8a01d",
    "identity005.obj": "274178eb33e33c555e6024535a51a62ee50050abd4f7014bbc7a4dc90a638c65",
    "identity006.obj": "c9ae0426ab88b49065c852148f7bcff8cb09253fbee068b78955bd76c19a3e0f",
    "identity007.obj": "ba38037151277b94e2b6b9b9800275d92d2c0aa8d61057b0718c9d7b90fffc44",
    "identity008.obj": "b03543b783a15c1d28c5a384cd93657eda915227756780f682bc7370cd94ce1d",
    "identity009.obj": "0cbb5ca5db9c61fa91df8d1c04b9b383b40d797032ca3f5a28a234d495e31b54",
    "identity010.obj": "7bd1c31b76428cfb4bf29a2ac38bc2711d8c254aec25bba7ebd7a9b7dc81ebc7",
    "identity011.obj": "68684bafa7e460ce7dd69c618a260143e6ecfa1254d0d49ec40202092a4b05f3",
    "identity012.obj": "b899f17f8727b903b36f9a879ec95427c4df93d415956a211745bf44ed2be2dd",
    "identity013.obj": "57a17eb9945a21c0a869dca4401964742c8d47e512d680fef94447aff826abc3",
    "identity014.obj": "8a1a490f6e695c9116b820a95137823282415fb20bb0362725bedf0a1c2d8bd3",
    "identity015.obj": "9f3da084848efabf5b898f72d3006db7442497a560185483358a8d4aefb8ac2d",
}


@dataclass(frozen=True)
class FaceKit:
    """Centimetres, with y up and the face looking along +z."""

    neutral: np.ndarray  # V×3
    offsets: np.ndarray  # M×V×3: each identity mesh less the neutral one
    triangles: dict[str, np.ndarray]  # T×3 vertex indices for each material


def find(path: Path) -> Path | None:
    """The archive, or the folder that holds the meshes."""
    if archives.is_archive(path):
        return path
    meshes = (file for depth in ("", "FaceXModel/", "*/FaceXModel/") for file in sorted(path.glob(depth + NEUTRAL)))
    return next((file.parent for file in meshes), None)


def read(path: Path | None) -> FaceKit:
    """The neutral mesh and up to the first 16 identity meshes, so that a full checkout gives the same faces."""
    files = _download() if path is None else archives.read(path, SHA256)
    if NEUTRAL not in files or len(files) < 2:
        raise UserError(
            f"{path} lacks ICT-FaceKit's {NEUTRAL} or identity000.obj and so on. Leave out --data to download them."
        )
    name = NEUTRAL
    try:
        neutral, triangles = _vertices(files[name]), _triangles(files[name])
        if "M_Face" not in triangles or max(part.max() for part in triangles.values()) >= len(neutral):
            raise ValueError("its polygons are missing or do not fit its vertices")
        offsets = []
        for name in sorted(files.keys() - {NEUTRAL}):
            vertices = _vertices(files[name])
            if vertices.shape != neutral.shape:
                raise ValueError(f"it has {len(vertices):,} vertices, and the neutral mesh {len(neutral):,}")
            offsets.append(vertices - neutral)
    except ValueError as error:
        raise UserError(f"{name} in {path} is damaged: {error}. Leave out --data to download the meshes.") from error
    return FaceKit(neutral, np.stack(offsets), triangles)


def _download() -> dict[str, bytes]:
    """Held in memory only: the renders are what is cached, so a failed download has nothing to leave behind."""
    notify("Downloading ICT-FaceKit's meshes (44 MB, MIT licence) from GitHub.")
    remedy = "Run the command again, or pass a copy of ICT-FaceKit as --data."
    files = {}
    with bar("Downloading meshes", len(SHA256), "file") as progress:
        for name, expected in SHA256.items():
            try:
                with urllib.request.urlopen(f"{URL}/{name}", timeout=60) as response:
                    files[name] = response.read()
            except (OSError, http.client.HTTPException) as error:
                raise UserError(f"Could not download {URL}/{name}: {error}. {remedy}") from error
            if hashlib.sha256(files[name]).hexdigest() != expected:
                raise UserError(f"The download of {name} is cut off or altered: its SHA-256 is wrong. {remedy}")
            progress.update()
    return files


def _vertices(obj: bytes) -> np.ndarray:
    rows = [line.split()[1:4] for line in obj.splitlines() if line.startswith(b"v ")]
    return np.array(rows, np.float64).reshape(-1, 3)


def _triangles(obj: bytes) -> dict[str, np.ndarray]:
    groups: dict[str, list[tuple[int, int, int]]] = {}
    material = ""
    for line in obj.splitlines():
        if line.startswith(b"usemtl "):
            material = line[7:].strip().decode()
        elif line.startswith(b"f "):
            first, *rest = (int(corner.partition(b"/")[0]) - 1 for corner in line.split()[1:])
            groups.setdefault(material, []).extend((first, rest[i], rest[i + 1]) for i in range(len(rest) - 1))
    return {material: np.array(triangles) for material, triangles in groups.items()}
