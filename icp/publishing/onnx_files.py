"""A model as ONNX files, for programs that have no torch."""

import copy
import json
import logging
import os
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..base.errors import UserError
from ..base.files import refuse_existing, write_bytes
from ..model.core import Model
from ..model.saliency import codes_of
from ..objective.parts import JOINT
from . import preparation


class _Answering(nn.Module):
    """Codes in, and the joint solver's pictures or calibrated probabilities out."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.solver, self.task = model.solvers[0], model.solving
        self.temperature = model.calibration.temperatures[JOINT] if model.calibration else 1.0

    def forward(self, codes: Tensor) -> Tensor:
        return self.task.answer(self.solver(codes) / self.temperature)


class _Judging(nn.Module):
    """Images in, and out the answer's number, or −1 for none of the classes, and `classify(images, none=True)`."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        model, calibration = self.model, self.model.calibration
        assert calibration
        seen = model.trunk.look(images) if model.trunk else images
        codes = codes_of(model, seen)
        logits = model.solvers[0](codes) / calibration.temperatures[JOINT]
        strangeness = calibration.strangeness(seen if model.trunk else codes, logits)
        none = calibration.chance_of_none(strangeness)[:, None]
        answer = torch.where(strangeness > 0, -1, logits.argmax(1))
        return answer, torch.cat([logits.softmax(1) * (1 - none), none], 1)


class _Graph(NamedTuple):
    network: nn.Module
    example: Tensor
    given: str
    outputs: list[str]


def export(model: Model, folder: str | os.PathLike[str]) -> list[Path]:
    """Write encoder.onnx, from images to codes, and any decoder.onnx or classifier.onnx, from codes. Replaces none.

    A classifier that can say "none of these" also gets answer.onnx, which goes from images to its answer.
    """
    if not isinstance(model, Model) or not isinstance(folder, str | os.PathLike):
        raise UserError("Give a model from icp.load or icp.train, and then a folder.")
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise UserError("Exporting needs two more packages. Run `pip install onnx onnxscript`.")
    model, view = copy.deepcopy(model).cpu().eval(), model.view
    images, codes = torch.rand(2, view.channels, view.size, view.size), torch.zeros(2, model.width)
    graphs = {"encoder": _Graph(model, images, "images", ["codes"])}
    if model.draws:
        graphs["decoder"] = _Graph(_Answering(model), codes, "codes", ["images"])
    if model.classifies:
        graphs["classifier"] = _Graph(_Answering(model), codes, "codes", ["probabilities"])
    if model.calibration:
        graphs["answer"] = _Graph(_Judging(model), images, "images", ["answer", "probabilities"])
    paths = [Path(folder, f"{name}.onnx").expanduser() for name in graphs]
    for path in paths:
        refuse_existing(path)
    about = {"parts": list(map(asdict, model.parts)), "preprocessing": asdict(view), "labels": model.labels}
    metadata = {key: json.dumps(value) for key, value in about.items()} | {"terms": model.info["data"]["terms"]}
    metadata |= {"preparation": preparation.in_words(view), "preparation_code": preparation.as_code(view)}
    for path, content in zip(paths, [_serialised(each, metadata) for each in graphs.values()], strict=True):
        write_bytes(path, content, new=True)
    return paths


def _serialised(graph: _Graph, metadata: dict[str, str]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional package that is absent
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            graph.network.eval(),
            (graph.example,),
            input_names=[graph.given],
            output_names=graph.outputs,
            dynamic_shapes=[{0: "N"}],
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(metadata)
    return program.model_proto.SerializeToString()
