"""A quick look at a user's pictures before they are prepared, and the way of preparing them that loses least."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
from PIL import Image

from ..base import bit_depth, pages
from ..base.errors import UserError
from ..base.images import Background, Fit, Preprocessing, Stored, UnreadableImage, eight_bit, open_image
from ..base.pages import Pages
from . import cache, downloads
from .backgrounds import FAINT, choose_background
from .containers import open_container
from .dataset import Dataset
from .sources import in_memory
from .survey import Expected
from .table import Source, Table

MOST_PICTURES = 200
FEWEST_PICTURES = 16
MOST_PIXELS = 200_000_000  # in the sample, which is smaller if the pictures are large
SIDE = 128  # of the copy that is kept of each
SQUARE = 1.03  # the greatest ratio of sides at which the centre square is the whole picture
STRETCHABLE = 1.8  # pictures of mixed shapes are stretched up to this ratio of sides, which takes in 16:9
MOST_PAGES = 64  # that are looked at, in one file
MANY_STACKS = 0.1  # of the pictures


@dataclass(frozen=True)
class Sample:
    """`image` is a small copy with any transparency, and `pages` has tiny ones of a stack's pages, P×H×W×C of 255."""

    name: str
    size: tuple[int, int]
    image: Image.Image
    brightest: int | None  # of an 8-bit picture
    pages: np.ndarray | None
    is_tiff: bool


@dataclass(frozen=True)
class Overview:
    """`count` is the number of pictures. The rest is judged on a sample, which a dry run on the Hub does not have.

    `width`, `height` and the longer `side` are medians. `background` is None if nothing is transparent.
    """

    count: int
    width: int = 0
    height: int = 0
    side: int = 0
    colour: bool = True
    fit: Fit = "crop"
    background: Background | None = None
    has_pages: bool = False
    stack: str | None = None  # a file whose first page does not stand for it, if there are many such
    brightest: int | None = None  # the greatest value, if all are plain 8-bit pictures
    prepared: Preprocessing | None = None  # of data that is prepared already

    def choose(
        self,
        largest: int,
        *,
        size: int | None = None,
        channels: int | None = None,
        fit: Fit | None = None,
        background: Background | None = None,
        pages: Pages | None = None,
    ) -> tuple[Preprocessing, str]:
        """How to prepare these pictures, and a line that says so. What is None follows the data.

        Pictures are never enlarged, cropped or lost against their background. What is ambiguous is refused.
        """
        if self.prepared:
            return self.prepared, f"The pictures are prepared already, at {self.prepared.size} px."
        if self.stack and pages is None:
            raise UserError(
                f"Files such as {self.stack} hold several pages, frames or bands, and the first does not show what "
                "the others do. Say how they become one picture with --pages first, mean or max, or save each page "
                "as a file of its own."
            )
        if self.brightest and self.brightest <= FAINT:
            raise UserError(
                f"The pictures are all but black: no value is above {self.brightest} of 255. If they hold small "
                "numbers, as masks do, scale those to run from 0 to 255."
            )
        if size is None:
            size = min(largest, max(8, self.side or largest))
        if channels is None:
            channels = 3 if self.colour else 1
        background = background or self.background or "white"
        view = Preprocessing(size, channels, fit=fit or self.fit, background=background, pages=pages or "first")
        return view, self._describe(view)

    def _describe(self, view: Preprocessing) -> str:
        choices = [f"at {view.size} px", "in grey" if view.channels == 1 else "in colour"]
        if self.fit != "crop":
            shaping = {"crop": "cut to the centre square", "stretch": "stretched square", "pad": "padded to a square"}
            choices.append(shaping[view.fit])
        if self.background:
            is_ignored = view.background == "none"
            choices.append("without their alpha channel" if is_ignored else f"on a {view.background} background")
        if self.has_pages:
            choices.append("by their first page" if view.pages == "first" else f"by the {view.pages} of their pages")
        typical = f" of about {self.width}×{self.height} px" if self.side else ""
        return f"Reading {self.count:,} pictures{typical} {', '.join(choices)}."


def overview(data: object) -> Overview:
    """Of anything that the folder recipe takes. It reads a few hundred pictures at most, and always the same ones."""
    if data is None:
        raise UserError("No folder of images was given. Name one with --data.")
    if isinstance(data, Dataset):
        view = data.preprocessing
        return Overview(len(data), view.size, view.size, view.size, view.channels == 3, prepared=view)
    if not isinstance(data, str | os.PathLike):
        with in_memory.repeatably():
            table = in_memory.table_of(data, has_range=True)
            return _summarise(len(table), _sample(table))
    location = downloads.locate(data, Preprocessing(64), classes=False)
    if isinstance(location, Expected):
        return Overview(len(location.contents.split))
    container = open_container(location, has_range=True)

    def look() -> dict[str, Any]:
        table, count = container.preview()
        return asdict(_summarise(count, _sample(table)))

    return Overview(**cache.remembered(location, container.watched(), look))


