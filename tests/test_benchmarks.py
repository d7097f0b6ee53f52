"""The benchmarks that make their own data, against known answers."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageFilter

import icp
from benchmarks import subset


def test_the_subset_has_the_sharpest_of_the_test_split_and_no_person_twice(tmp_path):
    (official := tmp_path / "celeba/Anno").mkdir(parents=True)
    names, random = [f"{number:06}.jpg" for number in range(160)], np.random.default_rng(0)
    with zipfile.ZipFile(official.parent / "img_align_celeba.zip", "w") as zipped:
        for number, name in enumerate(names):
            picture = Image.fromarray(random.integers(0, 256, (22, 18, 3), np.uint8))
            picture.filter(ImageFilter.GaussianBlur(2 * (number % 2))).save(content := io.BytesIO(), "jpeg")
            zipped.writestr(f"img_align_celeba/{name}", content.getvalue())
    for stem, heading, cells in [
        ("list_attr_celeba", "160\nSmiling Bald\n", lambda n: f"{1 if n % 3 else -1} -1"),
        ("list_eval_partition", "", lambda n: 2 * (n >= 40)),
        ("identity_CelebA", "", lambda n: n // 4),
    ]:
        (official / f"{stem}.txt").write_text(heading + "".join(f"{name} {cells(n)}\n" for n, name in enumerate(names)))
    subset.main(official.parent, tmp_path / "out", 60)
    data = icp.data.load("celeba", tmp_path / "out", size=8)
    numbers = np.array([int(name[:6]) for name in data.files])
    assert numbers.tolist() == [*range(40, 160, 2)] and np.array_equal(data.attributes[:, 0], numbers % 3 > 0)
    assert [len({*numbers[rows] // 4}) for rows in data.splits.values()] == [27, 1, 2]
    with pytest.raises(SystemExit, match="already exists"):
        subset.main(official.parent, tmp_path / "out", 60)
