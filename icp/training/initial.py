"""The weights that a run starts from."""

import torch
from torch import Tensor, nn

from ..architecture import Architecture
from ..data import Dataset
from ..evaluation import spread
from ..inputs import to_float
from ..model import Model
from ..networks import pretrained
from ..networks.autoencoders import AUTOENCODERS, Lean
from ..networks.layers import Normalise, ToPatches, ToPixels
from ..objective.objective import split
from .settings import Settings

LOG_VARIANCE = -4.0  # a code that starts as noise teaches the decoders to ignore it
DAMPING = 0.1  # for the layers that should start near their biases


def build_model(settings: Settings, data: Dataset) -> Model:
    from_hub = "/" in settings.backbone and settings.task == "classify"
    network = pretrained.network_name(settings.backbone) if from_hub else settings.backbone
    labels = tuple(data.label_names) if settings.task == "classify" else ()
    architecture = Architecture(
        settings.task, network, settings.parts, settings.competition, data.preprocessing, labels, settings.likelihood
    )
    model = Model(architecture)
    if isinstance(model.encoder, pretrained.Pretrained):
        model.encoder.load_trunk(settings.backbone)
        return model
    images = to_float(data.batch(spread(data.splits["train"], 2**22 // settings.image_size**2)))
    std, mean = torch.std_mean(images, (0, 2, 3))
    for layer in model.encoder.modules():
        if isinstance(layer, Normalise):
            layer.mean.copy_(mean[:, None, None])
            layer.std.copy_(std[:, None, None].clamp(min=0.01))
    if settings.task == "reconstruct" and issubclass(AUTOENCODERS[network], Lean):
        _start_lean(model, mean.logit(1e-3) if settings.likelihood == "bernoulli" else mean)
    return model


@torch.no_grad()
def _start_lean(model: Model, colour: Tensor) -> None:
    """He's initialisation, narrow posteriors, and decoders that give the mean `colour`.

    Torch's default shrinks the signal at every layer, and a short run spends most of its steps recovering.
    """
    for layer in model.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            assert layer.bias is not None
            # At stride 2, four of a transposed kernel's sixteen taps reach each output.
            fan = 4 * layer.in_channels if isinstance(layer, nn.ConvTranspose2d) else layer.weight[0].numel()
            layer.weight.normal_(0, (2 / fan) ** 0.5)
            layer.bias.zero_()
            if isinstance(layer, ToPixels | ToPatches):
                layer.weight.mul_(DAMPING)
                layer.bias.copy_(colour.repeat(len(layer.bias) // len(colour)))
    *_, head = model.encoder.children()
    assert isinstance(head, nn.Linear)
    weights, biases = split(head.weight.T, model.parts), split(head.bias[None], model.parts)
    for weight, bias in zip(weights, biases, strict=True):
        if weight.log_variance is not None and bias.log_variance is not None:
            weight.log_variance.mul_(DAMPING)
            bias.log_variance.fill_(LOG_VARIANCE)
