"""The validation metric that selects checkpoints."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from ignite.metrics import Metric
from ignite.metrics.metric import reinit__is_reduced, sync_all_reduce

from angus_oct.datasets.masks import NOT_GRADED


class PooledDice(Metric):
    """Dice over all pixels of all scans, averaged over the classes that the reference holds.

    MONAI's and ignite's Dice metrics pool over scans only from one-hot volumes, which are too large to hold.

    Args:
        labels: the label values to score. Leave out the background and the anomaly class.
        output_transform: gives (predictions, references), two lists of label maps, from the engine's output.

    The result is NaN where the reference holds none of the classes.
    """

    def __init__(self, labels: Sequence[int], output_transform: Callable[[Any], Any] = lambda output: output) -> None:
        self.labels = list(labels)
        super().__init__(output_transform=output_transform)

    @reinit__is_reduced
    def reset(self) -> None:
        self.counts = torch.zeros(len(self.labels), 3, dtype=torch.int64)

    @reinit__is_reduced
    def update(self, output: tuple[Sequence[torch.Tensor], Sequence[torch.Tensor]]) -> None:
        for prediction, reference in zip(*output, strict=True):
            prediction = prediction.as_subclass(torch.Tensor)
            reference = reference.as_subclass(torch.Tensor).to(prediction.device)
            if prediction.shape != reference.shape:
                raise ValueError(f"prediction {tuple(prediction.shape)} and reference {tuple(reference.shape)} differ")
            for counts, label in zip(self.counts, self.labels, strict=True):
                found, true = (prediction == label) & (reference != NOT_GRADED), reference == label
                counts += torch.stack([mask.count_nonzero() for mask in (found & true, found, true)]).cpu()

    def iteration_completed(self, engine: Any) -> None:
        # Ignite would take a pair of lists for the outputs of several heads.
        self.update(self._output_transform(engine.state.output))

    @sync_all_reduce("counts")
    def compute(self) -> float:
        overlap, found, true = self.counts[self.counts[:, 2] > 0].double().T
        return (2 * overlap / (found + true)).mean().item()
