"""Real photos to score on: a folder with one photo of each ImageNet class, whose names sort in the classes' order.

`EliSchwartz/imagenet-sample-images` on GitHub is such a folder. A photo is known here by its class's number. The lists
were made from the classes' names by a language model, and nobody checked what else a photo shows.
"""

from pathlib import Path

import icp


def numbers(text: str) -> list[int]:
    """ "1 5-7" -> [1, 5, 6, 7]"""
    ranges = [word.split("-") for word in text.split()]
    return [number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)]


def photos(folder: Path) -> list[Path]:
    found = sorted(folder.glob("n*.JPEG"))
    if len(found) != 1000:
        raise icp.UserError(f"{folder} should hold 1,000 photos, such as n01440764_tench.JPEG, and has {len(found):,}.")
    return found


# Photos of `everyday`'s classes, at most six of each, so that ImageNet's 118 dogs do not decide the figure.
EVERYDAY = {
    "airplane": "404 895", "apple": "948", "aquarium_fish": "1 392 393", "automobile": "436 468 511 656 751 817",
    "bear": "294-297", "beaver": "337", "bed": "564", "bee": "309", "beetle": "300-305", "bicycle": "444 671",
    "bird": "10 17 22 88 99 130", "bottle": "440 737 898 907", "bowl": "659 809", "bridge": "821 839 888",
    "bus": "654 779 874", "butterfly": "321-326", "camel": "354", "castle": "483", "cat": "281-285", "cattle": "345",
    "chair": "423 559 765", "chimpanzee": "367", "clock": "409 892", "cockroach": "314", "couch": "831",
    "crab": "118-121", "crocodile": "49 50", "cup": "504 968", "dinosaur": "51", "dog": "153 162 207 235 250 254",
    "elephant": "101 385 386", "fox": "277-280", "frog": "30-32", "hamster": "333", "horse": "339", "kangaroo": "104",
    "keyboard": "508 878", "lamp": "619 846", "lawn_mower": "621", "leopard": "288-290", "lion": "291",
    "lizard": "38-43", "lobster": "122 123", "motorcycle": "665 670", "mountain": "970 980", "mushroom": "947 992 997",
    "orange": "950", "orchid": "986", "otter": "360", "pickup_truck": "717", "porcupine": "334", "rabbit": "330-332",
    "ray": "5 6", "rocket": "657 812", "sea": "978", "seal": "150", "shark": "2-4", "ship": "403 510 554 628",
    "skunk": "361", "snail": "113", "snake": "52-57", "spider": "72-77", "squirrel": "335", "streetcar": "829",
    "sweet_pepper": "945", "table": "532", "tank": "847", "telephone": "487 528 707", "television": "851",
    "tiger": "292", "tractor": "866", "train": "466 547 820", "truck": "555 569 675 867", "turtle": "33-37",
    "wardrobe": "894", "whale": "147 148", "wolf": "269-271",
}  # fmt: skip

# Photos of things that are none of those classes.
STRANGERS = (
    "69 71 105 107-109 115-117 327-329 340-342 344 348 355 363 364 398 401 402 414 417 418 420 427 429 446 447 462 464 "
    "470 473 477 478 481 488 491 494 499 502 506 507 512 514 519 533 535 539 541 543 545 546 549 550 563 574 579 587 "
    "589 592-594 596 599 604 606 607 611 613 616 622 623 626 629 630 632 633 636 637 640 644 646 658 674 677 679 684 "
    "686 695 696 700 709 710 713 714 719 721 723 726 731 732 740-742 745 748 753 758 759 763 767 769-772 774 783 784 "
    "786 792 805 806 813 823 837 844 845 850 852 855 859 872 879 882 885 891 893 897 902 910 911 916-919 930-934 937 "
    "938 943 944 949 953 954 963 965 987"
)
