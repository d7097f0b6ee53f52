"""`icp.metrics.mig` against the sampling estimator of Chen et al. (2018). Run: python -m benchmarks.mig"""

import time
import tracemalloc

import numpy as np

from icp.metrics import gap, mig

DSPRITES = (3, 6, 40, 32, 32)  # shape, scale, orientation, x, y
SAMPLES = 10_000
TIMED_SAMPLES = 12


def sampled_entropy(mean: np.ndarray, std: np.ndarray, samples: int, random: np.random.Generator) -> np.ndarray:
    """N×D posteriors -> the D entropies of their mixtures, from samples scored against every posterior."""
    chosen = np.resize(random.permutation(len(mean)), samples)
    draws = mean[chosen] + std[chosen] * random.standard_normal((samples, mean.shape[1]))
    total = np.zeros(mean.shape[1])
    for batch in np.array_split(draws, min(samples, 1 + samples * mean.size // 2**16)):
        exponent = -0.5 * ((batch[:, None] - mean) / std) ** 2
        # A draw's own posterior keeps the mean far above this floor, which spares exp its slow path for underflow.
        density = np.exp(np.maximum(exponent, -100)) / std
        total -= np.log(density.mean(axis=1) / np.sqrt(2 * np.pi)).sum(axis=0)
    return total / samples


def sampled_information(mean: np.ndarray, std: np.ndarray, factors: np.ndarray, samples: int = SAMPLES) -> np.ndarray:
    """K×D of (H(z_j) − H(z_j | v_k)) / H(v_k), with fresh samples for the marginal and for each factor value."""
    random = np.random.default_rng(0)
    marginal = sampled_entropy(mean, std, samples, random)
    rows = []
    for factor in factors.T:
        values, counts = np.unique(factor, return_counts=True)
        shares = counts / len(factor)
        conditional = [sampled_entropy(mean[factor == v], std[factor == v], samples, random) for v in values]
        rows.append((marginal - shares @ np.array(conditional)) / -(shares @ np.log(shares)))
    return np.array(rows)


def sampled_mig(mean: np.ndarray, std: np.ndarray, factors: np.ndarray, samples: int = SAMPLES) -> float:
    """The usual estimator of MIG, for N×D `mean` and `std` and N×K integer `factors`."""
    return gap(sampled_information(mean, std, factors, samples))


def dsprites_like_codes() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """737,280×10 posteriors as a trained model's are: five narrow ones that follow the factors, five at the prior."""
    random = np.random.default_rng(0)
    factors = np.indices(DSPRITES).reshape(len(DSPRITES), -1).T
    signal = (factors - factors.mean(axis=0)) / factors.std(axis=0)
    mean = 0.05 * random.standard_normal((len(factors), 10))
    mean[:, :5] += signal @ (np.eye(5) + 0.05 * random.standard_normal((5, 5)))
    std = np.array([0.3, 0.1, 0.05, 0.02, 0.02, 1, 1, 1, 1, 1]) * np.exp(0.2 * random.standard_normal(mean.shape))
    return mean, std, factors


def measure() -> dict[str, float]:
    """Seconds and peak GB (its inputs included) of `mig` on 737,280×10 codes, and the sampling estimator's seconds.

    The sampling estimator would take many minutes, so it is timed with a few samples and scaled linearly to 10,000.
    Its fixed cost, the time with one sample, is taken off first.
    """
    mean, std, factors = dsprites_like_codes()
    tracemalloc.start()  # this run also takes the first call's imports out of the timed one
    mig(mean, std, factors)
    peak = tracemalloc.get_traced_memory()[1] + mean.nbytes + std.nbytes + factors.nbytes
    tracemalloc.stop()

    times = [time.perf_counter()]
    mig(mean, std, factors)
    times.append(time.perf_counter())
    for samples in (1, 1 + TIMED_SAMPLES):
        sampled_mig(mean, std, factors, samples)
        times.append(time.perf_counter())
    seconds, fixed, few = np.diff(times).tolist()
    scaled = fixed + (few - fixed) * (SAMPLES - 1) / TIMED_SAMPLES
    return {"mig_seconds": seconds, "mig_peak_gb": peak / 1e9, "sampled_seconds_extrapolated": scaled}


if __name__ == "__main__":
    for name, figure in measure().items():
        print(f"{name}: {figure:.2f}")
