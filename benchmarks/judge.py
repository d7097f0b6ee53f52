"""A judge of faces that has no part in training or tuning: logistic regressions on a frozen network's features."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import timm
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional as F

from icp.data import Dataset
from icp.data.attributes import attribute_table
from icp.training.machine import has_bf16

Trunk = Literal["dinov2", "resnet50"]
SIDE = 112  # of the pictures that DINOv2 sees; the ResNet sees them as they are
AT_RANDOM, EXAMPLES = 2_000, 400  # training photos, and those with each attribute among all that it learns from


def resnet50() -> torch.nn.Module:
    return timm.create_model("hf-hub:timm/resnet50.a1_in1k", True).eval()


class Judge:
    """It learns each of the named attributes from real training photos, with balanced classes."""

    def __init__(self, data: Dataset, trunk: Trunk, names: Sequence[str]) -> None:
        self.tokens = trunk == "dinov2"
        if self.tokens:
            self.trunk = timm.create_model("hf-hub:timm/vit_small_patch14_dinov2.lvd142m", True, img_size=SIDE).eval()
        else:
            self.trunk = resnet50()
        table, train = attribute_table(data), np.random.default_rng(0).permutation(data.splits["train"])
        self.has = dict(zip(table.names, table.values.T > 0, strict=True))
        rows = np.unique(np.concatenate([train[:AT_RANDOM], *(train[self.has[n][train]][:EXAMPLES] for n in names)]))
        self.photos = self.features(data.batch(rows) / 255)
        self.probes = {
            name: make_pipeline(
                StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced", max_iter=500)
            ).fit(self.photos, self.has[name][rows])
            for name in names
        }

    @torch.no_grad()
    def features(self, images: Tensor) -> np.ndarray:
        found = []
        for chunk in images.split(32):
            seen = F.interpolate(chunk, SIDE, mode="bilinear", antialias=True) if self.tokens else chunk
            with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(chunk.device)):
                found.append(self._pooled((seen - 0.45) / 0.225).float())
        return torch.cat(found).numpy()

    def _pooled(self, images: Tensor) -> Tensor:
        if self.tokens:
            tokens = self.trunk.forward_features(images)  # type: ignore[operator]
            return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        # The third stage, in a 2×2 grid: the last one knows ImageNet's classes more than faces.
        (maps,) = self.trunk.forward_intermediates(images, indices=[3], stop_early=True, intermediates_only=True)  # type: ignore[operator]
        return F.adaptive_avg_pool2d(maps, 2).flatten(1)

    def sees(self, features: np.ndarray, name: str) -> np.ndarray:
        return self.probes[name].predict(features)


def squared_mmd(features: np.ndarray, real: np.ndarray) -> float:
    """Unbiased, with a Gaussian kernel as wide as the median distance between the `real` rows."""
    ours, theirs = torch.from_numpy(features), torch.from_numpy(real)
    width = torch.pdist(theirs).square().median()
    pairs = torch.pdist(ours), torch.pdist(theirs), torch.cdist(ours, theirs)
    within, among, between = (float((-each.square() / width).exp().mean()) for each in pairs)
    return within + among - 2 * between
