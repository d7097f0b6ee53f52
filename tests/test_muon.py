import pytest
import torch

from icp.training.optim import Muon, orthogonalise


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    found = left.T @ orthogonalise(left * torch.logspace(0, -1.5, 16) @ right) @ right.T
    torch.testing.assert_close(found, found.diag().diag(), atol=1e-4, rtol=0)
    assert ((found.diag() > 0.65) & (found.diag() < 1.25)).all()


def test_a_step_is_torchs_muon_for_kernels_and_adamw_for_vectors():
    torch.manual_seed(0)
    kernel, bias = torch.randn(16, 8, 3, 3).requires_grad_(), torch.randn(16).requires_grad_()
    matrix, vector = (tensor.detach().clone().requires_grad_() for tensor in (kernel.flatten(1), bias))
    optimisers = [
        Muon([{"params": [kernel, bias], "lr": torch.tensor(0.1)}], 0.05, bf16=False, capturable=False),
        torch.optim.Muon([matrix], 0.1, 0.05, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([vector], 0.1, weight_decay=0.05),
    ]
    for _ in range(3):
        kernel.grad, bias.grad = torch.randn_like(kernel), torch.randn_like(bias)
        matrix.grad, vector.grad = kernel.grad.flatten(1).clone(), bias.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(kernel.flatten(1), matrix, atol=3e-3, rtol=0)
    torch.testing.assert_close(bias, vector)
