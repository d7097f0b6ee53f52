"""The six pretexts against lightly's losses, and the views that they compare."""

import pytest
import torch
from lightly import loss as lightly
from lightly.models.utils import update_momentum
from torch.nn import functional as F

from icp.objective import views
from icp.objective.pretexts import PRETEXTS, moco, simclr
from icp.objective.pretexts.pretext import MOMENTUM
from icp.training import augment


def lightlys_moco(ours, first, second):
    theirs = lightly.NTXentLoss(moco.TEMPERATURE, memory_bank_size=tuple(ours.queue.shape))
    theirs.memory_bank.bank.copy_(ours.queue)
    return theirs(first, second)


def lightlys(name, ours, projections, targets):
    if name == "simclr":
        return lightly.NTXentLoss(simclr.TEMPERATURE)(*projections)
    if name == "vicreg":
        return lightly.VICRegLoss()(*projections) / 25
    if name == "swav":
        return lightly.SwaVLoss()([F.normalize(each) @ F.normalize(ours.prototypes).T for each in projections], [])[0]
    if name == "moco":
        return sum(lightlys_moco(ours, projections[view], targets[1 - view]) for view in range(2)) / 2
    predictions = ours.predictor(projections)
    return sum(lightly.NegativeCosineSimilarity()(predictions[view], targets[1 - view]) for view in range(2)) / 2


@pytest.mark.parametrize("count", [2, 24])
@pytest.mark.parametrize("name", PRETEXTS)
def test_a_pretext_has_lightlys_value_and_gradient(name, count):
    torch.manual_seed(count)
    ours = PRETEXTS[name](8)
    projections = (torch.randn(count, ours.projected) + torch.randn(2, count, ours.projected)).mul(0.5).requires_grad_()
    targets = projections.detach() + ours.averaged * torch.randn(projections.shape)
    losses = ours(projections, targets), lightlys(name, ours, projections, targets)
    torch.testing.assert_close(*losses, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(*(torch.autograd.grad(each, projections) for each in losses), rtol=1e-3, atol=1e-5)


def test_the_queue_takes_the_newest_keys_and_the_average_moves_as_lightlys():
    ours, expected = moco.MoCo(8), moco.MoCo(8)
    ours.follower.load_state_dict(expected.follower.state_dict())
    keys, before = torch.randn(2, 5, ours.projected), ours.queue.clone()
    ours(keys, keys)
    with torch.no_grad():
        ours.after_step()
    update_momentum(ours.projector, expected.follower, MOMENTUM)
    torch.testing.assert_close(ours.queue, torch.cat([F.normalize(keys[1]), before[:-5]]))
    torch.testing.assert_close([*ours.follower.parameters()], [*expected.follower.parameters()])


def test_a_crop_is_a_window_inside_the_picture_that_differs_by_image():
    line = torch.linspace(0, 1, 64)
    ramps = torch.stack([line.expand(64, 64), line[:, None].expand(64, 64)]).expand(400, 2, 64, 64)
    crops = views.cropped(ramps, torch.Generator().manual_seed(0), mirror=True, scale=0.5)
    width, height = crops[:, 0, 0, -1] - crops[:, 0, 0, 0], crops[:, 1, -1, 0] - crops[:, 1, 0, 0]
    area = width.abs() * height
    assert crops.shape == (400, 2, 32, 32) and 0.4 < (width < 0).float().mean() < 0.6
    assert 0.27 < area.min() < 0.33 and area.max() > 0.9 and (width.abs() / height).log().abs().max() < 0.29
    assert crops[:, 0, 0].diff(n=2).abs().max() < 1e-4, "a crop ran over the edge"


def test_a_fifth_of_the_views_are_grey_and_the_rest_vary_in_light_and_hue():
    red = torch.tensor([0.6, 0.3, 0.3]).view(1, 3, 1, 1).expand(2000, 3, 2, 2)
    found = views.recoloured(red, torch.Generator().manual_seed(0))[:, :, 0, 0]
    grey, same = found.std(1) < 1e-5, (found - red[:, :, 0, 0]).abs().amax(1) < 1e-5
    assert grey.float().mean() == pytest.approx(0.2, abs=0.03) and same.float().mean() == pytest.approx(0.16, abs=0.03)
    light = views.recoloured(torch.full((2000, 3, 2, 2), 0.5), torch.Generator().manual_seed(0)) / 0.5
    assert (light.min(), light.max()) == pytest.approx((0.6, 1.4), abs=0.01)
    yellowness = (found[:, 1] - found[:, 2])[~grey]
    assert yellowness.min() < -0.1 and yellowness.max() > 0.1


@pytest.mark.parametrize(("share", "hidden"), [(0.25, 16), (0.75, 48), (0.999, 63)])
def test_a_mask_hides_that_share_of_whole_patches(share, hidden):
    masked = augment.mask(torch.ones(6, 3, 32, 32), torch.Generator().manual_seed(0), share)
    patches = F.avg_pool2d(masked, 4)
    assert set(patches.unique().tolist()) == {0.5, 1} and ((patches == 0.5).sum((2, 3)) == hidden).all()
    assert len(masked.unique(dim=0)) > 1
