"""A GPU that torch finds, but has no kernels for."""

import pytest
import torch

import icp
from icp.base import devices

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


@pytest.fixture
def card(monkeypatch):
    def install(capability, built):
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla X")

    return install


@pytest.mark.parametrize(
    ("capability", "built", "remedy"),
    [
        ((7, 0), CUDA_13, "whl/cu126"),  # V100
        ((6, 1), CUDA_13, "whl/cu126"),  # GTX 1080
        ((12, 0), CUDA_12, "whl/cu130"),  # RTX 5090
        ((3, 7), CUDA_12, "a newer GPU"),  # K80
    ],
)
def test_a_card_without_kernels_is_told_which_build_to_install(card, capability, built, remedy):
    card(capability, built)
    with pytest.raises(icp.UserError, match=f"no kernels for the Tesla X.*{remedy}"):
        devices.choose("cuda")
    with pytest.warns(UserWarning, match=f"{remedy}.*the CPU is used"):
        assert devices.choose("auto").type == "cpu"


@pytest.mark.parametrize(
    ("capability", "built"),
    [((7, 5), CUDA_13), ((8, 9), CUDA_13), ((13, 0), CUDA_13), ((6, 1), CUDA_12), ((9, 0), ["sm_90a"])],
)
def test_kernels_serve_their_generation_and_ptx_serves_any_later_one(card, capability, built):
    card(capability, built)
    assert devices.choose("auto").type == "cuda"
