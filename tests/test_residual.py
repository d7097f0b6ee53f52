"""The residual variant: a sketch from z and detail from y, the perceptual loss, and edits."""

import pytest
import torch
from hub_server import HubServer
from safetensors.torch import load_file
from toys import make_run, plan, run_icp

import icp
from icp.networks.perception import REPOSITORY, Perception
from icp.networks.residual import sketch_of
from icp.objective.residual import residual_codes
from icp.objective.terms.copying import explained
from icp.objective.terms.perceptual import distance
from icp.objective.terms.structure import dissimilarity
from icp.training.machine import Machine

EQUATION_3 = {"synergy", "infomax/y", "bottleneck/z", "solo/z", "solo/y", "independence/y", "independence/z"}


@pytest.fixture(scope="module")
def sharp(discs, tmp_path_factory):
    out = tmp_path_factory.mktemp("sharp")
    options = {
        "image_size": 32,
        "batch_size": 8,
        "steps": 100,
        "prior_steps": 0,
        "perceptual": 0,
        "z_width": 4,
        "y_width": 64,
    }
    return icp.train("folder", data=discs, out=out, method="icp", **options)[0]


def test_faces_and_folders_have_a_detail_map_by_default_and_the_rival_has_the_same_size():
    for recipe in ("celeba", "folder"):
        ours, rival = (each.config for each in plan(recipe, data="photos"))
        assert (ours.backbone, ours.image_size, ours.detail) == ("gated", 128, 1088)
        assert sum(part.width for part in ours.parts) == rival.parts[0].width <= 1200
        assert sorted(ours.differences(rival)) == ["beta", "method"]


@pytest.mark.parametrize("options", [{"y_width": 4}, {"backbone": "lean"}, {"preset": "quick"}])
def test_a_command_for_the_lean_networks_gets_them_and_its_card_says_so(options):
    (each,) = plan("celeba", method=("icp",), **options)
    assert (each.config.backbone, each.config.image_size, each.config.perceptual) == ("lean", 64, 0)
    assert "--preset quick" in each.command


@pytest.mark.parametrize(
    ("method", "size", "channels"),
    [("icp", 8, 1), ("icp", 45, 1), ("icp", 136, 3), ("beta-vae", 33, 3), ("icp-com", 24, 3), ("dim", 24, 3)],
)
@pytest.mark.parametrize("backbone", ["gated", "sharp"])
def test_it_trains_at_any_size_in_grey_and_with_any_method(discs, tmp_path, method, size, channels, backbone):
    options = {
        "preset": "base",
        "backbone": backbone,
        "method": (method,),
        "image_size": size,
        "channels": channels,
        "batch_size": 2,
    }
    run = make_run(discs, tmp_path, Machine.start(), **options)
    run.advance()
    terms = run.flush()
    assert ("perceptual" in terms) == (size >= 32) and (method != "icp" or terms.keys() >= EQUATION_3)
    images = run.data.batch(run.data.splits["test"][:2])
    assert run.model.eval().edit(run.model.encode(images), torch.ones(run.model.width)).shape == images.shape


def test_z_draws_the_picture_and_y_adds_what_it_left_out(sharp, discs):
    assert sharp.metrics["mse"] < 0.85 * sharp.metrics["parts"]["z"]["mse"] < 0.02
    codes = sharp.encode(discs / "red/0.png")
    codes[:, sharp.detail] = 0
    torch.testing.assert_close(sharp.decode(codes), sharp.decode(codes, "z"))
    sketch = sketch_of(sharp.solvers[0], sharp.encode(discs / "red/0.png"))
    torch.testing.assert_close(sketch.clamp(0, 1), sharp.decode(codes))


def test_an_edit_is_the_new_sketch_with_no_more_than_its_detail(sharp, discs):
    codes = sharp.encode([discs / "red/0.png", discs / "blue/0.png"])
    torch.testing.assert_close(sharp.edit(codes, torch.zeros(sharp.width)), sharp.decode(codes))
    change = codes.flip(0) - codes
    change[:, sharp.detail] = 0
    edited, sketch, whole = sharp.edit(codes, change), sharp.decode(codes + change, "z"), sharp.decode(codes + change)
    assert ((edited - sketch).abs() <= (whole - sketch).abs() + 0.05).all()
    assert (edited - sketch).abs().mean() < 0.95 * (whole - sketch).abs().mean()
    with pytest.raises(icp.UserError, match="change"):
        sharp.edit(codes, torch.zeros(3, sharp.width))


def test_width_and_depth_scale_the_networks(discs, tmp_path):
    def weights(**sizes):
        run = make_run(discs, tmp_path, Machine.start(), preset="base", z_width=4, **sizes)
        run.advance()
        return sum(each.numel() for each in run.model.parameters())

    small = weights(network_width=24, network_depth=1)
    assert 3 < weights(network_width=48, network_depth=1) / small < 4 and weights(network_width=24) > 1.2 * small


def test_a_one_part_method_draws_with_its_first_stage(discs, tmp_path):
    options = {"preset": "base", "method": ("beta-vae",), "z_width": 4, "network_width": 16, "steps": 120}
    run = make_run(discs, tmp_path, Machine.start(), {"sketch_beta": 0.05}, **options)
    for _ in range(120):
        run.advance()
    assert {"sketch", "bottleneck/sketch", "bottleneck/z"} <= run.flush().keys()
    model, images = run.model.eval(), run.data.batch(run.data.splits["train"]) / 255
    sketches = sketch_of(model.solvers[0], model.encode(images))
    assert (sketches - images).square().mean() < 0.6 * images.var(0).mean()


