"""`python -m benchmarks.subset CELEBA --out DATA` makes a subset like the one that the bundled face models saw.

That one has 16,188 of the 19,962 photos of CelebA's official test split, which are sharp enough for 128 px, and no
person is in two of its splits. This takes as many of the sharpest from the same split. They are not the very same
photos, so figures on it are close to the bundled models' only for a model that is trained on it.
"""

import io
import sys
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import tyro
from PIL import Image
from scipy.ndimage import laplace

from icp.base.errors import UserError
from icp.base.files import atomic, write_bytes
from icp.data.formats.tables import Sheet, read_table
from icp.data.sources.celeba import ATTRIBUTES, CELEBA, IMAGES, PARTITION
from icp.data.splits import TEST, TRAIN, VALIDATION

IDENTITIES = "identity_CelebA"
HELD_OUT = {TEST: 800 / 16_188, VALIDATION: 413 / 16_188}


def sharpness(content: bytes) -> float:
    """The variance of the Laplacian, within the square that a model sees."""
    picture = Image.open(io.BytesIO(content)).convert("L")
    return float(laplace(np.asarray(picture.crop(CELEBA.preprocessing.box(*picture.size)), float)).var())


def by_person(people: list[str]) -> list[int]:
    """Each photo's split. Whole people, in a fixed random order, fill the held-out splits first."""
    photos, taken, splits = Counter(people), Counter[int](), {}
    for person in np.random.default_rng(0).permutation(sorted(photos)).tolist():
        splits[person] = next((part for part, share in HELD_OUT.items() if taken[part] < share * len(people)), TRAIN)
        taken[splits[person]] += photos[person]
    return [splits[person] for person in people]


def make(celeba: Path, out: Path, count: int) -> None:
    if out.exists():
        raise UserError(f"{out} already exists. Choose another --out.")
    attributes, partition, identities = (_table(celeba, stem) for stem in (ATTRIBUTES, PARTITION, IDENTITIES))
    official, people = (dict(zip(t.files, [*t.columns.values()][-1], strict=True)) for t in (partition, identities))
    with zipfile.ZipFile(_find(celeba, f"{IMAGES}.zip")) as source:
        members = {Path(name).name: name for name in source.namelist() if official.get(Path(name).name) == str(TEST)}
        if not 0 < count <= len(members):
            raise UserError(f"--count must be from 1 to the {len(members):,} photos that the test split has here.")
        names = sorted(sorted(members, key=lambda name: -sharpness(source.read(members[name])))[:count])
        out.mkdir(parents=True)
        with atomic(out / f"{IMAGES}.zip") as scratch, zipfile.ZipFile(scratch, "w") as subset:
            for name in names:
                subset.writestr(f"{IMAGES}/{name}", source.read(members[name]))
    rows, splits = {name: row for row, name in enumerate(attributes.files)}, by_person([people[name] for name in names])
    labelled = [" ".join([name, *(column[rows[name]] for column in attributes.columns.values())]) for name in names]
    write_bytes(out / f"{ATTRIBUTES}.txt", "\n".join([str(count), " ".join(attributes.columns), *labelled]).encode())
    write_bytes(out / f"{PARTITION}.txt", "\n".join(map("{} {}".format, names, splits)).encode())
    print(f"{out} has {' / '.join(f'{splits.count(part):,}' for part in (TRAIN, VALIDATION, TEST))} photos.")


def _find(celeba: Path, name: str) -> Path:
    if found := sorted([*celeba.glob(name), *celeba.glob(f"*/{name}")]):
        return found[0]
    raise UserError(f"Found no {name} in {celeba}. It is part of CelebA's official download.")


def _table(celeba: Path, stem: str) -> Sheet:
    return read_table(f"{stem}.txt", _find(celeba, f"{stem}.txt").read_bytes())


def main(celeba: Path, /, out: Path, count: int = 16_188) -> None:
    """Make the subset.

    Args:
        celeba: The official download: img_align_celeba.zip, with its lists of attributes, splits and identities.
        out: A new folder, for `icp train celeba --data`.
        count: How many photos to keep.
    """
    try:
        make(celeba, out, count)
    except UserError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    tyro.cli(main)
