"""The files under a folder, or in a zip, by their relative names."""

import json
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import UserError
from ...base.files import MANIFEST
from ...base.images import UnreadableImage
from ..progress import notify
from . import archives, sidecars
from .layout import split_of

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".heic", ".heif", ".hif", ".avif", ".gif"),
    *(".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".qoi", ".tga"),
)
TABLES = (".csv", ".tsv", ".jsonl", ".parquet")
TABLE_NAME = re.compile(r"(labels?|annotations?|splits?|data(set)?|images|index|manifest|.*meta(data)?)?")
ARCHIVES = (".parquet", ".tar", ".tar.gz", ".tgz", ".zip")
ROBOFLOW = "_classes.csv"
SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
LARGEST_MEMBER = 2**31  # bytes, unpacked


@dataclass(frozen=True)
class Tree:
    """Each list has sorted names with forward slashes. `members` has each one's entry in a zip."""

    path: Path
    images: list[str]
    tables: list[str]
    sidecars: list[str]
    archives: list[str]
    archive: zipfile.ZipFile | None = None
    members: dict[str, zipfile.ZipInfo] | None = None

    def source(self, name: str) -> Path | bytes:
        return self.read(name) if self.archive else self.path / name

    def read(self, name: str, count: int = -1) -> bytes:
        """A member of a zip that cannot be unpacked is an `UnreadableImage`, and spoils no other."""
        if not (self.archive and self.members):
            with (self.path / name).open("rb") as file:
                return file.read(count)
        entry = self.members[name]
        if entry.flag_bits & 1 or entry.file_size > LARGEST_MEMBER:
            raise UnreadableImage(name, "it is encrypted or over 2 GB. Unpack the zip, and give the folder")
        try:
            with self.archive.open(entry) as member:
                return member.read(count)
        except NotImplementedError as error:
            raise UnreadableImage(
                name, "its compression is unsupported. Unpack the zip, and give the folder"
            ) from error
        except (*archives.DAMAGE, OSError, ValueError) as error:
            raise UnreadableImage(name, f"it is damaged in the zip ({error}). Copy or pack it again") from error


@contextmanager
def open_tree(path: Path) -> Iterator[Tree]:
    if path.is_dir():
        if _holds_model(path):
            raise UserError(f"{path} holds a trained model, not data. Give a folder of images as --data.")
        yield _sorted(Tree(path, [], [], [], []), list(_walk(path, "", ())))
        return
    with archives.reporting_damage(path):
        archive = zipfile.ZipFile(path)
    with archive:
        members = _members(archive)
        yield _sorted(Tree(path, [], [], [], [], archive, members), list(members))


def is_metadata(name: str) -> bool:
    """Whether a file's name says that it describes the pictures."""
    return name.rpartition("/")[2].lower() in (ROBOFLOW, *(f"metadata{suffix}" for suffix in TABLES))


def is_table(name: str) -> bool:
    """Whether it may, as labels.csv and train.json do. Others may be anything, such as a classifier's answers."""
    stem, suffix = os.path.splitext(name.rpartition("/")[2])
    if suffix.lower() not in (*TABLES, ".json") or name.endswith(MANIFEST):
        return False
    found = split_of(stem)
    return is_metadata(name) or bool(TABLE_NAME.fullmatch(found[1] if found else stem.lower()))


def _sorted(tree: Tree, names: list[str]) -> Tree:
    """`tree` with each of `names` in its list. The plots of this program's own reports are no data."""
    plots: set[str] = set()
    for name in names:
        if name.endswith(MANIFEST):
            with suppress(OSError, ValueError, TypeError):
                plots.update(name.removesuffix(MANIFEST) + file for file in json.loads(tree.read(name)))
    names = sorted(set(names) - plots)
    tree.images.extend(name for name in names if name.lower().endswith(SUFFIXES))
    tree.tables.extend(filter(is_table, names))
    tree.archives.extend(name for name in names if name.lower().endswith(ARCHIVES))
    tree.sidecars.extend(sidecars.among(names, tree.images))
    return tree


def _is_wanted(name: str) -> bool:
    return name.lower().endswith((*SUFFIXES, *TABLES, *ARCHIVES, *sidecars.SUFFIXES)) or name == MANIFEST


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name != MANIFEST) or name.lower() in SYSTEM_FOLDERS


def _holds_model(folder: Path) -> bool:
    return os.path.isfile(folder / "config.json") and os.path.isfile(folder / "model.safetensors")


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    """Links are followed, unless they lead back up the tree."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above) or _holds_model(folder):
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        notify(f"Skipped the folder {folder}: {error.strerror}.")
        return
    for entry in entries:
        if is_hidden(entry.name):
            continue
        if os.path.isdir(entry):
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", (*above, real))
        elif _is_wanted(entry.name) and (entry.is_symlink() or entry.is_file()):
            yield prefix + entry.name


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """As `_walk` would find them, once unpacked. Zipping a folder adds that folder's name, which is dropped."""
    entries = {_name(entry).replace("\\", "/").removeprefix("./"): entry for entry in archive.infolist()}
    models = tuple(name.removesuffix("model.safetensors") for name in entries if name.endswith("/model.safetensors"))
    members = {
        name: entry
        for name, entry in entries.items()
        if _is_wanted(name.rpartition("/")[2])
        and not any(map(is_hidden, name.split("/")))
        and not name.startswith(models)
    }
    data = [name for name in members if name.lower().endswith(SUFFIXES) or is_table(name)]
    tops = {name.partition("/")[0] for name in data}
    # One folder of bare images is kept, since its name may be their class.
    if len(tops) == 1 and any(name.count("/") > 1 for name in data):
        return {name.partition("/")[2]: entry for name, entry in members.items() if name.partition("/")[0] in tops}
    return members


def _name(entry: zipfile.ZipInfo) -> str:
    """A Mac does not mark its names as UTF-8. Other bytes are kept, as in the name of a file on the disk."""
    if entry.flag_bits & 0x800 or entry.filename != entry.orig_filename.replace(os.sep, "/"):
        return entry.filename  # marked, or taken from a field for Unicode
    return entry.filename.encode("cp437").decode(errors="surrogateescape")
