import pytest
import torch
from monai.bundle import ConfigParser
from torch import nn

from angus_oct import AnoDDPM, InputError, Predictor, SimplexNoise, SimplexScheduler, find_bundle, train_bundle
from angus_oct.anomaly.band import find_bands
from angus_oct.simulate import simulate_bscans, write_simulated_dataset
from angus_transforms import rescale_bscans

CPU = torch.device("cpu")


def correlation(first, second):
    return float(torch.corrcoef(torch.stack([first.flatten(), second.flatten()]))[0, 1])


def test_one_octave_is_smooth_centred_and_as_wide_as_its_period():
    noise = SimplexNoise(octaves=1, period=32)(32, (96, 64), device=CPU, generator=torch.Generator().manual_seed(0))
    assert 0.9 < noise.abs().max() <= 1.001
    assert abs(noise.mean()) < 0.02
    assert noise.diff(dim=2).abs().max() < 0.25
    assert correlation(noise[..., 2:], noise[..., :-2]) > 0.9
    assert abs(correlation(noise[..., 48:], noise[..., :-48])) < 0.1
    assert abs(correlation(noise[:16], noise[16:])) < 0.15


def test_octaves_add_up_by_their_persistence():
    torch.manual_seed(0)
    one, six = (SimplexNoise(octaves=octaves)(64, (96, 96), device=CPU).var() for octaves in (1, 6))
    assert six / one == pytest.approx(sum(0.64**octave for octave in range(6)), rel=0.15)


@pytest.mark.parametrize("timestep", [0, 1, 249])
def test_a_single_reverse_step_is_monais(timestep):
    scheduler, (sample, predicted) = SimplexScheduler(), torch.randn(2, 1, 1, 8, 8)
    expected, _ = scheduler.step(predicted, timestep, sample, generator=torch.Generator().manual_seed(0))
    noise = torch.randn(sample.shape, generator=torch.Generator().manual_seed(0))
    found = scheduler.step_to(timestep - 1, timestep=timestep, sample=sample, predicted_noise=predicted, noise=noise)
    assert torch.allclose(found, expected, atol=2e-3)


class PerfectDenoiser(nn.Module):
    """Knows one healthy window, and takes everything else for noise."""

    def forward(self, sample, timesteps):
        kept = SimplexScheduler().alphas_cumprod[timesteps[0]]
        return (sample - kept.sqrt() * self.healthy) / (1 - kept).sqrt()


def test_the_map_lies_where_the_scan_differs_from_its_restoration():
    retina = Predictor("retina", device="cpu").network
    settings = {"depth": 160, "size": (128, 80), "noise_step": 250, "denoising_steps": 3, "smoothing": 3}
    model = AnoDDPM(
        unet=PerfectDenoiser(), scheduler=SimplexScheduler(), noise=SimplexNoise(), retina=retina, **settings
    )
    simulated = simulate_bscans(1, size=(256, 320), healthy=True, seed=4)
    bscan = rescale_bscans(simulated.image)
    ((_, band),) = find_bands(retina, bscan)
    model.unet.healthy = model.window(band)[:1]
    model.threshold.fill_(0.3)

    lesion = (simulated.layers == 6) & (torch.arange(256)[:, None] // 16 == 4)
    with torch.no_grad():
        before, after = model(torch.cat([bscan, bscan.masked_fill(lesion, 0.9)]))[:, :1] > 0
    assert not before.any()
    assert 2 * (after & lesion).sum() / (after.sum() + lesion.sum()) > 0.6


def test_training_leaves_a_bundle_whose_maps_do_not_depend_on_the_batch(tmp_path):
    shape = {"shape": (256, 256, 2), "spacing": (0.0117, 0.0039, 0.12)}
    scans = write_simulated_dataset(tmp_path, patients=1, healthy=True, seed=1, **shape).parent / "images"
    settings = {"dataset_dir": scans, "steps": 12, "samples": 8, "batch_size": 2, "healthy_share": 0.1}
    settings |= {"network_def#size": [64, 64], "network_def#denoising_steps": 2, "device": "cpu"}
    bundle = train_bundle("anoddpm", tmp_path / "run", settings=settings)
    model = Predictor(bundle, device="cpu")
    image = model.preprocess(scans / "patient001.nii.gz")
    marked, score = model.infer(image)
    assert 0.02 < marked[score > 0].mean() < 0.25
    assert torch.allclose(model.infer(image[..., 1:])[1], score[..., 1:], atol=1e-4)


def test_without_training_there_is_no_inference():
    with pytest.raises(InputError, match="no trained weights"):
        Predictor("anoddpm")


def test_the_paper_preset_has_its_authors_settings():
    parser = ConfigParser()
    parser.read_config([find_bundle("anoddpm") / "configs" / f"{name}.json" for name in ("train", "paper")])
    with torch.device("meta"):
        parser["retina"] = {"_target_": "angus_oct.RetinaFinder"}
        assert sum(weight.numel() for weight in parser.get_parsed_content("unet").parameters()) > 1e8
    model = parser.get_parsed_content("network_def")
    assert model.timesteps == list(range(249, -2, -1))
    assert model.size == (256, 256)
    assert model.noise == SimplexNoise(octaves=6, persistence=0.8, period=64)
    assert model.scheduler.betas[[0, -1]].tolist() == pytest.approx([1e-4, 0.02])
