"""Terms of the user's own, and what the objective promises them."""

import pytest
import torch
from torch import nn
from toys import interrupted

import icp
from icp.objective.terms.marks import term_mark

PARTS = [icp.Part("z", 2, "bottleneck"), icp.Part("y", 2, "infomax")]
IMAGES, LABELS = torch.rand(8, 3, 8, 8, generator=torch.Generator().manual_seed(0)), torch.arange(8) % 2


class Pull(icp.Term):
    """Pulls y towards a learned point, harder at each step, and keeps a moving average of that point."""

    def __init__(self, name="pull"):
        super().__init__()
        self.name, self.point = name, nn.Parameter(torch.ones(2))
        self.register_buffer("weight", torch.tensor(0.0))
        self.register_buffer("average", torch.zeros(2))

    def before_step(self, step):
        self.weight.fill_(step)

    def forward(self, codes, batch):
        return {self.name: ((codes["y"] - self.point).square().sum(1).mean(), self.weight)}

    def after_step(self):
        self.average.lerp_(self.point, 0.5)


def objective(*terms):
    torch.manual_seed(0)
    return icp.Objective(PARTS, icp.Classify(2), terms=terms).eval()


def test_a_term_adds_its_weighted_loss_and_is_logged_without_the_weight():
    features, pull = torch.zeros(8, 6, requires_grad=True), Pull()
    ours, plain = objective(pull), objective()
    ours.before_step(3)
    (loss, terms), (plain_loss, plain_terms) = (each(features, IMAGES, LABELS) for each in (ours, plain))
    assert terms.keys() - plain_terms.keys() == {"pull"} and terms["pull"] == 2
    assert (loss - plain_loss).item() == pytest.approx(6)
    loss.backward()
    assert pull.point.grad.tolist() == pytest.approx([6, 6])


def test_a_terms_state_is_the_objectives_and_it_works_after_the_step():
    pull = Pull()
    ours = objective(pull)
    ours.after_step()
    ours.after_step()
    assert pull.average.tolist() == [0.75, 0.75] and not pull.average.requires_grad
    assert any(parameter is pull.point for parameter in ours.parameters())
    fresh = Pull()
    objective(fresh).load_state_dict(ours.state_dict())
    assert fresh.average.tolist() == [0.75, 0.75]


def test_mistakes_in_a_term_are_named():
    with pytest.raises(icp.UserError, match="no other term"):
        objective(Pull("synergy"))(torch.zeros(8, 6), IMAGES, LABELS)
    with pytest.raises(icp.UserError, match=r"icp\.Term"):
        objective(lambda codes, batch: {})


class Anchor(icp.Term):
    """It draws y towards a learned point, and counts its steps."""

    def __init__(self, weight=1.0):
        super().__init__()
        self.weight, self.point = weight, torch.nn.Parameter(torch.tensor(3.0))
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, codes, batch):
        return {"anchor/y": ((codes["y"] - self.point - self.steps / 100).square().mean(), self.weight)}

    def after_step(self):
        self.steps += 1


def test_a_run_with_the_users_terms_trains_resumes_and_repeats(discs, tmp_path, capsys):
    def train(out, **more):
        small = {"preset": "quick", "method": "icp", "image_size": 8, "steps": 8, "config": {"optimiser": "muon"}}
        return icp.train("folder", data=discs, out=tmp_path / out, **small | more)[0]

    term = Anchor(1e4)
    plain, whole = train("plain"), train("whole", terms=[term])
    assert whole.examples[:, whole.span("y")].mean() > plain.examples[:, plain.span("y")].mean() + 0.05
    assert (term.point, term.steps) == (3, 0) and "terms=TERMS" in whole.info["run"]["command"]
    with interrupted(4):
        train("broken", terms=[term])
    for other, cause in (([], "own terms"), ([Anchor(2.0)], "terms was")):
        with pytest.raises(icp.UserError, match=cause):
            train("broken", terms=other)
    resumed = train("broken", terms=[term])
    assert "from step 4" in capsys.readouterr().err and all(map(torch.equal, resumed.parameters(), whole.parameters()))
    assert icp.load(tmp_path / "whole/icp/seed-0").info == whole.info
    with pytest.raises(icp.UserError, match="own terms"):
        train("again", config=tmp_path / "whole/icp/seed-0")
    with pytest.raises(icp.UserError, match="reads the part 'y', but this code has z"):
        train("rival", terms=[term], method="beta-vae")


@pytest.mark.parametrize(
    "holding",
    [lambda x: [0.0, x], lambda x: {"z": (x,)}, lambda x: {x}, lambda x: torch.tensor([x]), torch.nn.Softshrink],
)
def test_a_terms_mark_follows_a_weight_wherever_it_is_held(holding):
    one, same, other = (term_mark(Anchor(holding(weight))) for weight in (1.0, 1.0, 1000.0))
    assert one == same != other
