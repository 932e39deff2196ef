import torch
from monai.losses import DiceLoss
from torch.nn import functional as F

from angus_oct.training.class_sets import SMOOTHING_PIXELS, ClassSetLoss, as_sets

GENERATOR = torch.Generator().manual_seed(0)
LOGITS, LABELS = torch.randn(2, 4, 8, 8, generator=GENERATOR), torch.randint(4, (2, 1, 8, 8), generator=GENERATOR)


def test_exact_labels_give_the_usual_cross_entropy_and_dice():
    smoothing = {"smooth_nr": SMOOTHING_PIXELS, "smooth_dr": SMOOTHING_PIXELS}
    dice = DiceLoss(include_background=False, to_onehot_y=True, softmax=True, batch=True, **smoothing)
    expected = F.cross_entropy(LOGITS, LABELS[:, 0]) + dice(LOGITS, LABELS)
    assert torch.allclose(ClassSetLoss(dice=[0, 1 / 3, 1 / 3, 1 / 3])(LOGITS, as_sets(LABELS)), expected)


def test_any_class_of_a_set_is_right_and_no_other():
    sets, loss = torch.full((1, 1, 8, 8), 0b0110, dtype=torch.int16), ClassSetLoss(dice=[0, 1, 1, 1])
    losses = [float(loss(30 * torch.eye(4)[label].view(1, 4, 1, 1).expand(1, 4, 8, 8), sets)) for label in range(4)]
    assert max(losses[1:3]) < 1e-3 and min(losses[0], losses[3]) > 20


def test_a_pixel_that_is_not_graded_teaches_nothing():
    logits, sets = LOGITS.clone().requires_grad_(), as_sets(LABELS)
    sets[:, :, :4] = 0
    ClassSetLoss(dice=[0, 1, 1, 1])(logits, sets).backward()
    assert not logits.grad[:, :, :4].any() and logits.grad[:, :, 4:].all()
