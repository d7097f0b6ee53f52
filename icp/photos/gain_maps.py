"""A phone's HDR photo is a JPEG with a second one at its end, whose pixels say how far to brighten the first."""

import io
import struct
from contextlib import suppress

from PIL import Image, ImageOps
from PIL.ExifTags import Base

START = b"\xff\xd8"
XMP, ISO = b"http://ns.adobe.com/xap/1.0/\0", b"urn:iso:std:iso:ts:21496:-1\0"
MARKS = (b"hdrgm:", b"HDRGainMap", ISO)  # of Ultra HDR, of Apple's kind, and of the standard
# The photo's own XMP may hold its position, so this takes its place.
ANNOUNCEMENT = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0" '
    'xmlns:Container="http://ns.google.com/photos/1.0/container/" '
    'xmlns:Item="http://ns.google.com/photos/1.0/container/item/"><Container:Directory><rdf:Seq>'
    '<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="Primary" Item:Mime="image/jpeg"/></rdf:li>'
    '<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="GainMap" Item:Mime="image/jpeg" '
    'Item:Length="{}"/></rdf:li></rdf:Seq></Container:Directory></rdf:Description></rdf:RDF></x:xmpmeta>'
)


def find(file: bytes) -> bytes | None:
    """A JPEG file's gain map, as a JPEG that is upright as the photo is."""
    with suppress(OSError, SyntaxError, ValueError, KeyError, TypeError, struct.error):  # a broken one is none
        photo = Image.open(io.BytesIO(file), formats=["JPEG"])
        index = photo._getmp() or {}  # type: ignore[attr-defined]
        for entry in index.get(0xB002, [])[1:]:
            start = photo.info["mpoffset"] + entry["DataOffset"]
            gains = Image.open(io.BytesIO(file[start : start + entry["Size"]]), formats=["JPEG"])
            described = [
                _segment(0xE0 + int(name[3:]), body)
                for name, body in gains.applist  # type: ignore[attr-defined]
                if name.startswith("APP") and any(mark in body for mark in MARKS)
            ]
            if described:
                gains.getexif()[Base.Orientation] = photo.getexif().get(Base.Orientation, 1)
                ImageOps.exif_transpose(gains).save(upright := io.BytesIO(), "JPEG", quality=95, comment=b"")
                return START + b"".join(described) + upright.getvalue()[2:]
    return None


def attach(photo: bytes, gains: bytes) -> bytes:
    """One file of two JPEGs, with the index of the Multi-Picture Format."""
    split = 2
    while photo[split + 1] in (0xE0, 0xE1):  # JFIF and EXIF must come first
        split += 2 + int.from_bytes(photo[split + 2 : split + 4])
    head = photo[:split]
    if b"hdrgm:" in gains:
        head += _segment(0xE1, XMP + ANNOUNCEMENT.format(len(gains)).encode())
    if ISO in gains:
        head += _segment(0xE2, ISO + bytes(4))
    length = len(head) + len(_index(0, 0, 0)) + len(photo) - split
    return head + _index(length, len(gains), length - len(head) - 8) + photo[split:] + gains


def _index(first: int, second: int, offset: int) -> bytes:
    """For pictures of these lengths. The second's `offset` counts from the index's byte-order mark."""
    version = struct.pack(">HHI4s", 0xB000, 7, 4, b"0100")
    count = struct.pack(">HHII", 0xB001, 4, 1, 2)
    place = struct.pack(">HHII", 0xB002, 7, 32, 50)
    entries = struct.pack(">IIII", 0x030000, first, 0, 0) + struct.pack(">IIII", 0, second, offset, 0)
    return _segment(0xE2, b"MPF\0MM\0*" + struct.pack(">IH", 8, 3) + version + count + place + bytes(4) + entries)


def _segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body
