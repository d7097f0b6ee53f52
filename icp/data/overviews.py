"""A quick look at a user's pictures before they are prepared, and the way of preparing them that loses least."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np
from PIL import Image

from ..base import bit_depth, pages
from ..base.errors import UserError
from ..base.images import Background, Fit, Preprocessing, Stored, UnreadableImage, eight_bit, open_image
from ..base.pages import Pages
from . import downloads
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
    """`count` is the number of pictures. The rest is judged on a sample, which a dry run on the Hub does not have."""

    count: int
    sample: list[Sample] = field(default_factory=list)
    prepared: Preprocessing | None = None  # of data that is prepared already

    @property
    def width(self) -> int:
        return self._median_side(0)

    @property
    def height(self) -> int:
        return self._median_side(1)

    @property
    def colour(self) -> bool:
        if self.prepared:
            return self.prepared.channels == 3
        return not self.sample or any(_has_colour(each.image) for each in self.sample)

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
        if pages is None:
            self._refuse_stacks()
        self._refuse_darkness()
        longer = [max(each.size) for each in self.sample] or [largest]
        view = Preprocessing(
            min(largest, max(8, int(np.median(longer)))) if size is None else size,
            (3 if self.colour else 1) if channels is None else channels,
            fit=fit or self._fit(),
            background=background or choose_background([each.image for each in self.sample]),
            pages=pages or "first",
        )
        return view, self._describe(view)

    def _median_side(self, axis: int) -> int:
        if self.sample:
            return int(np.median([each.size[axis] for each in self.sample]))
        return self.prepared.size if self.prepared else 0

    def _fit(self) -> Fit:
        """Stretching uses every pixel. But among very different shapes, the shape is part of what a picture shows."""
        shapes = np.log([each.size[0] / each.size[1] for each in self.sample] or [1])
        if np.abs(shapes).max() <= np.log(SQUARE):
            return "crop"
        are_alike = np.ptp(np.quantile(shapes, [0.05, 0.95])) <= np.log(1.2)
        are_moderate = np.quantile(np.abs(shapes), 0.9) <= np.log(STRETCHABLE)
        return "stretch" if are_alike or are_moderate else "pad"

    def _describe(self, view: Preprocessing) -> str:
        choices = [f"at {view.size} px", "in grey" if view.channels == 1 else "in colour"]
        if self._fit() != "crop":
            shaping = {"crop": "cut to the centre square", "stretch": "stretched square", "pad": "padded to a square"}
            choices.append(shaping[view.fit])
        if any(each.image.has_transparency_data for each in self.sample):
            is_ignored = view.background == "none"
            choices.append("without their alpha channel" if is_ignored else f"on a {view.background} background")
        if any(each.pages is not None for each in self.sample):
            choices.append("by their first page" if view.pages == "first" else f"by the {view.pages} of their pages")
        typical = f" of about {self.width}×{self.height} px" if self.sample else ""
        return f"Reading {self.count:,} pictures{typical} {', '.join(choices)}."

    def _refuse_stacks(self) -> None:
        """An animation's first frame stands for it if its others are nearer to that than other files are."""
        files = [each for each in self.sample if each.pages is not None]
        firsts = [_tiny(each.image.convert("RGB")) for each in self.sample]
        between = np.median([np.abs(one - other).mean() for one, other in pairwise(firsts)] or [0])
        lossy = []
        for each in files:
            assert each.pages is not None
            change = np.abs(each.pages - each.pages[0])
            if change.max() > FAINT and (each.is_tiff or change.mean((1, 2, 3)).max() > 0.75 * between):
                lossy.append(each)
        if lossy and len(lossy) >= max(MANY_STACKS * len(self.sample), min(3, len(self.sample))):
            raise UserError(
                f"Files such as {lossy[0].name} hold several pages, frames or bands, and the first does not show what "
                "the others do. Say how they become one picture with --pages first, mean or max, or save each page "
                "as a file of its own."
            )

    def _refuse_darkness(self) -> None:
        brightest = [each.brightest for each in self.sample]
        if brightest and None not in brightest and 0 < (most := max(filter(None, brightest), default=0)) <= FAINT:
            raise UserError(
                f"The pictures, such as {self.sample[0].name}, are all but black: no value is above {most} of 255. "
                "If they hold small numbers, as masks do, scale those to run from 0 to 255."
            )


def overview(data: object) -> Overview:
    """Of anything that the folder recipe takes. It reads a few hundred pictures at most, and always the same ones."""
    if data is None:
        raise UserError("No folder of images was given. Name one with --data.")
    if isinstance(data, Dataset):
        return Overview(len(data), prepared=data.preprocessing)
    if not isinstance(data, str | os.PathLike):
        with in_memory.repeatably():
            table = in_memory.table_of(data, has_range=True)
            return Overview(len(table), _sample(table))
    location = downloads.locate(data, Preprocessing(64), classes=False)
    if isinstance(location, Expected):
        return Overview(len(location.contents.split))
    table, count = open_container(location, has_range=True).preview()
    return Overview(count, _sample(table))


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
