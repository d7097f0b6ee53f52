"""Which variant a run has and what it says of that."""

import pytest
from stored import unpack
from toys import plan

import icp

PARTS = [icp.Part("a", 2, "bottleneck"), icp.Part("b", 2)]


@pytest.mark.parametrize(
    ("recipe", "options", "variant", "said"),
    [
        ("celeba", {}, "residual", "the default preset, base, and so the residual variant"),
        ("celeba", {"y_width": 64}, "residual", "the residual variant. --preset quick has the standard one"),
        ("celeba", {"y_width": 63}, "standard", "--y-width 63 is below the 64 numbers"),
        ("celeba", {"backbone": "lean"}, "standard", "--backbone lean has no detail map"),
        ("celeba", {"method": "vib"}, "standard", "call for the standard one"),
        ("celeba", {"preset": "base", "y_width": 63}, "residual", ""),
        ("celeba", {"preset": "quick"}, "standard", ""),
        ("dsprites", {}, "standard", ""),
        ("dsprites", {"preset": "parted"}, "sequential", ""),
        ("dsprites", {"preset": "parted", "method": "beta-vae"}, "standard", "call for the standard one"),
        ("dsprites", {"config": {"parting": 0.5}}, "sequential", "call for the sequential one"),
    ],
)
def test_a_run_says_which_variant_was_chosen_for_it(recipe, options, variant, said):
    (each,) = plan(recipe, **{"method": "icp"} | options)
    assert each.config.variant == variant and said in " ".join(each.notes) and bool(said) == bool(each.notes)


def test_the_choice_is_printed_and_the_model_records_its_variant(discs, tmp_path, capsys):
    (model,) = icp.train("folder", data=discs, out=tmp_path, parts=PARTS, image_size=8, steps=1)
    assert "cannot be made with your own parts, so this run has the quick preset" in capsys.readouterr().err
    assert model.architecture.variant == "standard"


def test_a_model_that_did_not_record_its_variant_is_given_it(tmp_path):
    models = [icp.load(name) for name in (unpack("2/sharp-one-part", tmp_path / "out"), "bundled:dsprites-2/beta-vae")]
    models.append(icp.load("bundled:dsprites-2/icp-tc"))
    assert [model.architecture.variant for model in models] == ["residual", "standard", "sequential"]
