"""Does a model that was taught from a few varied photos keep its own kind, and turn strangers away?

Each lesson has two to four classes. With Caltech-101, a class is one kind of thing. With the ImageNet sample, it is a
whole family, so that no two of its photos show the same species or kind of thing. Strangers are photos of anything
else, and plain pictures of one colour. A correction is one stranger that is added to the first class. The limits were
chosen on other families than these.
"""

from pathlib import Path

import numpy as np
import torch
import tyro

import icp
from icp.publishing.tables import table

from .imagenet_sample import numbers, photos

FAMILIES = {
    "lizard": "38-48", "spider": "70 72-77", "crustacean": "118-126", "wading bird": "127-143", "hound": "159-177",
    "wild dog": "269-280", "big cat": "286-293", "weasel": "356-362", "horned animal": "345-353",
    "boat": "403 472 484 510 554 576 625 628 724 780 814 871 914", "truck": "555 569 586 675 757 803 864 867",
    "building": "425 449 483 497 663 668 698 727 832", "vegetable": "936-945", "mushroom": "947 991-997",
    "dish": "924-928 933-935 959 962-965", "ball": "429 430 522 574 722 768 805 852 890",
}  # fmt: skip
NO_STRANGERS = "7-24 80-100 144-146 151-268"  # other birds and dogs, which a class might fairly claim
BLANKS = (
    torch.tensor([[0.0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 1], [0.2, 0.4, 0.9]]).view(4, 3, 1, 1).expand(-1, -1, 128, 128)
)

Kinds = dict[str, list[Path]]


def lesson(kinds: Kinds, others: list[Path], seed: int, examples: int, corrected: bool) -> list[float]:
    """The shares of its own new photos that are kept, and of strangers and of blanks that are turned away."""
    random = np.random.default_rng(seed)
    names = random.choice(list(kinds), random.integers(2, 5), replace=False).tolist()
    own = {name: [kinds[name][each] for each in random.permutation(len(kinds[name]))] for name in names}
    others = [file for file in others if not any(file in each for each in own.values())]
    odd, *strangers = (others[each] for each in random.choice(len(others), 21, replace=False))
    classes = {name: each[:examples] for name, each in own.items()}
    if corrected:
        classes[names[0]].append(odd)
    (model,) = icp.teach(classes, "icp")
    new = [file for each in own.values() for file in each[examples : examples + 4]]
    kept, passed, blanks = (model.familiar(each).float().mean().item() for each in (new, strangers, BLANKS))
    return [kept, 1 - passed, 1 - blanks]


def main(folder: Path, /, lessons: int = 20, examples: int = 5) -> None:
    """`folder` has one photo of each ImageNet class, or a subfolder of JPEGs for each kind of thing."""
    kinds = {each.name: sorted(each.glob("*.jpg"))[:10] for each in sorted(folder.iterdir()) if each.is_dir()}
    others = [file for each in kinds.values() for file in each]
    if not others:
        files = photos(folder)
        kinds = {name: [files[number] for number in numbers(listed)] for name, listed in FAMILIES.items()}
        others = [files[number] for number in np.setdiff1d(np.arange(len(files)), numbers(NO_STRANGERS))]
    rows = []
    for name, corrected in (("as taught", False), ("after an odd correction", True)):
        shares = np.mean([lesson(kinds, others, seed, examples, corrected) for seed in range(lessons)], 0)
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    print(table([f"{lessons} lessons", "own photos kept", "strangers turned away", "blanks turned away"], rows))


if __name__ == "__main__":
    tyro.cli(main)
