import pytest
import torch
from torch import nn

from angus_oct import BayesianUNet, BScanInferer, Predictor, ResidualUNet, RetinaFinder, predict_labels
from angus_oct.inference.band import retina_band
from angus_oct.inference.folding import folded
from angus_oct.networks.unet import DecoderBlock
from angus_oct.simulate import simulate_bscans
from angus_transforms import rescale_bscans


def trained_looking(network):
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.running_mean.normal_(std=0.1), module.running_var.uniform_(0.5, 2)
    return network.eval()


@pytest.mark.parametrize("band", [True, False])
def test_results_return_to_their_own_pixels(band):
    volume = torch.zeros(1, 1, 70, 300, 5)
    for index in range(5):
        volume[..., 10 + 55 * index : 70 + 55 * index, index] = 0.5 + torch.rand(70, 60) / 2
    assert torch.equal(BScanInferer(band=band)(volume, nn.Identity()), volume)


def test_the_band_holds_the_whole_retina_and_saves_rows():
    simulated = simulate_bscans(16, seed=5)
    heights = []
    for bscan, surfaces in zip(rescale_bscans(simulated.image), simulated.surfaces.clamp(0, 496), strict=True):
        (start,), (height,) = retina_band(bscan[None], 32)
        assert start <= surfaces[0].min() and surfaces[-1].max() <= start + height
        heights.append(height)
    assert sum(heights) < 0.8 * 16 * 496


@pytest.mark.parametrize("bundle", ["angus", "retina", "weakand", "anomaly_maps", "dcae"])
def test_a_bscans_result_does_not_depend_on_its_neighbours(bundle):
    bscans = rescale_bscans(simulate_bscans(3, size=(192, 496), seed=3).image)
    assert len(set(retina_band(bscans, 64)[1])) > 1, "the bands must differ for this to show anything"
    model = Predictor(bundle, device="cpu", overrides={"inferer#precision": "exact"})
    alone = torch.cat([model.infer(bscan[..., None]) for bscan in bscans], -1)
    together = model.infer(bscans.permute(1, 2, 3, 0))
    assert alone[0].any()
    assert (~torch.isclose(together.float(), alone.float(), atol=1e-4)).float().mean() < 1e-5


def test_folding_keeps_the_output_and_the_original():
    network = trained_looking(ResidualUNet(out_channels=3, channels=(4, 8), stride=(2, 2)))
    bscans = torch.rand(2, 1, 32, 32)
    expected = network(bscans)
    assert not any(isinstance(module, nn.BatchNorm2d) for module in folded(network).modules())
    torch.testing.assert_close(folded(network)(bscans), expected, atol=1e-4, rtol=1e-4)
    assert torch.equal(network(bscans), expected)


@pytest.mark.parametrize("bundle", ["angus", "retina", "weakand"])
def test_folding_the_shipped_networks_keeps_their_logits(bundle):
    network, bscans = Predictor(bundle, device="cpu").network, simulate_bscans(1, size=(192, 256), seed=1).image
    assert not any(isinstance(module, DecoderBlock) for module in folded(network).modules())
    with torch.no_grad():
        torch.testing.assert_close(folded(network)(bscans), network(bscans), atol=1e-3, rtol=1e-4)


def test_shared_work_leaves_each_pass_as_it_would_be_alone():
    network = trained_looking(BayesianUNet(out_channels=3, channels=(8, 8), dropout=0.4))
    bscans, alone = torch.rand(1, 1, 16, 16), []
    for draw in range(3):
        for module in network.modules():
            module.draw = draw
        alone.append(network(bscans))
    torch.testing.assert_close(network.sample(bscans, 3)[0], torch.stack(alone).mean(0))


def test_new_weights_are_noticed():
    network, volume = ResidualUNet(out_channels=2, channels=(4, 8)), torch.rand(1, 1, 32, 32, 2)
    inferer = BScanInferer(predict=predict_labels)
    for label in (0, 1):
        network.load_state_dict(network.state_dict() | {"head.bias": 1e3 * torch.eye(2)[label]})
        assert inferer(volume, network).unique().tolist() == [label]


def test_dropout_stays_on_but_batch_and_order_change_nothing():
    network = trained_looking(BayesianUNet(out_channels=3, channels=(8, 8), dropout=0.4))
    bscans = torch.rand(3, 1, 32, 32)
    _, variance = network.sample(bscans, 8)
    assert variance.min() > 0
    torch.testing.assert_close(network.sample(bscans.flip(0)[:1], 8)[1], variance[2:])


def test_streamed_variance_is_that_of_the_samples():
    network = trained_looking(BayesianUNet(out_channels=3, channels=(8, 8), dropout=0.4))
    bscans, samples = torch.rand(1, 1, 16, 16), []
    network.head.register_forward_hook(lambda module, inputs, logits: samples.append(logits.softmax(1)))
    _, variance = network.sample(bscans, 6)
    torch.testing.assert_close(variance, torch.stack(samples).var(0, correction=0).sum(1, keepdim=True))


def test_a_stray_patch_does_not_move_the_retinas_edges():
    classes = torch.tensor([0] * 20 + [1] * 30 + [2] * 14)
    classes[3:6] = classes[58:60] = 1
    finder = RetinaFinder()
    finder.forward = lambda bscans: 10 * torch.eye(3)[classes].T[None, :, None]
    assert [edge.item() for edge in finder.bounds(torch.ones(1, 1, 1, 64))] == [20, 50]
    top, bottom = finder.bounds(torch.zeros(1, 1, 1, 64))
    assert top == bottom, "a blank column holds no retina"
