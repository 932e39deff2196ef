import numpy as np
import pytest
import torch
from monai.transforms import Compose

from angus_transforms import RandOCTAugmentBatch, RandOCTAugmentd

NO_WARP = dict.fromkeys(["flip", "rotation", "translation", "scale"], 0)
NO_JITTER = dict.fromkeys(["brightness", "contrast", "speckle", "noise"], 0)


def only(**settings):
    return RandOCTAugmentBatch(**NO_WARP | NO_JITTER | settings, seed=0)


@pytest.fixture
def labels(device):
    labels = torch.zeros(16, 1, 64, 40, dtype=torch.uint8, device=device)
    labels[..., 20:40, 12:26] = 3
    return labels


def test_with_everything_off_nothing_changes(labels):
    images = torch.rand(labels.shape, device=labels.device)
    result = only()(images, labels)
    assert torch.allclose(result[0], images, atol=1e-4) and torch.equal(result[1], labels)


def test_the_flip_is_lateral(labels):
    assert torch.equal(only(flip=1)(labels / 3, labels)[1], labels.flip(2))


def test_labels_move_with_their_images_and_each_sample_differs(labels):
    images, moved = RandOCTAugmentBatch(**NO_JITTER, seed=0)(labels / 3, labels)
    assert moved.dtype == torch.uint8 and moved.unique().tolist() == [0, 3]
    assert ((images > 0.5) != (moved == 3)).float().mean() < 0.002
    assert len(moved.unique(dim=0)) == len(moved)


def test_the_default_warps_have_the_papers_ranges():
    matrices = np.linalg.inv(RandOCTAugmentBatch(seed=0).draw_matrices(4000, (200, 100)))
    determinants, centre = np.linalg.det(matrices), np.array([99.5, 49.5, 1])
    assert (determinants < 0).mean() == pytest.approx(0.5, abs=0.03)
    assert np.percentile(np.sqrt(abs(determinants)), [0, 100]) == pytest.approx([0.9, 1.1], abs=0.005)
    assert abs(np.degrees(np.arctan2(matrices[:, 0, 1], matrices[:, 1, 1]))).max() == pytest.approx(20, abs=0.1)
    assert abs(matrices @ centre - centre).max(0)[:2] == pytest.approx([40, 20], abs=0.1)


def test_each_axis_has_its_own_scale(labels):
    moved = only(lateral_scale=(2, 2), axial_scale=(0.5, 0.5))(labels / 3, labels)[1][0, 0]
    assert (moved.any(1).sum(), moved.any(0).sum()) == (40, 7)


@pytest.mark.parametrize(
    ("settings", "deviation"),
    [({"noise": 0.1}, 0.1), ({"speckle": 0.1}, 0.05), ({"noise": 0.1, "speckle": 0.1}, 0.112)],
)
def test_noise_has_the_given_strength(labels, settings, deviation):
    images, _ = only(**settings)(torch.full_like(labels, 0.5, dtype=torch.float32), labels)
    assert images.std().item() == pytest.approx(deviation, rel=0.03)


def test_no_two_samples_or_batches_share_their_noise(labels):
    augment, grey = only(noise=0.1), torch.full_like(labels, 0.5, dtype=torch.float32)
    noise = torch.cat([augment(grey, labels)[0] for _ in range(2)]).flatten(1)
    assert (noise.corrcoef().cpu() - torch.eye(len(noise))).abs().max() < 0.1


def test_noise_may_vary_between_samples(labels):
    images, _ = only(noise=0.1, vary_noise=True)(torch.full_like(labels, 0.5, dtype=torch.float32), labels)
    assert images.std((1, 2, 3)).min() < 0.03 < 0.07 < images.std((1, 2, 3)).max() < 0.11


def test_brightness_contrast_gamma_and_blur_follow_their_formulas(labels):
    images = 0.25 + labels / 6
    gains = only(brightness=0.1)(images, labels)[0] / images
    assert gains.std((2, 3)).max() < 1e-4 and 0.05 < (gains - 1).abs().max() <= 0.1001
    assert torch.allclose(only(gamma=(2, 2))(images, labels)[0], images**2, atol=1e-4)
    contrasted, blurred = (only(**settings)(images, labels)[0] for settings in ({"contrast": 0.1}, {"blur": 2}))
    assert torch.allclose(contrasted.mean((2, 3)), images.mean(), atol=1e-4)
    assert 0.05 < (contrasted.std((2, 3)) / images.std() - 1).abs().max() <= 0.101
    assert torch.allclose(blurred.mean((2, 3)), images.mean(), atol=1e-3) and blurred.std() < 0.97 * images.std()


def test_the_seed_alone_decides(labels):
    first, again, other = (RandOCTAugmentBatch(seed=seed)(labels / 3, labels)[0] for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert first.min() == 0 and first.max() == 1


def test_autocast_does_not_coarsen_the_warp(labels, device):
    with torch.autocast(device, torch.bfloat16):
        images, _ = only(rotation=20)(labels / 3, labels)
    assert torch.equal(images, only(rotation=20)(labels / 3, labels)[0])


def test_a_compose_seeds_the_sample_form_and_can_undo_its_warp(labels):
    volume = labels[:3].movedim(0, -1)
    chain = Compose([RandOCTAugmentd(["image", "label"], translation=0.1)])
    first, again = (chain.set_random_state(5)({"image": volume / 3, "label": volume}) for _ in range(2))
    assert torch.equal(first["image"], again["image"])
    assert torch.equal(first["label"][..., 0], first["label"][..., 2]) and not torch.equal(first["label"], volume)
    assert first["image"][first["label"] == 3].mean() > 0.8
    restored = chain.inverse(first)["label"]
    assert (restored != volume).float().mean() < 0.01 and not restored.applied_operations
    assert torch.allclose(restored.affine, torch.eye(4, dtype=torch.float64), atol=1e-9)


def test_labels_of_another_size_are_refused(labels):
    with pytest.raises(ValueError, match="size"):
        only()(labels / 3, labels[..., :-1])
    with pytest.raises(ValueError, match="size"):
        RandOCTAugmentd(["image", "label"])({"image": labels[0] / 3, "label": labels[0, :, :-1]})
