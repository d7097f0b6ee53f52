"""Reading chosen files from a folder, a zip or a tar archive, without unpacking anything."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from ...base.errors import UserError

SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)


def is_archive(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in SUFFIXES


@contextmanager
def reporting_damage(archive: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, UnicodeDecodeError) as error:
        cause = (str(error) or "it ends early").splitlines()[0].rstrip(":")
        raise UserError(
            f"{archive} is truncated, damaged or not an archive ({cause}). "
            "Download it again: a failed download often leaves part of the file, or an error page under its name."
        ) from error


def names(path: Path) -> set[str]:
    """The names of all the files and folders in a zip or tar archive, at any depth."""
    with reporting_damage(path), (zipfile.ZipFile if zipfile.is_zipfile(path) else tarfile.open)(path) as archive:
        entries = archive.namelist() if isinstance(archive, zipfile.ZipFile) else archive.getnames()
    return {name for entry in entries for name in PurePosixPath(entry).parts}


def read(path: Path, names: Collection[str]) -> dict[str, bytes]:
    """Those of the files called `names` that are in the folder `path`, or anywhere in the archive `path`."""
    if path.is_dir():
        return {name: (path / name).read_bytes() for name in names if (path / name).is_file()}
    found = {}
    with reporting_damage(path):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                for entry in zipped.namelist():
                    if (name := PurePosixPath(entry).name) in names:
                        found[name] = zipped.read(entry)
        else:
            with tarfile.open(path) as tar:
                for member in tar:
                    if (name := PurePosixPath(member.name).name) in names and (file := tar.extractfile(member)):
                        found[name] = file.read()
    return found
