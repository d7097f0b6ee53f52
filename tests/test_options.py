"""Every default is sound, and every mistake in an option or argument gets a message."""

import math

import numpy as np
import pytest
from toys import plan

import icp
from icp.base.datasets import DATASETS
from icp.base.errors import Caution
from icp.config.options import FLAGS, KEYS
from icp.config.presets import presets_of, recipe_of

ODD = [-1, 0, 0.5, 1e40, 10**22, 10**400, math.nan, -math.inf, "3", [1, 2, 3], object()]


class Reached(Exception):
    pass


@pytest.fixture
def first_step(tmp_path, monkeypatch):
    def stop(run, *_):
        run.advance()
        raise Reached

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("icp.training.run.Run.fit", stop)


def test_no_default_rewards_total_correlation():
    for recipe, task in ((name, task) for name in DATASETS for task in recipe_of(name).tasks):
        for preset in presets_of(recipe, task):
            for each in plan(recipe, data="photos", preset=preset, task=task, method=("icp-tc", "beta-tcvae")):
                assert each.config.beta > each.config.kl_weight > 0, each.command


def test_a_low_beta_of_the_users_does_not_reward_it_either_and_is_noticed():
    with pytest.warns(UserWarning, match="total correlation"):
        (each,) = plan("faces3d", preset="quick", method=("icp-tc",), beta=(0.2,))
    assert (each.config.beta, each.config.kl_weight) == (0.2, 0.05)
    with pytest.warns(UserWarning, match="rewarded"):
        icp.Objective([icp.Part("z", 2, "bottleneck-tc")], icp.Classify(2), beta=0.5)


@pytest.mark.parametrize(
    "name",
    [name for name, each in FLAGS.items() if each.kind is not bool] + ["parts", "encoder", "decoder", "terms", "stepz"],
)
def test_an_odd_option_is_refused_or_reaches_the_first_step(name, discs, tmp_path, first_step):
    small = {"data": discs, "out": tmp_path, "preset": "quick", "method": "icp", "image_size": 8, "batch_size": 2}
    for value in ODD:
        if (name, value) != ("push_to_hub", "3"):  # that is a name, which only the Hub can judge
            with pytest.raises((icp.UserError, Reached)):
                icp.train("folder", **small | {name: value})


@pytest.mark.parametrize(
    "call",
    [
        lambda model, value: model.sample(value),
        lambda model, value: model.sample(1, value),
        lambda model, value: model.encode(value),
        lambda model, value: model.decode(value),
        lambda model, value: model.decode(model.examples, value),
        lambda model, value: model.edit(model.examples, value),
        lambda model, value: icp.traverse(model, value),
        lambda model, value: icp.traverse(model, dimensions=value),
        lambda model, value: icp.traverse(model, frames=value),
        lambda model, value: icp.traverse(model, part=value),
        lambda model, value: icp.evaluate(model, value),
        lambda model, value: icp.evaluate(value),
        lambda model, value: icp.read_image(value),
        lambda model, value: icp.Part(value, 1),
        lambda model, value: icp.Part("z", value, value),
        lambda model, value: icp.Classify(value),
        lambda model, value: icp.Objective(value, icp.Classify(2)),
        lambda model, value: icp.Objective(model.parts, value),
        lambda model, value: icp.Objective(model.parts, icp.Classify(2), beta=value, channels=value),
        lambda model, value: icp.data.load("folder", value, size=value, fit=value),
    ],
)
def test_an_odd_argument_gets_a_message_and_never_another_error(autoencoder, call):
    model, refused = icp.load(autoencoder), 0
    for value in [*ODD, 10**11, np.array(["a"])]:
        try:
            call(model, value)
        except icp.UserError:
            refused += 1
    assert refused >= 6


@pytest.mark.filterwarnings("error:.*has no effect")
@pytest.mark.parametrize("name", sorted({*(KEYS.keys() - FLAGS), "task", "parts", "freeze"}))
def test_an_odd_setting_in_a_config_is_refused_or_reaches_the_first_step(name, discs, tmp_path, first_step):
    """One that the run has no use for stops at that message, since test_heeding holds that it changes nothing."""
    small = {"data": discs, "out": tmp_path, "preset": "quick", "image_size": 8, "batch_size": 2}
    small |= {} if name == "parts" else {"method": "icp"}
    for value in [*ODD, True, {"a": 1}, [{"a": 1}]]:
        with pytest.raises((icp.UserError, Reached, Caution)):
            icp.train("folder", config={name: value}, **small)