def test_the_structure_loss_is_what_ssim_lacks_where_brightness_agrees():
    torch.manual_seed(0)
    picture = 0.3 + 0.4 * torch.rand(4, 3, 33, 33)
    other = picture + 0.08 * torch.randn(picture.shape).clamp(-3, 3)
    assert dissimilarity(other, picture) == pytest.approx(1 - icp.metrics.ssim(other, picture).mean(), abs=0.005)
    assert dissimilarity(picture + 0.2, picture) == pytest.approx(0, abs=1e-4)


def test_fine_detail_alone_is_seen_to_tell_which_picture_it_is_from():
    torch.manual_seed(0)
    detail = 0.05 * torch.randn(64, 1, 16, 16)
    images, task = 0.2 + 0.6 * torch.rand(64, 1, 1, 1) + detail, icp.Reconstruct(torch.nn.Identity)
    found, ceiling = task.bound([(0.5 + detail / 10, images)])
    assert found == pytest.approx(ceiling, abs=0.01)
    assert 0 <= task.bound([(torch.rand(images.shape), images)])[0] < 0.1


def test_a_model_without_detail_edits_by_decoding(autoencoder):
    model = icp.load(autoencoder)
    torch.testing.assert_close(model.edit(model.examples, torch.ones(model.width)), model.decode(model.examples + 1))


def test_a_saved_model_holds_no_pictures_detail_unless_asked(sharp, discs, tmp_path):
    sharp.save(tmp_path / "copy")
    examples = load_file(tmp_path / "copy/model.safetensors")["latents.examples"]
    assert examples[:, sharp.span("z")].any() and not examples[:, sharp.detail].any()
    assert not sharp.sample(3)[:, sharp.detail].any()
    options = {"image_size": 8, "steps": 1, "method": "icp", "z_width": 2, "detailed_examples": True}
    (model,) = icp.train("folder", data=discs, out=tmp_path, **options)
    assert model.examples[:, model.detail].any()


def test_a_resumed_run_ends_on_the_weights_of_an_unbroken_one(discs, tmp_path):
    machine, options = Machine.start(), {"preset": "base", "image_size": 72, "batch_size": 2, "steps": 4}
    broken = make_run(discs, tmp_path / "a", machine, {"checks": 1}, **options)
    broken.advance()
    broken.save_state()
    runs = [make_run(discs, tmp_path / name, machine, {"checks": 1}, **options) for name in "ab"]
    assert [run.progress.steps for run in runs] == [1, 0]
    for run in runs:
        run.fit()
    assert all(map(torch.equal, *(run.model.parameters() for run in runs)))
    assert not [name for name in broken.learner.state_dict() if "perception" in name]


def test_perception_is_the_pretrained_networks_own_and_minds_blur_more_than_light():
    import timm

    images = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    perception, resnet = Perception(), timm.create_model(f"hf-hub:{REPOSITORY}", pretrained=True).eval()
    torch.testing.assert_close(perception(images)[1], resnet.layer1[0](_stem(resnet, images)), atol=1e-3, rtol=1e-3)
    blurred = torch.nn.functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    lighter = images + (blurred - images).square().mean().sqrt()  # by the same squared error
    assert distance(perception(blurred), perception(images)) > distance(perception(lighter), perception(images))


def _stem(resnet, images):
    return resnet.maxpool(resnet.act1(resnet.bn1(resnet.conv1((images - 0.45) / 0.225))))


def test_without_the_download_it_says_so_first_and_the_way_that_it_names_works(discs, tmp_path):
    words = ["train", "folder", "--data", discs, "--out", tmp_path / "runs", "--image-size", 48, "--steps", 1]
    with HubServer(tmp_path / "hub") as hub:
        offline = hub.env(HF_HUB_OFFLINE="1")
    refused = run_icp(*words, env=offline)
    assert refused.returncode == 2 and "--perceptual 0" in refused.stderr and not (tmp_path / "runs").exists()
    without = ["--perceptual", 0, "--method", "beta-vae", "--z-width", 2, "--y-width", 64]
    assert run_icp(*words, *without, env=offline).returncode == 0


def test_the_exact_predictor_finds_the_share_that_least_squares_does():
    random = torch.Generator().manual_seed(0)
    colours, noise = torch.randn(2, 16, 3, 5, 5, generator=random).double()
    colours[:, 1] += colours[:, 0]
    maps = torch.stack([colours[:, 0] - 2 * colours[:, 2], colours[:, 1] + noise[:, 0], noise[:, 1]], 1)
    known, wanted = ((each - each.mean(0)).permute(0, 2, 3, 1).flatten(0, 2) for each in (colours, maps))
    left = wanted - known @ torch.linalg.lstsq(known, wanted).solution
    assert explained(colours, maps) == pytest.approx((1 - left.square().sum(0) / wanted.square().sum(0)).mean())


def test_late_in_a_run_the_details_own_solver_no_longer_shapes_it(discs, tmp_path):
    run = make_run(discs, tmp_path, Machine.start(), preset="base", steps=100)
    learner, reached = run.learner, []
    for step in (55, 56):
        learner.before_step(step)
        images = torch.rand(4, 3, 16, 16)
        codes = residual_codes(learner.encoder, learner.objective, images, None, None)
        reached.append(bool(torch.autograd.grad(codes.outputs["y"].sum(), codes["y"])[0].any()))
    assert reached == [True, False]
