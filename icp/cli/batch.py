"""The commands that go through many pictures. One that cannot be read is named, and the rest go on."""

import errno
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ..base import inputs
from ..base.errors import UserError
from ..base.files import Taken, atomic, refuse_existing
from ..base.images import ImageSource, UnreadableImage
from ..data.formats.tree import Tree, open_tree
from ..data.progress import bar, notify
from ..model.core import Model
from ..photos.photo import Photo
from .edit_flag import parse_edits

AT_ONCE = 32
# What may be wrong with one file's name, as opposed to the disk, which would fail the others too.
BAD_NAME = (errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL, errno.EEXIST, errno.ENOTDIR)


@dataclass(frozen=True, eq=False)
class File:
    """`name` is as the user would write it, and `inner` is within the folder or zip, if it is from one."""

    name: str
    inner: str
    tree: Tree | None = None

    def source(self) -> ImageSource:
        return self.tree.source(self.inner) if self.tree else self.name


def reconstruct(model: Model, paths: Sequence[Path], out: Path, part: str | None, edits: Sequence[str]) -> None:
    model.decode(torch.empty(0, model.width), part)
    (shift, amounts), errors = parse_edits(model, edits, part), dict[File, UnreadableImage]()
    unwritten = []
    if model.preprocessing.faces and not edits:
        notify("This model takes the centre of each picture, and expects a face framed as in CelebA.")
    with ExitStack() as stack:
        files = listed(paths, stack)
        targets = output_paths(files, out)
        for read, images in batches(model, files, errors, on_face=model.preprocessing.faces and bool(edits)):
            codes = model.encode(images)
            drawn = model.decode(codes + shift, part) if part or not edits else model.edit(codes, amounts, shift=shift)
            for file, image in zip(read, drawn, strict=True):
                unwritten += save(inputs.to_picture(image), targets[file.name])
    if written := len(files) - len(errors) - len(unwritten):
        notify(f"Wrote {written:,} pictures to {out}")
    finish(files, errors, unwritten)


def save(picture: Image.Image, path: Path) -> list[str]:
    """Write a new PNG or JPEG, by the suffix, or else give the cause, if it lies in this one name."""
    try:
        with atomic(path, new=True) as scratch:
            picture.save(scratch)
    except Taken as error:
        return [str(error)]
    except OSError as error:
        if error.errno not in BAD_NAME:
            raise
        return [f"Cannot write {path}: {error.strerror}."]
    return []


def listed(paths: Sequence[Path], stack: ExitStack) -> list[File]:
    files = []
    for path in paths:
        if os.path.isdir(path) or (path.suffix.lower() == ".zip" and os.path.exists(path)):
            tree = stack.enter_context(open_tree(path))
            files += [File(str(path / name), name, tree) for name in tree.images]
        else:
            files.append(File(str(path), path.name))
    if not files:
        raise UserError("Give at least one image file after the model, or a folder that holds some.")
    return list({each.name: each for each in files}.values())


def batches(
    model: Model, files: Sequence[File], errors: dict[File, UnreadableImage], on_face: bool = False
) -> Iterator[tuple[list[File], Tensor]]:
    """Some readable files at a time, and what the model sees of them."""
    with bar("Pictures", len(files)) as progress:
        for start in range(0, len(files), AT_ONCE):
            read, images = [], []
            for file in files[start : start + AT_ONCE]:
                try:
                    images.append(_face(model, file) if on_face else model.prepare(file.source()))
                    read.append(file)
                except UnreadableImage as error:
                    errors[file] = UnreadableImage(file.name, error.cause)
                    if file.tree:
                        notify(f"Skipped {file.name}: {error.cause}.")
                progress.update()
            if read:
                yield read, torch.cat(images)


def _face(model: Model, file: File) -> Tensor:
    photo = Photo(file.source(), model)
    if not photo.faces:
        notify(f"No face was found in {file.name}, so its centre is edited. `icp edit` skips such a photo.")
    return photo.view(0 if photo.faces else None).image


def finish(files: Sequence[File], errors: dict[File, UnreadableImage], unwritten: Sequence[str] = ()) -> None:
    """It is an error if a file that was named outright failed, or all did, or a result could not be written."""
    if failures := [*(str(error) for file, error in errors.items() if not file.tree), *unwritten]:
        raise UserError("\n".join(failures))
    if len(errors) == len(files):
        raise UserError(f"None of the {len(files):,} images could be read.")


def output_paths(files: Sequence[File], out: Path, kept: Sequence[str] = ()) -> dict[str, Path]:
    """Each keeps its name and subfolder, and any suffix in `kept`. The others are PNGs, with their old suffix too if
    they would then clash."""
    inner = [Path(*(part for part in each.inner.split("/") if part != "..")) for each in files]  # a zip's may lead up
    names = [str(path) if path.suffix.lower() in kept else f"{os.path.splitext(path)[0]}.png" for path in inner]
    clashes = Counter(map(str.casefold, names))
    targets = [
        out / (f"{path}.png" if clashes[name.casefold()] > 1 and path.suffix.lower() not in kept else name)
        for path, name in zip(inner, names, strict=True)
    ]
    for name, count in Counter(str(target).casefold() for target in targets).items():
        if count > 1:
            raise UserError(f"Several pictures would be written to {name}. Give their folders one at a time.")
    check_folder(out)
    for target in targets:
        refuse_existing(target)
    return {file.name: target for file, target in zip(files, targets, strict=True)}


def check_folder(out: Path) -> None:
    if os.path.lexists(out) and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder as --out.")
