"""What a model's config.json says of how it was made. They are typed, and read as plain dicts."""

from typing import Any, NotRequired, TypedDict

from ..metrics.figures import Check


class DataRecord(TypedDict):
    name: str
    description: str
    terms: str
    fingerprint: str
    comparable: NotRequired[bool]  # False if the same files may give another fingerprint and split today


class CpuRecord(TypedDict):
    """What a run needs, to be repeated to the last bit on the same processor."""

    processor: str
    threads: int
    fp32: bool


class RunRecord(TypedDict):
    command: str
    steps: int
    kept_step: int
    seconds: float
    hardware: str
    parameters: int
    history: list[Check]
    cpu: NotRequired[CpuRecord]  # if all of it was trained by one process, on one CPU
    skipped: NotRequired[int]  # of `steps`, those that were passed over to end within --max-time
    origin: NotRequired[str]  # a sentence on the model that it started from
    validated: NotRequired[bool]  # False if it had no validation images, so that its checks were on training ones
    outliers: NotRequired[str]  # a sentence on the pictures of other things that it was shown afterwards
    shortcut: NotRequired[str]  # sentences on what ICP-debiased found
    resplit: NotRequired[str]  # a sentence on its held-out pictures, if its data was split anew in mid-run
    labels: NotRequired[str]  # a sentence on how many labels it used, if some training images had none


class Identity(TypedDict):
    """What makes two runs the same run. `training` is a `TrainConfig` as JSON."""

    training: dict[str, Any]
    data: DataRecord


class Info(Identity):
    run: RunRecord
