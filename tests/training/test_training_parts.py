import pytest
import torch
from monai.engines import SupervisedTrainer

import angus_oct
from angus_oct import InputError, Schedule, SegmentationLoss, class_weights
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.training.crops import CropPool
from angus_oct.training.simulated import SimulatedPairs


def test_crops_of_mixed_sizes_keep_image_and_label_together():
    labels = [torch.randint(1, 255, (2, 1, 100, 90)), torch.randint(1, 255, (1, 1, 40, 200))]
    pool = CropPool([(label / 255, label) for label in labels], generator=torch.Generator().manual_seed(0))
    images, cropped = pool.crops(9, (64, 64))
    assert torch.equal((images * 255).round(), cropped.float())
    assert sorted(cropped.flatten(1).count_nonzero(1).tolist()) == [40 * 64] * 3 + [64 * 64] * 6


def test_crops_aim_at_a_small_lesion():
    label = torch.zeros(1, 1, 768, 496)
    label[..., 700:704, 100:104] = 1
    generator = torch.Generator().manual_seed(0)
    pool = CropPool([(torch.rand_like(label), label)], generator=generator, lesion_classes=1, lesion_share=1.0)
    assert pool.crops(20, (64, 64))[1].flatten(1).any(1).all()


def test_crops_aim_at_the_graded_part():
    label = torch.full((1, 1, 768, 496), NOT_GRADED)
    label[..., 600:640, :] = 0
    pool = CropPool([(torch.rand(label.shape), label)], generator=torch.Generator().manual_seed(0))
    assert (pool.crops(20, (64, 64))[1] == 0).flatten(1).any(1).all()


def test_the_papers_loss_is_weighted_cross_entropy():
    weights = class_weights({"irf": 1, "anomaly": 2}, background=0.1, lesion=10, anomaly=2)
    logits, labels = torch.randn(2, 3, 8, 8), torch.randint(3, (2, 1, 8, 8), dtype=torch.uint8)
    expected = torch.nn.functional.cross_entropy(logits, labels[:, 0].long(), torch.tensor([0.1, 10, 2]))
    torch.testing.assert_close(SegmentationLoss(weights=weights)(logits, labels), expected)


