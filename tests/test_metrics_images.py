import numpy as np
import pytest
from skimage.metrics import structural_similarity

from icp.metrics import mse, ssim


def test_flat_images_by_hand():
    a = np.full((2, 3, 8, 8), 0.5)
    b = a * np.array([1, 0.5])[:, None, None, None]
    assert mse(a, b) == pytest.approx([0, 0.0625])
    assert ssim(a, b) == pytest.approx([1, (2 * 0.5 * 0.25 + 1e-4) / (0.5**2 + 0.25**2 + 1e-4)])


@pytest.mark.parametrize("channels", [1, 3])
def test_ssim_is_the_mean_over_channels_of_scikit_images(channels):
    a, noise = np.random.default_rng(0).random((2, 2, channels, 16, 20))
    b = (a + noise) / 2
    expected = [[structural_similarity(a[n, c], b[n, c], data_range=1) for c in range(channels)] for n in range(2)]
    assert ssim(a, b) == pytest.approx(np.mean(expected, axis=1))
