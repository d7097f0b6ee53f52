"""What of a model is published, judged by the bytes that arrive at the Hub."""

import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hub_client import commands, unpack
from hub_server import HubServer
from huggingface_hub import RepoCard
from PIL import Image
from safetensors.torch import load_file
from toys import ROOT

import icp
from icp.base.errors import Caution
from icp.base.storage import read_tensors
from icp.data.dataset import OWN_TERMS
from icp.data.sources import celeba, cifar, dsprites, faces3d, grids
from icp.model.latents import Direction
from icp.prior.records import Attribute, Memorisation, Trial
from icp.publishing import provenance
from icp.publishing.card import card
from icp.publishing.plots import model_plots

ALBUMS = ("custody case", "clinic stay")
OFFERED = "wears hat"
SECRETS = (*ALBUMS, "patient", "smoker", "family-archive", "img-", "earlier-model")
PASSED = Memorisation(0.1, 0.1, 0.05, repeated=0.0)
SMALL = {"method": "icp", "image_size": 8, "steps": 2}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("own") / "family-archive", np.random.default_rng(0)
    rows = ["file_name,patient,smoker,wears_hat"]
    for number in range(60):
        name = f"{ALBUMS[number % 2]}/img-{number}.png"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (3, 3, 3), np.uint8)).resize((16, 16)).save(folder / name)
        rows.append(f"{name},patient {'abc'[number % 3]},{number % 5 < 2},{number % 7 < 3}")
    (folder / "metadata.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def own(photos):
    """A model with the user's words in every place where a longer run would put them. Only one attribute is offered."""
    options = {"preset": "quick", "z_width": 4, "y_width": 2, "prior_steps": 0}
    (plain,) = icp.train("folder", data=photos, out=photos.parent / "run", **options, **SMALL)
    model = icp.add_prior(plain, photos.parent / "with-prior", photos, steps=2, without=["smoker"])
    trial = Trial(2.0, 8, 1.0, 0.0)
    model.prior.memorisation = PASSED
    model.prior.attributes = [
        Attribute(OFFERED, None, 0.9, trial, trial) if each.name == OFFERED else Attribute(each.name, "it failed", 0.5)
        for each in model.prior.attributes
    ]
    names = ["patient", "smoker", OFFERED, None, None, None]
    model.latents = replace(
        model.latents,
        dimensions=[replace(each, name=name) for each, name in zip(model.dimensions, names, strict=True)],
        directions=[Direction(name, [1.0] * 6, 0.9, 0.1) for name in (ALBUMS[0], OFFERED)],
    )
    model.info["run"]["command"] += " --init-from '/home/me/earlier-model 1.zip'"
    model.metrics["information"] = {"factors": ["patient"], "matrix": [[0.5] * 6]}
    model.metrics["cautions"] += [
        "About 40% of these images have a near copy in the training split, such as img-1.png and img-2.png. Sort them.",
        "Something is odd about img-3.png.",
    ]
    model.metrics["nearest"] = ["img-4.png"]
    model.info["run"]["worst"] = model.info["data"]["first"] = "img-5.png"
    return model


@pytest.fixture(scope="module")
def arrived(own, tmp_path_factory):
    """The model's folder before, the files that each route sent of it, and what the routes said."""
    root = tmp_path_factory.mktemp("routes")
    own.save(folder := root / "mine")
    (folder / "holiday.png").write_text("family-archive")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with HubServer(root) as hub:
        ends = commands(hub, ["icp", "push", folder, "alice/m", "--public"], whole=True)
        deploy = ["icp-deploy", "alice/s", "--models", folder]
        ends += commands(hub, [*deploy, "--public"], [*deploy, "--out", root / "out"])
    assert [end.status for end in ends] == [0, 0, 0], ends
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
    space = hub.repos["spaces/alice/s"].files
    routes = {
        "push": hub.repos["alice/m"].files,
        "space": {name.rpartition("/")[2]: data for name, data in space.items() if name.startswith("models/")},
        "out": {path.name: path.read_bytes() for path in (root / "out/models/1/mine").iterdir()},
    }
    return folder, routes, [end.said for end in ends]


@pytest.fixture(scope="module")
def published(arrived, tmp_path_factory):
    return unpack(arrived[1]["push"], tmp_path_factory.mktemp("published"))


@pytest.fixture
def shared(tmp_path, monkeypatch):
    """Gives the model that a stranger would get."""
    monkeypatch.setattr("icp.publishing.saved.model_plots", lambda model: {})

    def shared(model):
        shutil.rmtree(tmp_path / "shared", ignore_errors=True)
        icp.save_for_sharing(model, tmp_path / "shared")
        return icp.load(tmp_path / "shared")

    return shared


def found_in(files, pieces):
    return {piece for piece in pieces for data in files.values() if piece in data}


@pytest.mark.parametrize("route", ["push", "space", "out"])
def test_no_name_hash_or_code_of_the_users_arrives(arrived, own, route):
    folder, routes, _ = arrived
    pieces = [each.encode() for each in (*SECRETS, own.info["data"]["fingerprint"])]
    pieces += [key.tobytes() for key in own.learned_from]
    pieces += [np.array(code).tobytes() for code in own.latents.examples]
    assert found_in({path: path.read_bytes() for path in folder.iterdir()}, pieces) == set(pieces)
    assert not found_in(routes[route], pieces)
    assert {"model.safetensors", "prior.safetensors", "config.json", "README.md"} < routes[route].keys()


def test_what_a_public_copy_reveals_is_listed(arrived):
    for said in arrived[2]:
        assert "60 images" in said and "its prior" in said and f"what they look like: {OFFERED!r}" in said


def test_the_examples_and_the_cards_pictures_are_drawn_from_samples_and_have_no_hidden_name(own, published):
    model = icp.load(published)
    torch.testing.assert_close(model.examples, own.sample(12, seed=0))
    assert [each.name for each in model.dimensions if each.name] == [OFFERED]
    assert model.metrics["information"]["factors"] == ["factor 1"]
    plots = model_plots(model)
    assert {path.stem for path in published.glob("*.png")} == plots.keys() > {"traversal", "information"}
    for name, picture in plots.items():
        assert np.array_equal(Image.open(published / f"{name}.png"), picture)


def test_the_published_model_gives_the_same_answers_and_figures(own, published, photos):
    model, pictures = icp.load(published), sorted(photos.glob("*/*"))[:3]
    codes = own.encode(pictures)
    assert model.attributes == [OFFERED] and torch.equal(model.encode(pictures), codes)
    for amount in (-1, 1):
        torch.testing.assert_close(model.edit(codes, {OFFERED: amount}), own.edit(codes, {OFFERED: amount}))
    assert own.metrics.keys() - model.metrics.keys() == {"nearest"} and model.metrics["parts"] == own.metrics["parts"]
    assert "About 40% of these images have a near copy in the training split." in model.metrics["cautions"]


def test_a_published_classifier_keeps_its_classes_and_answers(photos, tmp_path, shared):
    (model,) = icp.train("folder", data=photos, out=tmp_path, classify=True, **SMALL)
    theirs, pictures = shared(model), sorted(photos.glob("*/*"))[:3]
    assert theirs.labels == sorted(ALBUMS) and theirs.learned_from is None
    assert torch.equal(theirs.classify(pictures), model.classify(pictures))
    assert torch.equal(theirs.strangeness(pictures), model.strangeness(pictures))
    assert theirs.metrics.keys() == model.metrics.keys()
    assert left_out(tmp_path / "icp/seed-0", tmp_path / "shared") <= {"data.learned_from", "cpu"}


def left_out(folder, published):
    def names(place):
        config = json.loads((place / "config.json").read_bytes())
        tensors, header = read_tensors(place / "model.safetensors", "")
        return {*tensors, *header, *config, *config["data"], *config["run"]}

    return names(folder) - names(published)


def test_all_that_a_model_stores_has_been_decided_on(arrived, published):
    """If this fails, a model stores something new. Say in icp/publishing/shared_copy.py whether it may be published."""
    assert left_out(arrived[0], published) <= {"data.learned_from", "cpu", "worst", "first"}
    groups = {name.partition(".")[0] for name in load_file(published / "prior.safetensors")}
    assert groups <= {"code", "detail", "classifier", "mean", "std", "places", "regions", "ties"}


@pytest.mark.parametrize("found", [None, replace(PASSED, close=0.9), replace(PASSED, repeated=None)])
def test_a_prior_stays_at_home_unless_it_passed_a_check_that_knows_near_copies(own, shared, found):
    model = copy.copy(own)
    model.prior = replace(own.prior, memorisation=found)
    with pytest.warns(Caution, match="prior is left out"):
        theirs = shared(model)
    assert theirs.prior is None and theirs.attributes == [OFFERED]
    assert len(theirs.examples) == 12 and not torch.allclose(theirs.examples, own.sample(12, seed=0), atol=1e-3)


def test_a_model_of_public_data_goes_whole_until_the_users_data_has_a_part_in_it(shared, photos, tmp_path):
    model = icp.load("bundled:dsprites")
    theirs = shared(model)
    assert (theirs.latents, theirs.info, theirs.metrics) == (model.latents, model.info, model.metrics)

    added = icp.add_prior(model, tmp_path / "added", photos, steps=1)
    added.prior.memorisation = PASSED
    assert shared(added).prior and provenance.licence_fields(added) == {}
    files = {path: path.read_bytes() for path in (tmp_path / "shared").iterdir()}
    hidden = [each.name.encode() for each in added.prior.attributes if each.fault]
    assert hidden and not found_in(files, hidden)


def front_matter(model):
    return RepoCard(card(model, [])).data.to_dict()


def with_records(model, terms, command="icp train folder"):
    changed = copy.copy(model)
    changed.info = copy.deepcopy(model.info)
    changed.info["data"] |= {"name": "dsprites", "terms": terms}
    changed.info["run"]["command"] = command
    return changed


@pytest.mark.parametrize(
    ("terms", "licence", "datasets"),
    [
        (celeba.TERMS, "other", ["flwrlabs/celeba"]),
        (f"{OWN_TERMS} {celeba.TERMS}", "other", ["flwrlabs/celeba"]),
        (faces3d.BASEL_TERMS, "other", None),
        (faces3d.OPEN_TERMS, "mit", None),
        (dsprites.TERMS, "apache-2.0", None),
        (grids.SHAPES_TERMS, "apache-2.0", None),
        (grids.MPI_TERMS, "cc-by-4.0", None),
        (cifar.TEN.terms, None, ["uoft-cs/cifar10"]),
        (f"{cifar.TEN.terms} {cifar.HUNDRED.terms}", None, ["uoft-cs/cifar10", "uoft-cs/cifar100"]),
        (f"{dsprites.TERMS} {OWN_TERMS}", None, None),
        (OWN_TERMS, None, None),
    ],
)
def test_a_cards_front_matter_has_the_licence_and_the_data_sets(own, terms, licence, datasets):
    fields = front_matter(with_records(own, terms))
    assert (fields.get("license"), fields.get("datasets")) == (licence, datasets)
    assert ("non-commercial" in fields.get("license_name", "")) == (celeba.TERMS in terms)


@pytest.mark.parametrize(
    ("command", "shown", "base"),
    [
        ("icp train folder --init-from bob/faces --seed 0", None, ["bob/faces"]),
        ("icp.train('folder', init_from='bob/faces')", None, ["bob/faces"]),
        ("icp train folder --init-from bundled:celeba/icp", None, None),
        ("icp train folder --init-from me/a.ZIP --seed 0", "icp train folder --init-from MODEL --seed 0", None),
        ("""icp train folder --init-from 'me/it'"'"'s, a.zip'""", "icp train folder --init-from MODEL", None),
        (
            r"""icp.train('folder', init_from='a\'b".zip', seed=0)""",
            "icp.train('folder', init_from='MODEL', seed=0)",
            None,
        ),
    ],
)
def test_the_model_that_a_run_started_from_is_named_unless_by_a_path(own, command, shown, base):
    assert provenance.without_paths(command) == (shown or command)
    assert front_matter(with_records(own, OWN_TERMS, command)).get("base_model") == base


def test_a_card_names_its_trunk_and_where_the_library_comes_from():
    folders = (path.parent for path in ROOT.glob("app/checkpoints/*/icp/config.json"))
    model = icp.load(next(each for each in folders if json.loads((each / "config.json").read_bytes()).get("trunk")))
    assert front_matter(model)["base_model"] == [model.trunk.repository]
    assert "`pip install .` in a clone" in card(model, [])
