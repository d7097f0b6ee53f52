"""Each picture's class."""

from contextlib import suppress

from ..base.errors import UserError
from .formats.layout import folder_names, read_layout
from .formats.metadata import read_metadata
from .formats.tree import Tree
from .splits import READING


def tree_labels(tree: Tree) -> list[str | None]:
    """What training would take for the class of each of the tree's images."""
    labels = folder_names(tree.images, read_layout(tree.images, READING))
    with suppress(UserError):
        labels = (read_metadata(tree).labels(tree.images) or [labels])[0]
    return labels
