"""A data set on the Hugging Face Hub, named by its id. Once downloaded, it is read as any folder is."""

import glob
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ..base.errors import UserError
from ..base.files import write_bytes
from ..base.images import Preprocessing
from ..base.sizes import check_space, in_bytes
from . import cache
from .dataset import OWN_TERMS, Contents
from .formats import cards, shards, sidecars
from .formats.layout import split_named
from .formats.tree import SUFFIXES, is_table
from .progress import notify
from .splits import NO_LABEL, TRAIN, complete
from .survey import Expected, is_surveying

HUB_ID = re.compile(r"(hf:/+datasets/)?(\w[\w.-]*/\w[\w.-]*)((?:/\w[^/]*)*)/?")
ASSUMED = 10_000  # images, in a dry run, if the card does not count them


@dataclass(frozen=True)
class Remote:
    """`inside` is a folder or a file in the repository, or empty for all of it."""

    repo: str
    inside: str

    def __str__(self) -> str:
        return f"{self.repo}/{self.inside}".rstrip("/")


def locate(path: str | os.PathLike, view: Preprocessing, classes: bool) -> Path | Expected:
    """Where a path, a pattern of shards or a Hub id is on the disk, as `fetch` gives it."""
    location = Path(path).expanduser().absolute()
    if location.exists() or shards.is_pattern(location):
        return location
    if name := remote(path):
        return fetch(name, view, classes)
    raise UserError(f"{path} does not exist. Check the path given as --data.")


def remote(path: str | os.PathLike) -> Remote | None:
    """What USER/NAME[/FOLDER] names, unless USER is a folder here, so that a mistyped path never goes to the Hub."""
    given = PurePath(path)
    match = HUB_ID.fullmatch(given.as_posix())
    if not match or (not match[1] and os.path.exists(given.parts[0])):
        return None
    return Remote(match[2], match[3].strip("/"))


def fetch(name: Remote, view: Preprocessing, classes: bool) -> Path | Expected:
    """Its place on the disk. A survey downloads the card alone, and gives what that says of the rest."""
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import HfHubHTTPError

    # Written once a download is whole, since offline the client hands back whatever an interrupted one left.
    mark = cache.root() / "downloads" / hashlib.sha256(str(name).encode()).hexdigest()[:16]
    try:
        sizes, card = _listing(name)
        wanted, inside = _wanted(name, list(sizes), card)
        missing = (each for each in wanted if not try_to_load_from_cache(name.repo, each, repo_type="dataset"))
        size = sum(sizes[each] for each in missing)
        if size and is_surveying():
            return Expected(_promised(name, card, classes), view.size**2 * view.channels, size)
        if size:
            remedy = "Free some space, set HF_HOME to a folder on another disk, or name one of its folders."
            check_space(size, f"The download of {name}", Path(constants.HF_HUB_CACHE), remedy)
            notify(f"Downloading {name} ({in_bytes(size)}) from the Hugging Face Hub. Its card has its terms of use.")
        patterns = list(map(glob.escape, wanted))
        if len(wanted) > 1_000 and not wanted[0].endswith(shards.SUFFIXES):  # each pattern is tried on every file
            patterns = [f"{glob.escape(name.inside)}*{end}" for end in {PurePath(each).suffix for each in wanted}]
        folder = Path(snapshot_download(name.repo, repo_type="dataset", allow_patterns=patterns), inside)
    except UserError:
        raise
    except Exception as error:  # the client lets through the errors of whichever HTTP library its release uses
        if mark.exists() and (earlier := Path(os.fsdecode(mark.read_bytes()))).exists():
            return earlier
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise UserError(
                f"{name} does not exist here, and is no data set on the Hub that you can read. Check the spelling. "
                "For a private or gated one, accept its terms and run `hf auth login`."
            ) from error
        raise UserError(
            f"{name} does not exist here, and could not be downloaded from the Hub: {error}\n"
            "Check the spelling, the connection and the free space, and run the command again."
        ) from error
    if not is_surveying():
        write_bytes(mark, os.fsencode(folder))
    return folder


def _listing(name: Remote) -> tuple[dict[str, int], dict[str, Any]]:
    """Each file's size, and the card's metadata."""
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.hf_api import RepoFile

    entries = HfApi().list_repo_tree(name.repo, recursive=True, repo_type="dataset")
    sizes = {each.path: each.size for each in entries if isinstance(each, RepoFile)}
    if cards.CARD not in sizes:
        return sizes, {}
    return sizes, cards.read_card(Path(hf_hub_download(name.repo, cards.CARD, repo_type="dataset")))


def _wanted(name: Remote, files: list[str], card: dict[str, Any]) -> tuple[list[str], str]:
    """The files to download, and the folder or the file to read then."""
    files = [each for each in files if not name.inside or f"{each}/".startswith(f"{name.inside}/")]
    card = {} if name.inside else card
    images = [each for each in files if each.lower().endswith(SUFFIXES)]
    packed = list(shards.choose(files, card))
    tables = [each for each in files if is_table(each) and each not in shards.among(files)]
    arrays = [each for each in files if each.lower().endswith(".npz")]
    if packed and (len(images) < shards.LOOSE_IMAGES or cards.declared(packed, card)):
        is_one_zip = len(packed) == 1 and packed[0].lower().endswith(".zip") and not tables
        return packed + tables, packed[0] if is_one_zip else name.inside
    if arrays and len(images) < shards.LOOSE_IMAGES:
        if len(arrays) > 1:
            raise UserError(f"{name} on the Hub holds several arrays. Name one, such as {name.repo}/{arrays[0]}.")
        return arrays, arrays[0]
    if not images:
        raise UserError(f"{name} on the Hub holds no images, parquet files or WebDataset shards. Check the id.")
    images = list(cards.declared(images, card)) or images
    return images + sidecars.among(files, images) + list(filter(is_table, files)), name.inside


def _promised(name: Remote, card: dict[str, Any], classes: bool) -> Contents:
    """The splits and labels that the card's `dataset_info` tells of."""
    sizes = cards.split_sizes(card, name.inside)
    counts = [(split, count) for each, count in sizes.items() if (split := split_named(each)) is not None]
    names = next(iter(cards.class_names(card, name.inside).values()), [])
    attributes = cards.boolean_columns(card, name.inside)
    notices = [] if counts else [f"The card of {name} does not count its images, so this plan assumes {ASSUMED:,}."]
    given = np.concatenate([np.full(count, split, np.int8) for split, count in counts or [(TRAIN, ASSUMED)]])
    given[given == NO_LABEL] = TRAIN
    contents = Contents(f"{len(given):,} images from {name}", OWN_TERMS, complete(given), notices=notices)
    turns = np.arange(len(given))
    if classes:
        contents.label_names = names or ["a", "b"]
        contents.labels = turns % len(contents.label_names)
    elif names or attributes:
        contents.attribute_names = [*names[:1], *attributes, *names[1:]][:256]
        contents.attributes = np.broadcast_to(turns[:, None] % 2 == 0, (len(turns), len(contents.attribute_names)))
    return contents
