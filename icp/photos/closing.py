"""Closing a gap, such as an open mouth: its two sides are drawn together over it, so nothing has to be painted."""

import cv2
import numpy as np

from ..base.filters import blurred, grey, ramp, scaled
from ..prior.insides import AROUND
from ..prior.lenses import edges
from ..prior.seams import find_seam
from .scene import UNIT, Scene

SEAM = 0.25  # the share of the way that its upper side goes
REACHES = (12, 30)  # cells above and below it over which the movement dies away
SLACK = 0.4  # the share by which its sides thicken, once they are no longer stretched
NARROWING = 0.09  # the share by which they shorten
CORNERS = 0.07  # the share by which a gap runs on into its dark corners, past its outline
SHADE = 0.5  # the share of the light that the seam takes
RESTORED = 0.7  # the share of the way to a shut gap's usual colours that sides go, where they are paler


def closed(scene: Scene, lens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The square's flow and gain, for a gap with this outline."""
    side, zoom = len(scene.square), scene.zoom
    places = (np.arange(side, dtype=np.float32) + 0.5) / zoom
    along = (1 + NARROWING - CORNERS) * (2 * places - lens[0] - lens[1]) / (lens[1] - lens[0])
    top, bottom = (each[0] for each in edges(lens[None], along.clip(-1, 1)))
    within = 1 - ramp(np.abs(along), 0.9, 1.08)
    seam = top + SEAM * (bottom - top)
    down = places[:, None] - seam
    flow = np.zeros((side, side, 2), np.float32)
    for way, edge, reach in zip((-1, 1), (top, bottom), REACHES, strict=True):
        near = (way * (edge - seam) + (0.4 + 0.5 / zoom) * within).astype(np.float32)[None]
        moved = near + ramp(way * down, 1, 9) * (blurred(near, 5 * zoom) - near)
        moved -= SLACK * within * (1 - np.square(along).clip(0, 1)) * way * down * (1 - ramp(way * down, 2, 11))
        flow[..., 1] += way * zoom * moved * (1 - ramp(way * down, 2, reach)) * (way * down >= 0)
    around = (1 - ramp(np.abs(along), 0.9, 2)) * (1 - ramp(np.abs(down - 2), 4, 18))
    flow[..., 0] = zoom * NARROWING * (places - (lens[0] + lens[1]) / 2) * around
    gain = 1 - SHADE * within * (0.7 * np.exp(-np.square(down / 0.45)) + 0.3 * np.exp(-np.square((down + 0.5) / 1.5)))
    return flow, gain.astype(np.float32)


def relaxed(square: np.ndarray, place: np.ndarray, usual: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """H×W×3: the gain that gives the sides of a closed gap the pattern of ones at rest. Stretched lips are pale.

    The gap lies near the 128×128 `place`, on a subject of this `usual` colour.
    """
    seam = find_seam(square, place)
    if seam is None:
        return np.ones_like(square)
    across, down = np.broadcast_arrays(*seam.places(2 * UNIT))
    columns, rows = (UNIT / 2 * (1 + each / reach) - 0.5 for each, reach in zip((across, down), AROUND, strict=True))
    wanted = cv2.remap(sides.transpose(1, 2, 0).copy(), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    own = blurred(np.log((scaled(square, 2 * UNIT).clip(0) + 0.04) / (usual + 0.04)), 0.6)
    near = (1 - ramp(np.abs(across), 0.8, 1.1)) * (1 - ramp(np.abs(down - 1.5), 4.5, 8))

    # Both are taken beside the surface around them, which has the photo's own light.
    rim = ramp(np.abs(down - 1.5), 6, 8) * (np.abs(down - 1.5) < 10) * (np.abs(across) < 1) + 1e-6
    change = wanted - own
    change -= np.tensordot(rim, change, 2) / rim.sum()
    paler = ramp(-grey(change), -0.05, 0.1)
    share = np.maximum(RESTORED, 1 - ramp(np.abs(down), 1, 3))  # traces of the inside lie beside the seam
    return np.exp(scaled((share * near * paler)[..., None] * change.clip(-1.2, 0.1), len(square)))
