"""Where in a picture the evidence for a classifier's answer lies.

In a transformer, a patch's evidence is its final token, read as the classifier reads the whole picture's. That is a
class activation map (Zhou et al., 2016). In a convolutional network, a place's evidence is its activation times the
gradient of the answer's logit, summed over the channels of the last two layers (Draelos and Carin's HiResCAM, 2020).
That misleads for a small network that was trained from scratch, which is cheap enough to ask with each place hidden in
turn (Zeiler and Fergus, 2014). `python -m benchmarks.saliency` measures how faithful the maps are.
"""

from collections.abc import Callable, Iterator, Sequence
from math import isqrt
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from ..base.inputs import Images
from ..networks.frozen import Frozen
from ..networks.histogram import BINS, histogram
from ..objective.codes import split
from .core import Model

AT_ONCE = 4  # pictures, since the backward pass keeps every layer's activations
LAYERS = 2  # the last so many, of a convolutional network
BLUR = (0.25, 0.5, 0.25)  # over patches, since a transformer uses a few stray ones for other things
CONTRAST = 3  # a power, since attention spreads some of the evidence to every patch
FEWEST_PLACES = 4  # along a feature map's side
MOST_OCCLUDED = 64  # pixels along a picture's side
CELLS, WINDOW = 9, 3  # along a picture's side, and along that of the square that is hidden

Question = tuple[Model, str | None]  # a classifier, and one of its parts or None for the whole


def saliency_maps(questions: Sequence[Question], images: Images) -> list[Tensor]:
    """For each (model, part), what `model.saliency(images, part)` gives. A trunk that they share looks only once."""
    maps: dict[Question, Tensor] = {}
    for model, part in questions:
        model.classify([], part)  # it refuses a model with no classes, or a part that it lacks
    if isinstance(images, Iterator):
        images = list(images)
    for question in questions:
        if question not in maps:
            sharing = [other for other in questions if _share_a_look(question[0], other[0])]
            prepared = question[0].prepare(images)
            is_small = not question[0].trunk and prepared.shape[-1] <= MOST_OCCLUDED
            mapping = _occlusions if is_small else _maps
            found = [mapping(sharing, chunk) for chunk in prepared.split(AT_ONCE) if len(chunk)]
            nothing = torch.empty(len(sharing), 0, *prepared.shape[2:])
            maps |= zip(sharing, torch.cat([nothing, *found], 1), strict=True)
    return [maps[question] for question in questions]


def codes_of(model: Model, seen: Tensor) -> Tensor:
    """N×D means with their gradients, from images or, if the model has a frozen trunk, from its features."""
    given = model.encoder.standard(seen) if isinstance(model.encoder, Frozen) else seen
    return torch.cat([posterior.mean for posterior in split(model.encoder(given), model.parts).values()], 1)


def _share_a_look(one: Model, other: Model) -> bool:
    same_trunk = one.trunk is not None and one.trunk == other.trunk
    return one is other or (same_trunk and one.view == other.view and one.device == other.device)


def _occlusions(questions: Sequence[Question], images: Tensor) -> Tensor:
    """questions×N×H×W, for one model: how far its answer's log-odds fall when a window gets the mean colour."""
    model = questions[0][0]
    windows = F.max_pool2d(torch.eye(CELLS**2).view(-1, 1, CELLS, CELLS), WINDOW, 1, 0)
    windows = F.interpolate(windows, images.shape[2:], mode="bilinear")
    shown = images[:, None].lerp(images.mean((2, 3), keepdim=True)[:, None], F.pad(windows, (0, 0) * 3 + (1, 0)))
    codes, maps = model.encode(shown.flatten(0, 1)), []
    for _, part in questions:
        logits = model.solve(codes, part).unflatten(0, (len(images), -1))
        is_answer = F.one_hot(logits[:, 0].argmax(1), logits.shape[2]).bool()[:, None]
        odds = (logits * is_answer).sum(2) - logits.masked_fill(is_answer, -torch.inf).logsumexp(2)
        falls = odds[:, :1] - odds[:, 1:]
        maps.append(_stretched(torch.einsum("nw,wyx->nyx", falls, windows[:, 0]) / windows.sum(0)))
    return torch.stack(maps)