def _summarise(count: int, sample: list[Sample]) -> Overview:
    if not sample:  # decoding says why none can be read
        return Overview(count)
    sizes = np.array([each.size for each in sample])
    images = [each.image for each in sample]
    peaks = [each.brightest for each in sample if each.brightest is not None]
    return Overview(
        count,
        width=int(np.median(sizes[:, 0])),
        height=int(np.median(sizes[:, 1])),
        side=int(np.median(sizes.max(1))),
        colour=any(map(_has_colour, images)),
        fit=_fit(sizes),
        background=choose_background(images) if any(image.has_transparency_data for image in images) else None,
        has_pages=any(each.pages is not None for each in sample),
        stack=_stack(sample),
        brightest=max(peaks) if len(peaks) == len(sample) else None,
    )


def _fit(sizes: np.ndarray) -> Fit:
    """Stretching uses every pixel. But among very different shapes, the shape is part of what a picture shows."""
    shapes = np.log(sizes[:, 0] / sizes[:, 1])
    if np.abs(shapes).max() <= np.log(SQUARE):
        return "crop"
    are_alike = np.ptp(np.quantile(shapes, [0.05, 0.95])) <= np.log(1.2)
    are_moderate = np.quantile(np.abs(shapes), 0.9) <= np.log(STRETCHABLE)
    return "stretch" if are_alike or are_moderate else "pad"


def _stack(sample: list[Sample]) -> str | None:
    """An animation's first frame stands for it if its others are nearer to that than other files are."""
    firsts = [_tiny(each.image.convert("RGB")) for each in sample]
    between = np.median([np.abs(one - other).mean() for one, other in pairwise(firsts)] or [0])
    stacks = []
    for each in sample:
        if each.pages is None:
            continue
        change = np.abs(each.pages - each.pages[0])
        if change.max() > FAINT and (each.is_tiff or change.mean((1, 2, 3)).max() > 0.75 * between):
            stacks.append(each.name)
    is_many = len(stacks) >= max(MANY_STACKS * len(sample), min(3, len(sample)))
    return stacks[0] if is_many else None


def _sample(table: Table) -> list[Sample]:
    """A few pictures first, whose size tells how many more are affordable."""
    order = np.random.RandomState(0).permutation(len(table))
    sample = _look_at(table, order[:FEWEST_PICTURES])
    pixels = np.mean([each.size[0] * each.size[1] for each in sample] or [1])
    return sample + _look_at(table, order[FEWEST_PICTURES : min(MOST_PICTURES, int(MOST_PIXELS / pixels))])


def _look_at(table: Table, chosen: np.ndarray) -> list[Sample]:
    rows = sorted(chosen.tolist())
    found = (_look(table.names[row], source) for row, source in zip(rows, table.pictures(rows), strict=True))
    return [each for each in found if each]


def _look(name: str, source: Source) -> Sample | None:
    """None for a file that cannot be read, which decoding names."""
    if isinstance(source, UnreadableImage):
        return None
    stack = _tiny_pages(source) if isinstance(source, pages.File) else None
    try:
        picture = open_image(source)
    except UnreadableImage:
        if stack is None:
            return None
        picture = open_image(source, "max")  # it has more bands than a picture can
    image = eight_bit(picture, (), quiet=True).image
    if image.has_transparency_data and np.asarray(image.getchannel("A")).min() == 255:
        image = image.convert("RGB")
    brightest = None
    if isinstance(picture, Stored) and stack is None and image.mode in ("L", "RGB"):
        brightest = int(np.max(image.getextrema()))
    # Unlike a filter, taking single pixels keeps the colours under transparency and the colours of thin lines.
    small = image.resize((min(SIDE, image.width), min(SIDE, image.height)), Image.Resampling.NEAREST)
    is_tiff = stack is not None and isinstance(source, pages.File) and pages.is_tiff(source)
    return Sample(name, image.size, small, brightest, stack, is_tiff)


def _tiny_pages(source: pages.File) -> np.ndarray | None:
    with suppress(Exception):  # decoders report damage with a dozen exception types, and decoding names the file
        found = [
            np.dstack([_tiny(Image.fromarray(band.astype(np.float32))) for band in np.moveaxis(page, 2, 0)])
            for page in islice(pages.each_page(source), MOST_PAGES)
        ]
        if len(found) > 1:
            stack = np.nan_to_num(np.stack(found))
            low, high = bit_depth.span(stack)
            return (stack - low) * (255 / (high - low or 1)) if pages.is_tiff(source) else stack
    return None


def _tiny(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((16, 16), Image.Resampling.BOX), np.float32)


def _has_colour(image: Image.Image) -> bool:
    """JPEG leaves a grey picture a level or two of colour."""
    return bool(np.ptp(np.asarray(image.convert("RGB")), axis=2).max() > 3)
