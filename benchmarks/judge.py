"""A judge of faces that has no part in any edit: logistic regressions on the features of SigLIP (Zhai et al., 2023)."""

from collections.abc import Sequence

import numpy as np
import timm
import torch
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from timm.layers import resample_abs_pos_embed
from torch import Tensor
from torch.nn import functional as F

from icp.data import Dataset
from icp.networks import pretrained
from icp.training.machine import has_bf16
from icp.training.prior_stage import learnable

NAME, REPOSITORY = "SigLIP", "google/siglip-base-patch16-224"
SIDE = 160  # of the pictures that it sees
AT_RANDOM, EXAMPLES = 500, 150  # training photos, and those with each attribute among all that it learns from
RENAMED = {
    "embeddings.patch_embedding": "patch_embed.proj",
    "encoder.layers": "blocks",
    "self_attn.out_proj": "attn.proj",
    "layer_norm": "norm",
    "post_layernorm": "norm",
    "head.attention.out_proj": "attn_pool.proj",
    "head.layernorm": "attn_pool.norm",
    "head.mlp": "attn_pool.mlp",
    "head.probe": "attn_pool.latent",
}


def resnet50() -> torch.nn.Module:
    return timm.create_model("hf-hub:timm/resnet50.a1_in1k", True).eval()


def siglip() -> torch.nn.Module:
    """Its image tower in timm's layout, which saves installing transformers."""
    weights = {}
    with safe_open(pretrained.download(REPOSITORY, pretrained.WEIGHTS), "pt") as file:
        for key in file.keys():  # noqa: SIM118
            if (name := key.removeprefix("vision_model.")) != key:
                for old, new in RENAMED.items():
                    name = name.replace(old, new)
                weights[name] = file.get_tensor(key)
    places = weights.pop("embeddings.position_embedding.weight")[None]
    weights["pos_embed"] = resample_abs_pos_embed(places, [SIDE // 16] * 2, num_prefix_tokens=0)
    for kind in ("weight", "bias"):
        for block in range(12):
            parts = [weights.pop(f"blocks.{block}.self_attn.{each}_proj.{kind}") for each in "qkv"]
            weights[f"blocks.{block}.attn.qkv.{kind}"] = torch.cat(parts)
        query, rest = weights.pop(f"head.attention.in_proj_{kind}").tensor_split([768])
        weights |= {f"attn_pool.q.{kind}": query, f"attn_pool.kv.{kind}": rest}
    with torch.device("meta"):
        network = timm.create_model("vit_base_patch16_siglip_224", img_size=SIDE, num_classes=0)
    network.load_state_dict(weights, assign=True)
    return network.eval()


class Judge:
    """It learns each of the named attributes from real training photos.

    Sex and age are balanced between its classes. An edit keeps those, and wrinkles would otherwise tell grey hair.
    """

    def __init__(self, data: Dataset, names: Sequence[str]) -> None:
        self.precision = torch.bfloat16 if has_bf16(torch.device("cpu")) else torch.float32
        self.trunk = siglip().to(self.precision)
        table, train = learnable(data), np.random.default_rng(0).permutation(data.splits["train"])
        self.has = dict(zip(table.names, table.values.T > 0, strict=True))
        rows = np.unique(np.concatenate([train[:AT_RANDOM], *(train[self.has[n][train]][:EXAMPLES] for n in names)]))
        features = self.features(data.batch(rows) / 255)
        self.real = {name: features[self.has[name][rows]] for name in names}
        groups = 2 * self.has["male"][rows] + self.has["young"][rows]
        self.probes = {name: _probe(features, self.has[name][rows], groups) for name in names}

    @torch.no_grad()
    def features(self, images: Tensor) -> np.ndarray:
        seen = (2 * F.interpolate(chunk, SIDE, mode="bicubic") - 1 for chunk in images.split(16))
        return torch.cat([self.trunk(each.to(self.precision)).float() for each in seen]).numpy()

    def sees(self, features: np.ndarray, name: str) -> np.ndarray:
        return self.probes[name].predict(features)


def _probe(features: np.ndarray, has: np.ndarray, groups: np.ndarray) -> Pipeline:
    """In each group, those without the attribute weigh as much as those with it."""
    having, lacking = (np.bincount(groups[each], minlength=4) for each in (has, ~has))
    weights = np.where(has, 1, ((having + 1) / lacking.clip(1))[groups])
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500))
    return probe.fit(features, has, logisticregression__sample_weight=weights / weights.mean())


def squared_mmd(features: np.ndarray, real: np.ndarray) -> float:
    """Unbiased, with a Gaussian kernel as wide as the median distance between the `real` rows."""
    ours, theirs = torch.from_numpy(features), torch.from_numpy(real)
    width = torch.pdist(theirs).square().median()
    pairs = torch.pdist(ours), torch.pdist(theirs), torch.cdist(ours, theirs)
    within, among, between = (float((-each.square() / width).exp().mean()) for each in pairs)
    return within + among - 2 * between
