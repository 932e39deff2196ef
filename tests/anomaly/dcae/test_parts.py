import numpy as np
import pytest
import torch
from scipy import ndimage
from sklearn.svm import OneClassSVM as ExactSVM
from torch.nn import functional as F

from angus_oct import AutoencoderFeatures, InputError, PatchAutoencoders, PcaFeatures, fit_denoising_layer
from angus_oct.anomaly.band import MARGIN, Band
from angus_oct.anomaly.dcae.categories import Categories, spherical_kmeans
from angus_oct.anomaly.dcae.mixture import HealthyMixture
from angus_oct.anomaly.dcae.patches import cut_pairs
from angus_oct.anomaly.dcae.places import places_of, pool_neighbours
from angus_oct.anomaly.dcae.probe import probe_features
from angus_oct.anomaly.dcae.superpixels import local_phase, mono_slic, superpixels_within
from angus_oct.anomaly.dcae.svm import OneClassSVM


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def tilted_retina(width=80, depth=120):
    """Two bright lines, 30 rows apart, that fall by one row in four columns."""
    height = 60 + torch.arange(width)[:, None] // 4 - torch.arange(depth)
    mask = (height > 0) & (height <= 40)
    return 0.1 + 0.2 * mask + 0.6 * (((height > 2) & (height < 8)) | ((height > 32) & (height < 38))), mask


def small_features():
    return AutoencoderFeatures(filters=4, widths=[16, 8], features=12, dropout=0.1).eval()


def test_the_band_is_flat_and_returns_to_its_place():
    bscan, mask = tilted_retina()
    band = Band.of(bscan, mask)
    assert band.pixels.shape == (80, 40 + 2 * MARGIN)
    assert torch.equal(band.pixels, band.pixels[:1].expand(80, -1))
    assert torch.equal(band.restore(torch.ones_like(band.pixels)) > 0, mask)


def test_brightness_and_contrast_do_not_change_the_band():
    bscan, mask = tilted_retina()
    assert torch.allclose(Band.of(bscan, mask).pixels, Band.of(0.5 * bscan + 0.3, mask).pixels, atol=1e-4)


def test_columns_without_retina_mirror_their_neighbours_and_stay_unmarked():
    bscan, mask = tilted_retina()
    bscan[:10], mask[:10] = 0, False
    band = Band.of(bscan, mask)
    assert torch.equal(band.pixels[0], band.pixels[20])
    assert not band.restore(band.pixels)[:10].any()
    assert Band.of(bscan, torch.zeros_like(mask)) is None


@pytest.mark.parametrize("rows", [slice(0, 30), slice(20, 50), slice(0, 50)])
def test_a_retina_may_touch_or_fill_the_frame(rows):
    mask = torch.zeros(20, 50, dtype=torch.bool)
    mask[:, rows] = True
    band = Band.of(torch.rand(20, 50), mask)
    assert torch.equal(band.restore(torch.ones_like(band.pixels)) > 0, mask)


def test_local_phase_tells_bright_from_dark_lines_whatever_their_contrast():
    image = np.zeros((32, 96), np.float32)
    image[:, 20:23], image[:, 70:73] = 1, -0.05
    assert local_phase(image)[0, [21, 71]] == pytest.approx([np.pi / 2, -np.pi / 2], abs=0.15)


def test_superpixels_are_connected_and_about_four_by_four():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((96, 64), np.float32), 1)
    superpixels = mono_slic(image)
    assert 12 < image.size / len(np.unique(superpixels)) < 22
    assert all(ndimage.label(superpixels == number)[1] == 1 for number in np.unique(superpixels))


def test_superpixels_follow_a_line_that_a_grid_would_cut():
    image = np.zeros((48, 48), np.float32)
    image[:, 22:26] = 1
    superpixels = mono_slic(image)
    bright = ndimage.mean(image, superpixels, np.unique(superpixels[:, 22:26]))
    assert bright.mean() > 0.75  # 0.5 for a grid


def test_superpixels_fill_the_retina_and_nothing_else():
    bscan, mask = tilted_retina()
    numbers, centres = superpixels_within(bscan.numpy(), mask.numpy())
    assert np.array_equal(numbers > 0, mask.numpy())
    assert len(centres) == numbers.max()
    assert (numbers[tuple(centres.T)] == np.arange(1, len(centres) + 1)).mean() > 0.9


