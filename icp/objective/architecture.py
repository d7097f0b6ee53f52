"""All that is needed to rebuild a model's networks, as plain data. Its task builds them."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from ..base.images import Preprocessing
from ..networks.trunks import Trunk
from .parts import Part, check_parts


@dataclass(frozen=True)
class Architecture:
    """`labels` are a classifier's classes. `likelihood` is a decoder's loss, and `focus` weights it towards the face.

    The code's last `detail` numbers are a map of what the others' picture leaves out. `edits` names any
    directions among the `sharp` decoder's weights. `trunk` is the frozen network that a classifier builds on.

    `encoder` is "TASK:NETWORK" if it came from a model of another task. It and `decoder` start with "own:" if they are
    the user's. `face_map` keeps the layout of a detail map that began on faces, when it goes on with other pictures.

    A classifier is `balanced` if it learned from uneven classes as if they were even.
    """

    task: str
    network: str
    parts: tuple[Part, ...]
    competition: bool
    preprocessing: Preprocessing
    labels: tuple[str, ...] = ()
    likelihood: Literal["squared", "bernoulli"] = "squared"
    focus: bool = False
    detail: int = 0
    edits: tuple[str, ...] = ()
    trunk: Trunk | None = None
    encoder: str = ""
    decoder: str = ""
    face_map: bool | None = None
    variant: str = "standard"
    network_width: int = 64
    network_depth: int = 2
    balanced: bool = False

    def __post_init__(self) -> None:
        check_parts(self.parts)

    @classmethod
    def from_json(cls, config: dict[str, Any]) -> "Architecture":
        """A field that is not there takes its default."""
        values = {field.name: config[field.name] for field in fields(cls) if field.name in config}
        values["parts"] = tuple(Part(**part) for part in config["parts"])
        values["preprocessing"] = Preprocessing(**config["preprocessing"])
        values["labels"] = tuple(map(str, config["labels"]))
        values["edits"] = tuple(map(str, config.get("edits", ())))
        values["trunk"] = Trunk(**config["trunk"]) if config.get("trunk") else None
        return cls(**values)

    @property
    def plain(self) -> "Architecture":
        """With its task's own networks."""
        borrows = self.encoder or self.decoder
        return replace(self, encoder="", decoder="", detail=0, variant="standard") if borrows else self

    @property
    def maps_faces(self) -> bool:
        """Whether a detail map favours the face. One that began on faces keeps its layout on other pictures."""
        return self.preprocessing.faces if self.face_map is None else self.face_map

    @property
    def features(self) -> int:
        return sum(part.features for part in self.parts)

    @property
    def log_variances(self) -> list[bool]:
        """For each of the encoder's outputs, whether it is a log-variance."""
        return [column >= part.width for part in self.parts for column in range(part.features)]
