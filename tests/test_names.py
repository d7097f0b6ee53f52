"""A run's name says what was run, and a published method under `paper` is as published."""

import json

import pytest
import torch
from toys import ROOT, plan

import icp
from icp.config.names import changes, described, full_name
from icp.objective.methods import HU, METHODS
from icp.objective.terms.factorising import DISCRIMINATORS

PUBLISHED = tuple(name for name, method in METHODS.items() if method.source)
CHECKPOINTS = ROOT / "app/checkpoints"


def saved(recipe, method, **flags):
    return plan(recipe, data="DATA", method=method, **flags)[0].config.to_json()


@pytest.mark.parametrize(
    ("recipe", "method", "flags", "name"),
    [
        ("faces3d", "icp", {}, "ICP"),
        ("faces3d", "icp", {"preset": "parted"}, "ICP (sequential)"),
        ("faces3d", "icp-tc", {"preset": "parted"}, "ICP-TC (sequential)"),
        ("faces3d", "icp-standard", {"preset": "parted"}, "Standard ICP (annealed)"),
        ("faces3d", "beta-vae", {"preset": "parted"}, "β-VAE (annealed)"),
        ("faces3d", "beta-vae", {}, "β-VAE (annealed)"),
        ("faces3d", "beta-tcvae", {"preset": "parted"}, "β-TCVAE (modified)"),
        ("faces3d", "annealed-vae", {"preset": "parted"}, "AnnealedVAE"),
        ("celeba", "icp", {}, "ICP (residual)"),
        ("celeba", "beta-vae", {"preset": "large"}, "β-VAE (residual)"),
        ("celeba", "beta-vae", {"preset": "quick"}, "β-VAE"),
        ("celeba", "beta-tcvae", {"preset": "quick", "beta": 6}, "β-TCVAE (other estimator)"),
        ("celeba", "factor-vae", {"preset": "quick"}, "FactorVAE (small discriminator)"),
        ("celeba", "icp-standard", {}, "Standard ICP (modified)"),
        ("cifar10", "icp", {"freeze": True}, "ICP"),
        ("cifar10", "icp", {"infomax": "vicreg"}, "ICP (vicreg)"),
    ],
)
def test_the_name_has_the_variant_or_the_change(recipe, method, flags, name):
    run = saved(recipe, method, **flags)
    assert full_name(run) == name and described(run).startswith(name) == (name != METHODS[method].title)


def test_every_change_is_spelled_out():
    said = described(saved("faces3d", "beta-tcvae", preset="parted"))
    assert all(word in said for word in ("Chen et al.", "schedule", "moments", "0.125", "what it keeps"))
    assert HU in described(saved("celeba", "icp")) and "own method" in described(saved("faces3d", "icp-tc"))


@pytest.mark.parametrize("recipe", ["dsprites", "faces3d", "shapes3d", "celeba", "folder"])
def test_under_paper_every_published_method_is_as_published(recipe):
    runs = {method: saved(recipe, method, preset="paper") for method in PUBLISHED}
    assert {method: found for method, run in runs.items() if (found := changes(run))} == {}
    assert (runs["beta-tcvae"]["correlation"], runs["factor-vae"]["discriminator"]) == ("mixture", "published")


def test_the_published_discriminator_has_six_layers_of_a_thousand():
    with torch.device("meta"):
        weights = [each for each in DISCRIMINATORS["published"](10).parameters() if each.ndim == 2]
    assert [len(each) for each in weights] == [1000] * 6 + [1]


@pytest.mark.parametrize("folder", sorted(CHECKPOINTS.glob("*/*")), ids=lambda path: "/".join(path.parts[-2:]))
def test_a_bundled_card_says_what_was_run(folder):
    config, card = json.loads((folder / "config.json").read_text()), (folder / "README.md").read_text()
    assert f"\n# {icp.load(folder).full_name} on " in card
    assert ("reproduce drawings" in card) == bool(config.get("edits"))


def test_a_model_keeps_its_title_beside_its_full_name():
    model = icp.load("bundled:dsprites-2")
    assert (model.title, model.full_name) == ("ICP-TC", "ICP-TC (sequential)")