def test_a_pair_is_the_patch_and_the_wide_patch_reduced():
    image = torch.rand(200, 60)
    ((narrow, wide),) = cut_pairs(image, torch.tensor([[100, 30]]))
    assert torch.equal(narrow, image[84:116, 14:46])
    assert torch.allclose(wide, image[36:164, 14:46].reshape(32, 4, 32).mean(1))


def test_dense_evaluation_equals_patch_by_patch_up_to_the_corners():
    features, image = small_features(), torch.rand(150, 45)
    centres = torch.cartesian_prod(torch.tensor([0, 1, 2, 3, 77, 149]), torch.tensor([0, 1, 20, 44]))
    expected = features(cut_pairs(image, centres))
    assert expected.std(0).min() > 1e-4
    assert torch.allclose(features.join(features.dense_codes(image, centres)), expected, atol=1e-5)


def test_the_autoencoders_learn_to_copy_patches():
    autoencoders = PatchAutoencoders(small_features())
    pairs = torch.rand(16, 2, 1, 1).expand(-1, -1, 32, 32)
    optimizer, losses = torch.optim.Adam(autoencoders.parameters(), 3e-3), []
    for _ in range(80):
        optimizer.zero_grad()
        (loss := F.mse_loss(autoencoders(pairs), pairs)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.5 * pairs.var() < losses[0]


def test_each_penalty_quietens_the_units_for_its_own_patches():
    pairs = (0.3 + torch.rand(256, 2, 1, 4)).repeat_interleave(8, -1).expand(-1, -1, 32, -1)

    def activity(**penalties):
        torch.manual_seed(0)
        features = small_features()
        fit_denoising_layer(features, pairs, steps=300, corruption=0.1, learning_rate=0.03, **penalties)
        return (1 + features(pairs)).mean(), (1 + features(torch.zeros_like(pairs[:1]))).mean()

    healthy, empty = activity()
    assert activity(sparsity=3.0)[0] < 0.5 * healthy
    healthy_when_silenced, empty_when_silenced = activity(silence=5.0)
    assert empty_when_silenced < 0.5 * empty
    assert healthy_when_silenced > 5 * empty_when_silenced


@pytest.mark.parametrize(("components", "kept"), [(5, 10), (0.95, 6)])
def test_pca_keeps_a_number_or_a_share_of_each_scale(components, kept):
    pairs = (torch.randn(300, 2, 3) @ torch.randn(3, 1024) + 0.01 * torch.randn(300, 2, 1024)).view(300, 2, 32, 32)
    fitted, loaded = PcaFeatures(components=components), PcaFeatures(components=components)
    fitted.fit(pairs)
    loaded.load_state_dict(fitted.state_dict())
    assert loaded(pairs).shape == (300, kept)
    assert (loaded(pairs) @ loaded.axes + loaded.mean - pairs.flatten(1)).std() < 0.02


def test_the_svm_agrees_with_the_exact_solver():
    origin = torch.tensor([5.0, -2.0, 1.0])
    points = torch.randn(1500, 3) * torch.tensor([1.0, 0.2, 0.5]) + torch.tensor([3.0, 2.0, 1.0])
    svm = OneClassSVM()
    svm.fit(points + origin, origin=origin, nu=0.1)
    exact = ExactSVM(kernel="linear", nu=0.1).fit(points)
    assert F.cosine_similarity(svm.normal, torch.tensor(exact.coef_[0]), dim=0) > 0.995
    assert ((svm(points + origin) > 0).numpy() == (exact.predict(points) < 0)).mean() > 0.98
    assert svm(origin[None]) > 0


def test_healthy_share_moves_the_plane():
    points, svm = torch.randn(1000, 3) + 3, OneClassSVM()
    svm.fit(points, origin=torch.zeros(3), nu=0.5, healthy_share=0.05)
    assert (svm(points) > 0).sum() == 50
    with pytest.raises(InputError, match="between 0 and 1"):
        svm.fit(points, origin=torch.zeros(3), nu=5)


def test_a_place_is_the_same_at_any_scale():
    bscan, mask = tilted_retina()
    for zoom in (1, 2):
        band = Band.of(bscan.repeat_interleave(zoom, 1), mask.repeat_interleave(zoom, 1))
        assert places_of(band, torch.tensor([[30, MARGIN + 10 * zoom]])).tolist() == [[0.75, 0.25]]


def test_pooling_removes_a_speck_keeps_a_lesions_rim_and_ignores_the_vitreous():
    values, retina = torch.zeros(300, 90), torch.ones(300, 90, dtype=torch.bool)
    values[20:24, 40:44], values[100:200, 30:70], values[:, :10], retina[:, :10] = 1, 1, 100, False
    speck, middle, rim, top = pool_neighbours(values, retina, torch.tensor([[22, 42], [150, 50], [100, 50], [280, 10]]))
    assert speck < 0.02 and middle == 1 and rim > 0.7 and top == 0


def two_layers(count=2000):
    """The upper layer's codes lie around 3 and it is dark by nature. The lower one's lie around -3."""
    places = torch.rand(count, 1).expand(-1, 2)
    side = (places[:, :1] - 0.5).sign()
    return 3 * side + torch.randn(count, 8), places, 5 * side[:, 0] + torch.randn(count)


def new_mixture():
    return HealthyMixture(components=4, dimensions=6, svm_weight=1.0, baseline_weight=0.0)


def test_the_mixture_sees_every_direction_and_knows_what_belongs_where():
    mixture = new_mixture()
    mixture.fit(*two_layers())
    limit = mixture(*two_layers()).quantile(0.99)

    def is_marked(code, place, distance):
        return mixture(torch.full((1, 8), float(code)), torch.full((1, 2), place), torch.tensor([distance])) > limit

    assert not is_marked(3, 0.9, 5.0) and not is_marked(-3, 0.1, -5.0)
    assert is_marked(9, 0.9, 5.0) and is_marked(-9, 0.1, -5.0)
    assert is_marked(3, 0.1, -5.0), "a healthy pattern in the wrong layer"
    assert is_marked(-3, 0.1, 5.0), "as dark as only the other layer may be"


def test_the_mixture_reserves_its_fitted_shapes_and_needs_enough_samples():
    fitted, reserved = new_mixture(), new_mixture()
    fitted.fit(*two_layers())
    fitted.store(threshold=0.0)
    reserved.reserve(8)
    assert [tensor.shape for tensor in reserved.buffers()] == [tensor.shape for tensor in fitted.buffers()]
    with pytest.raises(InputError, match="at least 1000 samples"):
        fitted.fit(*two_layers(50))


def clusters(sizes):
    truth = torch.repeat_interleave(torch.tensor(sizes))
    return (F.one_hot(truth, 8) + 0.04 * torch.randn(len(truth), 8)) * (1 + torch.rand(len(truth), 1)), truth


def test_spherical_kmeans_finds_directions_and_puts_the_largest_first():
    points, _ = clusters([20, 80, 50])
    centroids = spherical_kmeans(F.normalize(points), 3)
    assert torch.allclose(centroids, torch.eye(8)[[1, 2, 0]], atol=0.05)


def test_the_davies_bouldin_index_finds_the_number_of_clusters():
    points, truth = clusters([90, 80, 70, 60, 50])
    fitted, loaded = Categories(), Categories()
    fitted.fit(points)
    loaded.load_state_dict(fitted.state_dict())
    assert loaded.davies_bouldin[:, 0].tolist() == list(range(2, 31))
    assert torch.equal(loaded(points), truth + 1)


def test_categories_need_anomalies_and_a_fit():
    with pytest.raises(InputError, match="too few"):
        Categories().fit(torch.ones(50, 4))
    with pytest.raises(InputError, match="no categories"):
        Categories()(torch.ones(1, 4))


def test_the_probe_rewards_lesion_features_and_not_patient_features():
    patients = np.repeat(np.arange(10), 20)
    labels, noise = patients % 2, np.random.default_rng(0).normal(0, 0.1, (200, 10))
    telling = probe_features(labels[:, None] + noise, labels, patients, classes=["other", "irf"])
    memorising = probe_features(np.eye(10)[patients] + noise, labels, patients, classes=["other", "irf"])
    assert telling["classes"] == {"other": 1, "irf": 1}
    assert memorising["accuracy"] < 0.65
    with pytest.raises(InputError, match=r"'irf'.*two patients"):
        probe_features(noise, (patients == 0).astype(int), patients, classes=["other", "irf"])
