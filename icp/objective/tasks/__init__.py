"""A task is I(r, t) of Eq. 3 for one kind of target t. Nothing outside its class asks which task it is."""

from .classify import Classify
from .embed import Embed
from .reconstruct import Reconstruct
from .task import Task

TASKS: dict[str, type[Task]] = {"reconstruct": Reconstruct, "classify": Classify, "embed": Embed}
