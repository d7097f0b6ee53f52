"""Grey portraits of FaceKit identities: the mesh, the camera and the light."""

from dataclasses import dataclass

import numpy as np

from .facekit import FaceKit
from .raster import rasterise

SIZE = 64
SAMPLES = 2  # a pixel's side, for smooth edges
FRAME = 22.0  # centimetres across the image
PIVOT = (0.0, 1.0, 4.5)  # what the head turns about, and the camera looks at
MASK = 2 * 6_560  # the triangles of the first quads, which are the face from forehead to chin
AMBIENT = 0.12
LIGHT_HEIGHT = np.radians(20)
SKIN, SCLERA, IRIS = 0.92, 0.95, 0.2


@dataclass(frozen=True)
class Face:
    vertices: np.ndarray  # V×3, about the pivot
    normals: np.ndarray  # V×3
    albedo: np.ndarray  # V
    triangles: np.ndarray  # T×3


def identities(kit: FaceKit, count: int) -> list[Face]:
    """The neutral mesh plus standard normal weights on the identity meshes, the same on every machine."""
    albedo = np.full(len(kit.neutral), SKIN)
    parts = [kit.triangles["M_Face"][:MASK]]
    for eye in (kit.triangles[name] for name in ("M_ScleraLeft", "M_ScleraRight") if name in kit.triangles):
        # The modelled iris lies behind a clear cornea. With no transparency here, paint it on the eyeball.
        ball = np.unique(eye)
        points = kit.neutral[ball]
        from_axis = np.linalg.norm(points[:, :2] - points[points[:, 2].argmax(), :2], axis=1)
        albedo[ball] = np.interp(from_axis, [0.55, 0.65], [IRIS, SCLERA])
        parts.append(eye[kit.neutral[eye, 2].max(1) > points[:, 2].min() + np.ptp(points[:, 2]) / 2])
    used, triangles = np.unique(np.concatenate(parts), return_inverse=True)

    faces = []
    for weights in np.random.RandomState(0).standard_normal((count, len(kit.offsets))):
        vertices = kit.neutral[used] + (weights[:, None, None] * kit.offsets[:, used]).sum(0) - PIVOT
        a, b, c = vertices[triangles.T]
        normals = np.zeros_like(vertices)
        np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-12)
        faces.append(Face(vertices, normals, albedo[used], triangles))
    return faces


def render(face: Face, azimuth: float, elevations: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """Elevations × lights × 64 × 64 uint8. In degrees; positive looks right, looks up and lights from the right."""
    side = SIZE * SAMPLES
    x, y, z = _turn(face.vertices * (side / FRAME), azimuth, elevations)
    covered, corners, weights = rasterise(np.stack([side / 2 + x, side / 2 - y, z]), face.triangles, side)

    def interpolate(values: np.ndarray) -> np.ndarray:
        return (values.take(corners) * weights).sum(0)

    nx, ny, nz = map(interpolate, _turn(face.normals, azimuth, elevations))
    albedo = interpolate(np.tile(face.albedo.astype(np.float32), len(elevations))) * (255 / SAMPLES**2)
    diffuse = (1 - AMBIENT) * albedo / np.sqrt(nx * nx + ny * ny + nz * nz).clip(min=1e-6)
    level, high = float(np.cos(LIGHT_HEIGHT)), float(np.sin(LIGHT_HEIGHT))
    nx, ny, nz, ambient = nx * diffuse * level, ny * diffuse * high, nz * diffuse * level, AMBIENT * albedo

    # Lights change only the shading, so they share one rasterisation. The background stays black throughout.
    images = np.empty((len(elevations), len(lights), SIZE, SIZE), np.uint8)
    canvas = np.zeros(len(elevations) * side**2, np.float32)
    for index, angle in enumerate(np.radians(lights)):
        canvas[covered] = np.maximum(nx * float(np.sin(angle)) + ny + nz * float(np.cos(angle)), 0) + ambient
        rows = canvas.reshape(-1, SIZE, SAMPLES, side).sum(2)
        images[:, index] = np.rint(np.add.reduce([rows[..., start::SAMPLES] for start in range(SAMPLES)]))
    return images


def _turn(vectors: np.ndarray, azimuth: float, elevations: np.ndarray) -> np.ndarray:
    """V×3 to 3×elevations×V float32: turned about the head's own vertical, then tilted towards the camera's."""
    x, y, z = vectors.T
    yaw, pitch = np.radians(azimuth), np.radians(elevations)[:, None]
    x, z = x * np.cos(yaw) + z * np.sin(yaw), z * np.cos(yaw) - x * np.sin(yaw)
    y, z = y * np.cos(pitch) + z * np.sin(pitch), z * np.cos(pitch) - y * np.sin(pitch)
    return np.stack(np.broadcast_arrays(x, y, z), dtype=np.float32)
