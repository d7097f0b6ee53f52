import itertools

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


@pytest.mark.parametrize("shape", [(1, 1, 7, 7), (5, 3, 64, 64), (2, 3, 140, 131), (70, 1, 9, 30)])
def test_ssim_keeps_scikit_images_value_on_flat_sharp_and_noisy_pictures(shape):
    random = np.random.default_rng(0)
    noise, edge = random.random(shape), (np.indices(shape)[3] > shape[3] // 2).astype(float)
    kinds = [noise, edge, 1 - edge, edge * 0.7 + 0.3, edge * 0.98 + noise / 50, np.ones(shape), noise / 100]
    for a, b in itertools.combinations(kinds, 2):
        expected = [
            structural_similarity(x, y, data_range=1, channel_axis=0) for x, y in zip(a[-2:], b[-2:], strict=True)
        ]
        assert ssim(a, b)[-2:] == pytest.approx(expected, abs=1e-5)