@torch.inference_mode(False)
@torch.enable_grad()
def _maps(questions: Sequence[Question], images: Tensor) -> Tensor:
    """questions×N×H×W."""
    first = questions[0][0]
    images = images.to(first.device).clone().requires_grad_()
    with _Recorder(images) as recorder:
        seen = first.trunk.look(images) if first.trunk else images
        codes = {model: codes_of(model, seen) for model in {model for model, _ in questions}}
    layers = recorder.last_layers() or [_Layer(images)]
    maps = []
    for model, part in questions:
        score = _answer_logit(model, codes[model], part).sum()
        gradients = torch.autograd.grad(
            score, [each.activations for each in layers], retain_graph=True, materialize_grads=True
        )
        evidence = torch.zeros_like(images[:, :1])
        for layer, gradient in zip(layers, gradients, strict=True):
            places = layer.evidence(layer.activations.detach(), gradient)
            evidence += F.interpolate(places[:, None], images.shape[2:], mode="bicubic")
        maps.append(_stretched(evidence[:, 0]))
        if isinstance(model.encoder, Frozen) and model.encoder.trunk.colour:
            (gradient,) = torch.autograd.grad(score, seen, retain_graph=True)
            maps[-1] = _with_colours(maps[-1], images.detach(), gradient, seen.detach() - model.encoder.mean)
    return torch.stack(maps).cpu()


def _with_colours(maps: Tensor, images: Tensor, gradient: Tensor, features: Tensor) -> Tensor:
    """Mix in the evidence of each pixel's colour, by the share of the logit that the histogram of colours gives."""
    pixels = images.permute(0, 2, 3, 1).reshape(-1, images.shape[1], 1, 1)
    colours = (histogram(pixels).view(*maps.shape, BINS) * gradient[:, None, None, -BINS:]).sum(3)
    shape, colour = (each.sum(1).clamp(min=1e-6) for each in (gradient * features).tensor_split([-BINS], 1))
    return _stretched(maps.lerp(_stretched(colours), (colour / (shape + colour))[:, None, None]))


def _answer_logit(model: Model, codes: Tensor, part: str | None) -> Tensor:
    """N: how far the likeliest class's logit is above the mean of them all."""
    # A classifier's heads are linear, so `solve`, which keeps no gradients, can be read off as a matrix.
    bias = model.solve(torch.zeros(1, model.width), part)
    weights = model.solve(torch.eye(model.width), part) - bias
    logits = codes @ weights.to(codes.device) + bias.to(codes.device)
    return logits.amax(1) - logits.mean(1)


def _stretched(evidence: Tensor) -> Tensor:
    """Each of N×H×W maps, from 0 to 1. Evidence against the answer keeps its order, but counts for little."""
    evidence = F.leaky_relu(evidence)
    evidence = evidence - evidence.amin((1, 2), keepdim=True)
    return evidence / evidence.amax((1, 2), keepdim=True).clamp(min=1e-12)


def _feature_map(activations: Tensor, gradient: Tensor) -> Tensor:
    """N×channels×h×w -> N×h×w."""
    return (activations * gradient).sum(1)


def _patches(tokens: Tensor, gradient: Tensor) -> Tensor:
    """N×tokens×width -> N×h×w. The first tokens, such as the class token, lie nowhere in the picture."""
    side = isqrt(tokens.shape[1])
    scores = (tokens[:, -(side**2) :] @ gradient.sum(1)[:, :, None]).view(-1, 1, side, side)
    blur = torch.tensor(BLUR, device=scores.device)
    scores = F.conv2d(F.pad(scores, (1, 1, 1, 1), mode="replicate"), blur.outer(blur)[None, None])[:, 0]
    return _stretched(scores - scores.amin((1, 2), keepdim=True)) ** CONTRAST


class _Layer(NamedTuple):
    """`evidence` makes an N×h×w map of the `activations` and their gradient."""

    activations: Tensor
    evidence: Callable[[Tensor, Tensor], Tensor] = _feature_map


class _Recorder(TorchFunctionMode):
    """It notes the layers of any network that runs on `images`. Hooks would also see the calls of other threads."""

    def __init__(self, images: Tensor) -> None:
        super().__init__()
        self.count = len(images)
        self.passes: list[list[_Layer]] = [[]]  # each part may have a network, and a trunk may look twice

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if function is F.conv2d and args[0].shape[1] <= 3:
            self.passes.append([])
        elif function is F.conv2d and args[0].shape[-1] >= FEWEST_PLACES and self._is_of_images(args[0]):
            self.passes[-1] = [*self.passes[-1], _Layer(args[0])][-LAYERS:]
        elif function is F.layer_norm and result.ndim == 3 and self._is_of_images(result):
            self.passes[-1] = [_Layer(result, _patches)]
        return result

    def _is_of_images(self, activations: Tensor) -> bool:
        return activations.requires_grad and len(activations) == self.count

    def last_layers(self) -> list[_Layer]:
        return [layer for layers in self.passes for layer in layers]
