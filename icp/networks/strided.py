"""Training steps of the 4×4 stride-2 convolutions, by the kernels in strided.c.

With so few channels, torch's own spend most of their time in reordering maps. The kernels need Linux, an x86 processor
with AVX2 and gcc. They compile in about a second for each layer, when it is first trained.
"""

import ctypes
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

SOURCE = Path(__file__).with_suffix(".c")
FLAGS = ("-O3", "-march=native", "-mprefer-vector-width=512", "-fopenmp", "-fno-strict-aliasing", "-shared", "-fPIC")
LANES = 16  # the floats in the widest vector


def kernels_for(maps: Tensor, weight: Tensor, transposed: bool) -> ctypes.CDLL | None:
    """The kernels of a layer that is given `maps`, or None where torch's own must serve."""
    if maps.device.type != "cpu" or weight.dtype != torch.float32:
        return None
    coarse, fine = weight.shape[:2]
    side = maps.shape[-1] if transposed else maps.shape[-1] // 2
    expected = (coarse, side, side) if transposed else (fine, 2 * side, 2 * side)
    fills_vectors = len(maps) % 2 == 0 and side % 2 == 0 and coarse % LANES == 0
    if maps.shape[1:] != expected or not fills_vectors:
        return None
    return _compile(side, fine, coarse, _precision())


def _precision() -> torch.dtype:
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32


def _is_faster(precision: torch.dtype) -> bool:
    if precision == torch.bfloat16:  # torch's own use Intel's matrix unit, where there is one
        return torch.cpu._is_avx512_bf16_supported() and not torch.cpu._is_amx_tile_supported()
    return precision == torch.float32 and torch.cpu._is_avx2_supported()


@cache
def _compile(side: int, fine: int, coarse: int, precision: torch.dtype) -> ctypes.CDLL | None:
    compiler = shutil.which("gcc")
    if sys.platform != "linux" or not compiler or not _is_faster(precision):
        return None
    sizes = {"SIDE": side, "FINE": fine, "COARSE": coarse, "BFLOAT16": int(precision == torch.bfloat16)}
    definitions = [f"-D{name}={size}" for name, size in sizes.items()]
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, "strided.so"))
        command = [compiler, *FLAGS, *definitions, str(SOURCE), "-o", library]
        try:
            subprocess.run(command, check=True, capture_output=True)
            return ctypes.CDLL(library)
        except (subprocess.CalledProcessError, OSError):  # an old compiler, or a folder from which nothing may run
            return None


class Convolve(torch.autograd.Function):
    """The convolution, or its transpose, of `maps`, after a ReLU if `relu`. The result is channels-last."""

    @staticmethod
    def forward(
        ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, kernels: ctypes.CDLL, transposed: bool, relu: bool
    ) -> Tensor:
        ctx.save_for_backward(maps, weight)
        maps = _channels_last(maps.to(_precision()))
        weight = _channels_last(weight)
        ctx.layer = (kernels, transposed, relu)
        side = maps.shape[2] * 2 if transposed else maps.shape[2] // 2
        shape = (len(maps), len(bias), side, side)
        output = torch.empty(shape, dtype=maps.dtype, device=maps.device, memory_format=torch.channels_last)
        _call(kernels.up if transposed else kernels.down, len(maps), maps, relu, weight, bias, None, output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        maps, weight = ctx.saved_tensors
        kernels, transposed, relu = ctx.layer
        maps = maps.to(gradient.dtype)
        if torch.is_grad_enabled():  # as for a gradient penalty
            return *_differentiable_gradients(gradient, maps, weight, transposed, relu), None, None, None
        maps, weight, gradient = map(_channels_last, (maps, weight, gradient))

        of_weight = torch.zeros_like(weight)
        of_bias = weight.new_zeros(gradient.shape[1])
        fine, coarse = (gradient, maps) if transposed else (maps, gradient)
        _call(kernels.gradients, len(maps), fine, coarse, transposed, relu, of_weight, of_bias)

        of_maps = None
        if ctx.needs_input_grad[0]:
            of_maps = torch.empty_like(maps)
            reverse = kernels.down if transposed else kernels.up
            no_bias = weight.new_zeros(maps.shape[1])
            _call(reverse, len(maps), gradient, False, weight, no_bias, maps if relu else None, of_maps)
        return of_maps, of_weight, of_bias, None, None, None


def _differentiable_gradients(
    gradient: Tensor, maps: Tensor, weight: Tensor, transposed: bool, relu: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Those of the maps, the weight and the bias, by torch's own operations."""
    seen = maps.relu() if relu else maps
    fine, coarse = (gradient, seen) if transposed else (seen, gradient)
    reverse = F.conv2d if transposed else F.conv_transpose2d
    of_maps = reverse(gradient, weight.to(gradient.dtype), None, 2, 1)
    if relu:
        of_maps = of_maps * (maps > 0)
    return of_maps, conv2d_weight(fine, weight.shape, coarse, 2, 1), gradient.sum((0, 2, 3))


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


def _call(kernel: Any, *arguments: Tensor | int | None) -> None:
    values = [ctypes.c_void_p(each.data_ptr()) if isinstance(each, Tensor) else each for each in arguments]
    kernel(torch.get_num_threads(), *values)
