"""Models that learn without labels: they train, resume, collapse aloud, and serve like any other."""

import json
import shutil

import pytest
import torch
from icp_app.ui import findings
from toys import make_run

import icp
from icp.cli import main
from icp.metrics.collapse import collapse
from icp.objective.pretexts import PRETEXTS
from icp.training.machine import Machine

SMALL = {"task": "embed", "image_size": 8, "batch_size": 16, "z_width": 8, "y_width": 8}


@pytest.fixture(scope="module")
def embedder(discs, tmp_path_factory):
    out = tmp_path_factory.mktemp("embedder")
    icp.train("folder", data=discs, out=out, method="icp", steps=60, **SMALL)
    return out / "icp/seed-0"


@pytest.mark.parametrize(("pretext", "method"), [*zip(PRETEXTS, ["vib", "icp", "baseline"] * 2, strict=True)])
def test_a_resumed_run_has_the_state_of_an_unbroken_one(discs, tmp_path, pretext, method):
    def run(name):
        return make_run(discs, tmp_path / name, Machine.start(), pretext=pretext, method=method, **SMALL)

    whole = run("a")
    start = {name: tensor.clone() for name, tensor in whole.learner.named_parameters()}
    for _ in range(2):
        whole.advance()
    whole.save_state()
    resumed = run("a")
    for each in (whole, resumed) * 2:
        each.advance()
    torch.testing.assert_close(*(each.learner.state_dict() for each in (whole, resumed)), rtol=0, atol=0)
    assert [name for name, tensor in whole.learner.named_parameters() if tensor.equal(start[name])] == []


def test_it_learns_to_match_views_and_evaluate_probes_it(embedder, discs):
    model = icp.load(embedder)
    history, scores = model.info["run"]["history"], icp.evaluate(model, discs)
    assert not (model.draws or model.classifies or [*model.solvers.parameters()]) and "collapse" not in history[-1]
    assert model.metrics["views_matched"] > 2 / model.metrics["images"]
    assert {"linear_probe", "knn"} <= scores["parts"]["z"].keys() and scores["linear_probe"] > 0.6
    for call in (lambda: model.decode(torch.zeros(1, 16)), lambda: model.classify([])):
        with pytest.raises(icp.UserError, match=r"no decoder|no classes"):
            call()


def test_it_saves_exports_and_starts_a_classifier(embedder, discs, tmp_path):
    import onnxruntime

    model, images = icp.load(embedder), torch.rand(3, 3, 8, 8)
    model.save(tmp_path / "copy")
    assert icp.load(tmp_path / "copy").encode(images).equal(model.encode(images))
    (file,) = icp.export(model, tmp_path / "onnx")
    (codes,) = onnxruntime.InferenceSession(file).run(None, {"images": images.numpy()})
    assert codes == pytest.approx(model.encode(images).numpy(), abs=1e-4)
    run = make_run(discs, tmp_path / "tuned", Machine.start(), classify=True, init_from=embedder, image_size=8)
    torch.testing.assert_close([*run.model.encoder.parameters()], [*model.encoder.parameters()])
    assert run.model.classifies and run.config.pretext is None


@pytest.mark.parametrize("part", [None, "z"])
def test_neighbours_are_the_nearest_codes_in_order(embedder, discs, tmp_path, capsys, part):
    folder, model = shutil.copytree(discs / "red", tmp_path / "red"), icp.load(embedder)
    files, span = sorted(map(str, folder.iterdir())), model.span(part) if part else slice(None)
    (folder / "broken.png").write_text("no picture")
    flags = ["--count", "4", "--distance", "euclidean", "--json", *["--part", "z"] * bool(part)]
    main(["neighbours", str(embedder), files[3], str(folder), *flags])
    codes, said = model.encode(files)[:, span], capsys.readouterr()
    distances, rows = (codes - codes[3]).norm(dim=1).index_fill(0, torch.tensor(3), torch.inf).topk(4, largest=False)
    found = json.loads(said.out)
    assert list(found) == [files[row] for row in rows] and "broken.png" in said.err
    assert list(found.values()) == pytest.approx(distances.tolist(), abs=1e-3)


def test_the_inspect_tab_explains_it_and_maps_its_pictures(embedder, discs):
    model = icp.load(embedder)
    assert "cropping and recolouring" in str(findings.cards(model))
    assert icp.Collection(model, discs).layout("z").shape == (120, 2)


def test_each_kind_of_collapse_has_its_name():
    torch.manual_seed(0)
    codes, none = torch.randn(200, 64), torch.zeros(200, 64)
    assert collapse(codes, none) is None and collapse(codes, none + 0.5) is None
    assert collapse(5 + 1e-5 * codes, none).startswith("complete")
    assert collapse(0.05 * codes, none + 1).startswith("posterior")
    assert collapse(codes[:, :2] @ torch.randn(2, 64), none).startswith("dimensional")


def test_a_collapse_in_training_is_named_once_and_stays_with_the_run(discs, tmp_path):
    run = make_run(discs, tmp_path, Machine.start(), steps=1, **SMALL)
    run._checked_rows = run.data.splits["train"]
    run.advance()
    head = run.model.encoder[-1]
    head.weight.data[-8:] = -head.passing[-8:]
    with pytest.warns(UserWarning, match="at step 1, y shows complete collapse") as warned:
        run.validate()
        run.validate()
    assert sum("y shows" in str(each.message) for each in warned) == 1 and "y" in run.progress.history[-1]["collapse"]


def test_masking_hides_the_input_and_not_the_target(discs, tmp_path):
    run, seen = make_run(discs, tmp_path, Machine.start(), mask=0.5), {}
    run.model.encoder.register_forward_pre_hook(lambda _, given: seen.update(input=given[0]))
    run.learner.objective.register_forward_pre_hook(lambda _, given: seen.update(target=given[1]))
    run.advance()
    changed = seen["input"] != seen["target"]
    assert changed.float().mean() == 0.5 and (seen["input"][changed] == 0.5).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pretext": "byol"}, "is for --task embed"),
        ({"task": "embed", "pretext": "dino"}, "simclr, moco"),
        ({"task": "embed", "classify": True}, "different things"),
        ({"task": "embed", "mask": 0.5}, "is for --task reconstruct"),
        ({"task": "embed", "labelled_fraction": 0.5}, "is for --task classify"),
        ({"task": "embed", "backbone": "sharp"}, "to embed with"),
        ({"semi": "entropy"}, "is for --task classify"),
        ({"mask": 1}, "below 1"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(discs, tmp_path, options, message):
    with pytest.raises(icp.UserError, match=message):
        icp.train("folder", data=discs, out=tmp_path, image_size=8, steps=1, **options)
