"""The one image reader, shared by training, the commands and the app."""

import os
import struct
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any, Literal, get_args

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from . import bit_depth, colour, hdr
from .errors import UserError
from .pages import Pages, combine, opened

ImageSource = str | os.PathLike | bytes | Image.Image
Fit = Literal["crop", "pad", "stretch"]
Background = Literal["white", "black", "grey", "none"]

MAX_PIXELS = 120_000_000

# Named one by one because Pillow's full list includes EPS, which it reads by running Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "QOI", "ICO", "TGA")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"it is larger than the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down first"
_NOT_AN_IMAGE = "it is not an image, or its format is unsupported, or its header is damaged. Export it as JPEG or PNG"

register_heif_opener()
Image.init()
# Pillow warns from 89 megapixels; MAX_PIXELS takes that warning's place.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(UserError):
    """`cause` is the message without the file's name, for callers that know the file by a better one."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"Cannot read {self.name}: {self.cause}."


@dataclass(frozen=True)
class Stored:
    """An upright 8-bit picture with its file's own values: L, LA, RGB, RGBA or CMYK, in the colours of `profile`.

    `compression` has the options with which Pillow would save a JPEG as this one was saved. An HDR picture is
    tone-mapped to sRGB as it is opened, and `signal` then has the file's own values.
    """

    image: Image.Image
    profile: bytes | None = None
    exif: Image.Exif = field(default_factory=Image.Exif)
    dpi: tuple[float, float] | None = None
    compression: dict[str, Any] | None = None
    signal: Image.Image | None = None


Picture = Stored | bit_depth.HighDepthImage


def read_image(source: ImageSource, pixel_range: tuple[float, float] | None = None) -> Image.Image:
    """A new, upright, 8-bit sRGB image with no metadata, from a path, a file's bytes or a PIL image.

    Transparency is laid over white. An animated file gives its first frame. `pixel_range` is black and white in a
    picture of more than 8 bits a value; without it they are guessed, with a warning if they are in doubt.
    """
    return render(open_image(source), bit_depth.stated(pixel_range))


def render(
    picture: Picture, levels: Sequence[bit_depth.Levels], quiet: bool = False, background: Background = "white"
) -> Image.Image:
    """What `open_image` gave, as `read_image` gives it."""
    stored = eight_bit(picture, levels, quiet)
    return colour.to_srgb(flatten(stored.image, background), stored.profile)


def eight_bit(picture: Picture, levels: Sequence[bit_depth.Levels], quiet: bool = False) -> Stored:
    if isinstance(picture, Stored):
        return picture
    return Stored(_upright(picture.eight_bit(picture.levels(levels, quiet)), picture.orientation), picture.profile)


def on_white(image: Image.Image) -> Image.Image:
    return flatten(image, "white")


def flatten(image: Image.Image, background: Background) -> Image.Image:
    """Without its transparency. With no background, the alpha channel is dropped."""
    if image.mode not in ("LA", "RGBA"):
        return image
    if background == "none":
        return image.convert("RGB")
    result = Image.new("RGB", image.size, background)
    layer = image.convert("RGBA")
    result.paste(layer, mask=layer)
    return result


def from_array(values: np.ndarray) -> Image.Image | bit_depth.HighDepthImage:
    """Of H×W×C."""
    if values.dtype != np.uint8:
        return bit_depth.HighDepthImage.of(values)
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)


def open_image(source: ImageSource | bit_depth.HighDepthImage, pages: Pages = "first") -> Picture:
    """A picture with the values that its file holds. `pages` says how a stack or an animation becomes one picture."""
    if isinstance(source, bit_depth.HighDepthImage):
        return source
    if not isinstance(source, ImageSource):
        raise UserError(f"Expected a path, bytes or a PIL image, not {type(source).__name__}.")
    name = "the image" if isinstance(source, bytes | Image.Image) else os.fsdecode(source)
    try:
        if isinstance(source, Image.Image):
            return _load(source, None)
        if pages != "first" and (combined := combine(source, pages)) is not None:
            return open_image(from_array(combined))
        formats = [kind for kind in _FORMATS if kind in Image.OPEN]
        with opened(source) as file:
            is_tiff = file.read(4) in bit_depth.TIFF
            file.seek(0)
            if is_tiff and (picture := bit_depth.from_tiff(file, MAX_PIXELS)):
                return picture
            with Image.open(file, formats=formats) as image:
                return _load(image, file)
    except FileNotFoundError:
        cause = "there is no such file. Check the path"
    except IsADirectoryError:
        cause = "it is a folder. Name an image file"
    except PermissionError:
        cause = "permission is denied. Make the file readable"
    except UnidentifiedImageError:
        cause = _NOT_AN_IMAGE
    except Image.DecompressionBombError:
        cause = _TOO_LARGE
    except MemoryError:
        raise
    except Exception as error:  # decoders report damage with a dozen exception types
        cause = f"it is truncated or damaged ({str(error).strip()}). Copy or export it again"
    raise UnreadableImage(name, cause)


def _load(image: Image.Image, file: IO[bytes] | None) -> Picture:
    if image.format == "EPS":
        raise UnidentifiedImageError
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if not image.width * image.height:
        raise ValueError("it has no pixels")
    image.load()
    orientation, exif, named = 1, Image.Exif(), None
    with suppress(SyntaxError, ValueError, TypeError, struct.error):  # broken EXIF does not spoil the pixels
        orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
        exif, named = image.getexif(), colour.named_in(image.getexif())
    if Image.getmodebase(image.mode) == "RGB" and (points := hdr.code_points(image, file)):
        signal = _upright(image, orientation)
        return Stored(hdr.to_srgb(signal, points), None, exif, image.info.get("dpi"), signal=signal)
    profile = colour.fitting(image.info.get("icc_profile") or named, image.mode)
    if deep := bit_depth.from_pillow(image, file, orientation):
        return replace(deep, profile=profile)
    compression = None
    if isinstance(image, JpegImagePlugin.JpegImageFile) and image.mode != "CMYK" and orientation not in _UPRIGHT:
        compression = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    return Stored(_upright(image, orientation), profile, exif, image.info.get("dpi"), compression)


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    grey = Image.getmodebase(image.mode) == "L"
    if image.has_transparency_data:
        result = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        result = result.convert("LA") if grey else result
    else:
        result = image.convert("L" if grey else "CMYK" if image.mode == "CMYK" else "RGB")
    result.info = {}  # or a second reading would rotate it again
    return result.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else result


@dataclass(frozen=True)
class Preprocessing:
    """How any picture becomes a model's input.

    `crop` is the side of the centre square as a fraction of the shorter side; None keeps the whole frame, which `fit`
    then stretches or pads with black. `levels` are black and white for pictures of more than 8 bits a value.
    `background` lies behind transparency, and `pages` says how a stack or an animation becomes one picture.
    `faces` records that the model expects CelebA's framing, and changes nothing here.
    """

    size: int
    channels: int = 3
    crop: float | None = 1.0
    faces: bool = False
    fit: Fit = "crop"
    levels: tuple[bit_depth.Levels, ...] = field(default=(), compare=False)
    background: Background = "white"
    pages: Pages = "first"

    def __post_init__(self) -> None:
        if type(self.size) is not int or not 8 <= self.size <= 512:
            raise UserError(f"The image size must be a whole number from 8 to 512, not {self.size!r}.")
        if type(self.channels) is not int or self.channels not in (1, 3):
            raise UserError(f"The number of channels must be 1 (grey) or 3 (colour), not {self.channels!r}.")
        if self.crop is not None and not (isinstance(self.crop, int | float) and 0 < self.crop <= 1):
            raise UserError(f"The crop must be above 0 and at most 1, or None for the whole frame, not {self.crop!r}.")
        if self.fit not in get_args(Fit):
            raise UserError(f"There is no fit {self.fit!r}. Use crop, pad or stretch.")
        if self.background not in get_args(Background):
            raise UserError(f"There is no background {self.background!r}. Use white, black, grey or none.")
        if self.pages not in get_args(Pages):
            raise UserError(f"Pages cannot be read as {self.pages!r}. Use first, mean or max.")
        if self.fit != "crop":
            object.__setattr__(self, "crop", None)
        elif self.crop is None:
            object.__setattr__(self, "fit", "stretch")
        object.__setattr__(self, "levels", tuple(bit_depth.Levels(*each) for each in self.levels))

    def box(self, width: int, height: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of what is kept of a frame."""
        if self.crop is None:
            return 0, 0, width, height
        side = max(1, round(self.crop * min(width, height)))
        left, top = (width - side) // 2, (height - side) // 2
        return left, top, left + side, top + side

    def __call__(self, source: ImageSource) -> np.ndarray:
        """size×size×channels uint8."""
        return self.square(self.read(source))

    def read(self, source: ImageSource) -> Image.Image:
        """`read_image`, with these levels, this background and these pages."""
        return self.render(open_image(source, self.pages))

    def render(self, picture: Picture) -> Image.Image:
        """What `open_image` gave, in 8-bit sRGB."""
        return render(picture, self.levels, background=self.background)

    def square(self, image: Image.Image) -> np.ndarray:
        """An RGB image -> size×size×channels uint8."""
        if self.fit == "pad":
            width, height = (max(1, round(side * self.size / max(image.size))) for side in image.size)
            small, image = image.resize((width, height), Image.Resampling.BILINEAR), Image.new("RGB", (self.size,) * 2)
            image.paste(small, ((self.size - width) // 2, (self.size - height) // 2))
        else:
            image = image.crop(self.box(*image.size)).resize((self.size, self.size), Image.Resampling.BILINEAR)
        return np.array(image.convert("L") if self.channels == 1 else image).reshape(self.size, self.size, -1)
