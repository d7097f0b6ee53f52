"""Pictures whose colours are named by the code points of ITU-T H.273, as in HDR HEIF, AVIF and PNG files."""

import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

PQ, HLG = 16, 18
WHITE = 203  # nits: diffuse white, by ITU-R BT.2408
HLG_PEAK = 1_000  # nits, of the reference display
KNEE = 0.8  # of white: brighter light is compressed, so that highlights keep some detail
BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
TO_SRGB = {  # in linear light, by the code of the primaries: BT.2020 and Display P3
    9: np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32),
    12: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]], np.float32),
}
HEAD = 2**20  # bytes of a file in which its code points are looked for
ROWS_AT_ONCE = 256


class CodePoints(NamedTuple):
    primaries: int
    transfer: int


def code_points(image: Image.Image, file: IO[bytes] | None) -> CodePoints | None:
    """Those of an opened file, if its values need converting and no ICC profile does that."""
    found = None
    if nclx := image.info.get("nclx_profile"):
        found = CodePoints(nclx["color_primaries"], nclx["transfer_characteristics"])
    elif file and image.format in ("AVIF", "PNG"):  # Pillow does not pass theirs on
        file.seek(0)
        head = file.read(HEAD)
        found = _in_avif(head) if image.format == "AVIF" else _in_png(head)
    if found is None:
        return None
    is_wide = found.primaries in TO_SRGB and not image.info.get("icc_profile")
    return found if is_wide or found.transfer in (PQ, HLG) else None


def to_srgb(image: Image.Image, points: CodePoints) -> Image.Image:
    """An 8-bit picture in these code points -> RGB or RGBA in sRGB, tone-mapped if it is HDR."""
    pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    to_light = _linear(np.arange(256) / 255, points.transfer).astype(np.float32)
    for start in range(0, len(pixels), ROWS_AT_ONCE):
        rows = pixels[start : start + ROWS_AT_ONCE, :, :3]
        light = to_light[rows]
        if points.transfer == HLG:  # it encodes the scene's light, to which a display adds a gamma of 1.2
            light *= (light @ BT2020_LUMINANCE)[..., None] ** 0.2 * (HLG_PEAK / WHITE)
        if points.primaries in TO_SRGB:
            light = light @ TO_SRGB[points.primaries].T
        if points.transfer in (PQ, HLG):
            light = _compress_highlights(light)
        light = light.clip(0, 1)
        encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        rows[:] = (255 * encoded).round()
    return Image.fromarray(pixels)


def _linear(signal: np.ndarray, transfer: int) -> np.ndarray:
    """The formulas of ITU-R BT.2100, and otherwise sRGB's. White is 1, but for HLG the peak is."""
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        share = (power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)
        return share ** (1 / 0.1593017578125) * 10_000 / WHITE
    if transfer == HLG:
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    """All three channels are scaled alike, which keeps the hue."""
    brightest = light.max(2, keepdims=True).clip(min=KNEE)
    excess = (brightest - KNEE) / (1 - KNEE)
    return light * (KNEE + (1 - KNEE) * excess / (1 + excess)) / brightest


def _in_png(head: bytes) -> CodePoints | None:
    place = 8
    while place + 10 <= len(head):
        length, kind = struct.unpack_from(">I4s", head, place)
        if kind == b"cICP":
            return CodePoints(head[place + 8], head[place + 9])
        if kind == b"IDAT":
            break
        place += length + 12
    return None


def _in_avif(head: bytes) -> CodePoints | None:
    """Of the primary item. A file with a gain map also has those of its HDR rendition, which is not the one read."""
    try:
        meta = dict(_boxes(dict(_boxes(head))[b"meta"][4:]))
        item_properties = dict(_boxes(meta[b"iprp"]))
        properties = list(_boxes(item_properties[b"ipco"]))
        for number in _property_numbers(item_properties[b"ipma"], int.from_bytes(meta[b"pitm"][4:])):
            kind, content = properties[number - 1]
            if kind == b"colr" and content.startswith(b"nclx"):
                return CodePoints(*struct.unpack_from(">HH", content, 4))
    except (KeyError, IndexError, struct.error):  # an image sequence need not have items
        pass
    return None


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and the content of each box of an ISO base media file."""
    place = 0
    while place + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, place)
        if length < 8:
            return
        yield kind, content[place + 8 : place + length]
        place += length


def _property_numbers(associations: bytes, item: int) -> list[int]:
    """From an `ipma` box. They count from 1."""
    id_bytes = 4 if associations[0] else 2
    code = "H" if associations[3] & 1 else "B"
    width = struct.calcsize(code)
    place = 8
    while place < len(associations):
        count = associations[place + id_bytes]
        if int.from_bytes(associations[place : place + id_bytes]) == item:
            numbers = struct.unpack_from(f">{count}{code}", associations, place + id_bytes + 1)
            return [number % 2 ** (8 * width - 1) for number in numbers]  # the top bit says that it is essential
        place += id_bytes + 1 + count * width
    return []
