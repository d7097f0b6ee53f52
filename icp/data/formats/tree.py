"""The files under a folder, or in a zip, by their relative names."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import UserError
from ..progress import notify
from . import archives

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".heic", ".heif", ".hif", ".avif", ".gif"),
    *(".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".qoi", ".tga"),
)
METADATA = ("metadata.csv", "metadata.tsv")
SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
LARGEST_MEMBER = 2**31  # bytes, unpacked


@dataclass(frozen=True)
class Tree:
    """`images` and `tables` are sorted names with forward slashes. `members` has each one's entry in a zip."""

    path: Path
    images: list[str]
    tables: list[str]
    archive: zipfile.ZipFile | None = None
    members: dict[str, zipfile.ZipInfo] | None = None

    def source(self, name: str) -> Path | bytes:
        return self.read(name) if self.archive else self.path / name

    def read(self, name: str, count: int = -1) -> bytes:
        if not (self.archive and self.members):
            with (self.path / name).open("rb") as file:
                return file.read(count)
        with archives.reporting_damage(self.path), self.archive.open(self.members[name]) as member:
            return member.read(count)

    def watched(self) -> list[str]:
        return [str(self.path)] if self.archive else [f"{self.path}/{name}" for name in (*self.images, *self.tables)]


@contextmanager
def open_tree(path: Path) -> Iterator[Tree]:
    if path.is_dir():
        if _holds_model(path):
            raise UserError(f"{path} holds a trained model, not data. Give a folder of images as --data.")
        yield Tree(path, *_by_kind(list(_walk(path, "", ()))))
        return
    try:
        with archives.reporting_damage(path):
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")  # a Mac does not mark its names as UTF-8
    except UnicodeDecodeError as error:
        raise UserError(f"The file names in {path} are not UTF-8. Unpack it, and give the folder.") from error
    with archive:
        members = _members(archive)
        yield Tree(path, *_by_kind(list(members)), archive, members)


def _by_kind(names: list[str]) -> tuple[list[str], list[str]]:
    images = sorted(name for name in names if name.lower().endswith(SUFFIXES))
    return images, sorted(set(names) - set(images))


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) or name.lower() in METADATA


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in SYSTEM_FOLDERS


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
        if _is_hidden(entry.name):
            continue
        if os.path.isdir(entry):
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", (*above, real))
        elif _is_wanted(entry.name) and (entry.is_symlink() or entry.is_file()):
            yield prefix + entry.name


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """As `_walk` would find them, once unpacked. Zipping a folder adds that folder's name, which is dropped."""
    entries = {entry.filename.replace("\\", "/").removeprefix("./"): entry for entry in archive.infolist()}
    models = tuple(name.removesuffix("model.safetensors") for name in entries if name.endswith("/model.safetensors"))
    members = {
        name: entry
        for name, entry in entries.items()
        if _is_wanted(name.rpartition("/")[2])
        and not any(map(_is_hidden, name.split("/")))
        and not name.startswith(models)
    }
    for name, entry in members.items():
        if entry.flag_bits & 1 or entry.file_size > LARGEST_MEMBER:
            raise UserError(f"{name} in {archive.filename} is encrypted or over 2 GB. Unpack it, and give the folder.")
    tops = {name.partition("/")[0] for name in members}
    # One folder of bare images is kept, since its name may be their class.
    if len(tops) == 1 and any(name.count("/") > 1 for name in members):
        return {name.partition("/")[2]: entry for name, entry in members.items()}
    return members
