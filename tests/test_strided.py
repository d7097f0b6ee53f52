"""The C kernels of the 4×4 stride-2 convolutions, against torch's own."""

import copy
import shutil
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from icp.networks import strided
from icp.networks.autoencoders import Original64
from icp.networks.convolutions import Downsample, Upsample

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("gcc") or not torch.cpu._is_avx2_supported(),
    reason="the kernels need Linux, gcc and AVX2",
)
# The coarse map's side, the fine map's channels, and the coarse one's
SHAPES = [(32, 1, 32), (6, 3, 16), (4, 64, 64)]


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def compiling_anew():
    strided._compile.cache_clear()
    yield
    strided._compile.cache_clear()


def whole_numbers(*shape):
    """Their products add up without rounding, so the kernels must agree with torch exactly."""
    return torch.randint(-2, 3, shape).float().requires_grad_()


def check(side, fine, coarse, precision):
    torch.manual_seed(side)
    for transposed in (False, True):
        for relu in (False, True):
            maps = whole_numbers(6, coarse, side, side) if transposed else whole_numbers(6, fine, 2 * side, 2 * side)
            weight = whole_numbers(coarse, fine, 4, 4)
            bias = whole_numbers(fine if transposed else coarse)
            convolve = F.conv_transpose2d if transposed else F.conv2d
            expected = convolve(maps.relu() if relu else maps, weight, bias, 2, 1)
            gradient = whole_numbers(*expected.shape).detach()
            of_maps, of_weight, of_bias = torch.autograd.grad(expected, [maps, weight, bias], gradient)

            with torch.autocast("cpu", enabled=precision == torch.bfloat16):
                kernels = strided.kernels_for(maps, weight, transposed)
                output = strided.Convolve.apply(maps, weight, bias, kernels, transposed, relu)
            found = torch.autograd.grad(output, [maps, weight, bias], gradient.to(precision))
            assert torch.equal(output, expected.to(precision))
            assert torch.equal(found[0], of_maps.to(precision).float())
            assert torch.equal(found[1], of_weight)
            assert torch.equal(found[2], of_bias)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_the_kernels_have_torchs_values_and_gradients_on_any_number_of_threads(shape, precision, threads):
    if not strided._is_faster(precision):
        pytest.skip("this processor does not use the kernels in that precision")
    for count in (1, 4):
        threads(count)
        check(*shape, precision)


def test_the_kernels_are_right_without_avx512(monkeypatch, compiling_anew):
    monkeypatch.setattr(strided, "FLAGS", (*strided.FLAGS, "-mno-avx512f"))
    for shape in SHAPES[1:]:
        check(*shape, torch.float32)


def test_a_decoder_learns_the_same_with_its_relus_in_the_kernels():
    torch.manual_seed(0)
    decoder, codes = Original64(64, 1).decoder(4), torch.randn(2, 4)
    unfused = nn.Sequential(*copy.deepcopy(decoder)).eval()
    ours, theirs = (torch.autograd.grad(each(codes).square().sum(), each.parameters()) for each in (decoder, unfused))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)
    assert decoder(codes).grad_fn.name() == "ConvolveBackward"


@pytest.mark.parametrize("kind", [Downsample, Upsample])
def test_a_penalty_on_gradients_trains_as_with_torchs_own(kind):
    torch.manual_seed(0)
    layer = kind(64, 64)
    side = 4 if layer.transposed else 8
    maps = torch.randn(2, 64, side, side, requires_grad=True)
    inputs = [maps, *layer.parameters()]

    def second_derivatives():
        first = torch.autograd.grad(layer(maps, nn.ReLU()).square().sum(), inputs, create_graph=True)
        return torch.autograd.grad(sum(each.square().mean() for each in first), inputs)

    ours = second_derivatives()
    layer.eval()
    torch.testing.assert_close(ours, second_derivatives(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_relu_in_the_kernels_does_not_hide_a_nan(sign):
    maps = torch.ones(2, 64, 4, 4)
    maps[0, 0, 0, 0] = torch.tensor(float("nan")).copysign(torch.tensor(sign))
    assert Upsample(64, 64)(maps, nn.ReLU())[0].isnan().any()


@pytest.mark.parametrize("shape", [(3, 64, 8, 8), (2, 64, 6, 6), (2, 64, 8, 12)])
def test_maps_that_the_kernels_do_not_fit_go_to_torch(shape):
    layer, maps = Downsample(64, 64), torch.randn(shape)
    assert torch.equal(layer(maps), F.conv2d(maps, layer.weight, layer.bias, 2, 1))


def test_maps_of_the_wrong_channels_get_torchs_error():
    with pytest.raises(RuntimeError, match="channels"):
        Downsample(64, 64)(torch.randn(2, 32, 8, 8))


def test_a_failed_compilation_leaves_the_work_to_torch(monkeypatch, compiling_anew):
    monkeypatch.setattr(strided, "FLAGS", ("-no-such-flag",))
    layer, maps = Downsample(64, 64), torch.randn(2, 64, 8, 8)
    assert torch.equal(layer(maps), F.conv2d(maps, layer.weight, layer.bias, 2, 1))
