"""A model as ONNX files, for programs that have no torch."""

import copy
import json
import logging
import os
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from ..base.errors import UserError
from ..base.files import refuse_existing, write_bytes
from ..model.core import Model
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


def export(model: Model, folder: str | os.PathLike[str]) -> list[Path]:
    """Write encoder.onnx, from images to codes, and any decoder.onnx or classifier.onnx, from codes. Replaces none."""
    if not isinstance(model, Model) or not isinstance(folder, str | os.PathLike):
        raise UserError("Give a model from icp.load or icp.train, and then a folder.")
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise UserError("Exporting needs two more packages. Run `pip install onnx onnxscript`.")
    model, view = copy.deepcopy(model).cpu().eval(), model.view
    solver, answer = ("decoder", "images") if model.draws else ("classifier", "probabilities")
    images = torch.rand(2, view.channels, view.size, view.size)
    graphs: dict[str, tuple[nn.Module, Tensor, str, str]] = {"encoder": (model, images, "images", "codes")}
    if model.draws or model.classifies:
        graphs[solver] = _Answering(model).eval(), torch.zeros(2, model.width), "codes", answer
    paths = [Path(folder, f"{name}.onnx").expanduser() for name in graphs]
    for path in paths:
        refuse_existing(path)
    about = {"parts": list(map(asdict, model.parts)), "preprocessing": asdict(view), "labels": model.labels}
    metadata = {key: json.dumps(value) for key, value in about.items()} | {"terms": model.info["data"]["terms"]}
    metadata |= {"preparation": preparation.in_words(view), "preparation_code": preparation.as_code(view)}
    for path, content in zip(paths, [_graph(*each, metadata) for each in graphs.values()], strict=True):
        write_bytes(path, content, new=True)
    return paths


def _graph(network: nn.Module, example: Tensor, given: str, answer: str, metadata: dict[str, str]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional package that is absent
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network, (example,), input_names=[given], output_names=[answer], dynamic_shapes=[{0: "N"}], verbose=False
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(metadata)
    return program.model_proto.SerializeToString()