def test_the_dice_term_vanishes_only_for_the_right_labels():
    labels = torch.randint(3, (2, 1, 32, 32))
    logits = 50 * torch.eye(3)[labels[:, 0]].permute(0, 3, 1, 2)
    dice = lambda logits: SegmentationLoss(dice=1)(logits, labels) - SegmentationLoss()(logits, labels)  # noqa: E731
    assert dice(logits) == pytest.approx(0, abs=1e-4)
    assert dice(logits.roll(1, 1)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("present", [1, 2, 4])
def test_the_loss_and_its_gradient_follow_the_formula(present):
    weights = torch.tensor([0.1, 10, 0, 2]).double()
    logits, labels = torch.randn(2, 4, 6, 5).double().requires_grad_(), torch.randint(present, (2, 1, 6, 5)).byte()
    found, true = logits.softmax(1), torch.eye(4)[labels[:, 0].long()].movedim(-1, 1)
    dice = (2 * (found * true).sum((0, 2, 3)) + 10) / ((found + true).sum((0, 2, 3)) + 10)
    expected = torch.nn.functional.cross_entropy(logits, labels[:, 0].long(), weights)
    expected += 0.5 * ((1 - dice) * weights)[1:].sum() / 12

    loss = SegmentationLoss(weights=weights, dice=0.5)
    torch.testing.assert_close(loss(logits, labels), expected)
    assert torch.autograd.gradcheck(lambda logits: 3 * loss(logits, labels), logits)


def test_a_pixel_that_is_surely_wrong_is_still_corrected():
    logits = torch.tensor([500.0, 0]).view(1, 2, 1, 1).requires_grad_()
    loss = SegmentationLoss(dice=1)(logits, torch.ones(1, 1, 1, 1))
    loss.backward()
    assert loss.isfinite() and logits.grad.flatten().tolist() == [1, -1]


def learning_rates(**length):
    network, rates = torch.nn.Linear(1, 1), []
    optimizer = torch.optim.SGD(network.parameters(), lr=0.01)
    optimizer.register_step_pre_hook(lambda *_: rates.append(optimizer.param_groups[0]["lr"]))
    schedule = Schedule(optimizer=optimizer, **length)
    batches = [{"image": torch.ones(1, 1), "label": torch.ones(1, 1)}]
    SupervisedTrainer(
        "cpu",
        schedule.max_epochs,
        batches,
        network,
        optimizer,
        torch.nn.MSELoss(),
        epoch_length=schedule.epoch_length,
        train_handlers=[schedule],
        decollate=False,
    ).run()
    return rates


@pytest.mark.parametrize("steps", [1, 7, 25, 100])
def test_a_run_makes_exactly_its_steps(steps):
    assert len(learning_rates(epochs=150, steps=steps)) == steps


def test_the_papers_rate_falls_every_fifth_epoch():
    rates = learning_rates(epochs=25, epoch_steps=2, decay="steps")
    assert rates == pytest.approx([0.01 * 0.2**fifth for fifth in range(5) for _ in range(10)])


def test_minutes_end_the_run_with_the_rate_decayed(monkeypatch):
    clock = iter(range(1, 10_000))
    monkeypatch.setattr(Schedule, "_elapsed", lambda self: next(clock))
    rates = learning_rates(epochs=10, minutes=5)
    assert 290 <= next(clock) <= 300
    assert max(rates) > 0.009 and rates[-1] < 1e-4


def test_weights_that_would_run_code_are_refused(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "models").mkdir()
    torch.save({"weight": Payload()}, tmp_path / "models" / "model.pt")
    with pytest.raises(InputError, match="more than tensors"):
        angus_oct.load_weights(torch.nn.Linear(1, 1), tmp_path)
    assert not (tmp_path / "ran").exists()


def test_ungraded_pixels_count_in_neither_term():
    logits, labels = torch.randn(1, 3, 8, 8).requires_grad_(), torch.randint(3, (1, 1, 8, 8), dtype=torch.uint8)
    labels[..., 4:] = NOT_GRADED
    loss = SegmentationLoss(dice=1)
    torch.testing.assert_close(loss(logits, labels), loss(logits[..., :4], labels[..., :4]))
    loss(logits, torch.full_like(labels, NOT_GRADED)).backward()
    assert not logits.grad.any()


def test_one_network_learns_and_gives_two_outputs():
    image = torch.rand(4, 1, 64, 64, generator=torch.Generator().manual_seed(0))
    labels = torch.cat([image > 0.5, (image * 3).floor()], 1)
    pool = CropPool([(image, labels)], generator=torch.Generator().manual_seed(0))
    network = torch.nn.Conv2d(1, 5, 1)
    loss = angus_oct.parts.JointLoss(losses=[SegmentationLoss(), SegmentationLoss()], channels=[2, 3])
    optimizer = torch.optim.Adam(network.parameters(), lr=0.5)
    for _ in range(150):
        crops, true = pool.crops(2, (16, 16))
        optimizer.zero_grad()
        loss(network(crops), true).backward()
        optimizer.step()
    right = angus_oct.predict_labels(network, image, channels=[2, 3]) == labels
    assert right.float().mean((0, 2, 3)).min() > 0.9


def test_simulated_surfaces_count_down_each_column_and_agree_with_the_retina():
    pairs = [SimulatedPairs(target=target, device="cpu") for target in ("surfaces", "retina")]
    pairs[0].count = pairs[1].count = 2
    surfaces, retina = (simulate(3)[1] for simulate in pairs)
    assert surfaces.unique().tolist() == list(range(12)) and (surfaces.short().diff() >= 0).all()
    assert torch.equal((surfaces > 0).byte() + (surfaces == 11), retina)
