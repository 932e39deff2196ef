"""How networks are called: on the B-scans of a volume, and on training batches."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Literal

import torch
from monai.data import MetaTensor
from monai.inferers import Inferer
from torch import nn
from torch.nn import functional as F

from angus_oct.errors import InputError
from angus_oct.inference.band import retina_band, round_up
from angus_oct.inference.folding import folded
from angus_oct.inference.int8 import has_int8, with_int8_blocks
from angus_oct.networks.upsampling import planar
from angus_oct.runtime.devices import mixed_precision
from angus_oct.runtime.memory import reuse_freed_memory
from angus_transforms._bscans import blank_bscans

# A CPU is fastest when the activations fit its cache, and a GPU when it gets much work at once.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 2**19, 2**24
PRECISIONS = ("exact", "fast", "int8")


class BScanInferer(Inferer):
    """Runs a 2D network over (batch, 1, lateral, axial, B-scan), reducing each batch of B-scans at once.

    Args:
        predict: takes the network and (batch, 1, lateral, axial), and gives what is kept of them, such as labels.
            By default the network's output is kept.
        multiple: the network needs sides that are multiples of this.
        axial_multiple: in its place for the rows, where a network's stride is shorter in depth.
        band: compute only the rows around the retina. The other rows come out as 0.
        precision: "exact" is float32 on a CPU and float16 on a GPU, which agree on nearly every pixel. "fast" also
            lets a CPU use bfloat16, for results whose own noise is larger than the rounding. "int8" lets an x86 CPU
            run a `ResidualUNet` in 8-bit integers, and is "exact" anywhere else.
    """

    def __init__(
        self,
        *,
        predict: Callable[[Any, torch.Tensor], torch.Tensor] | None = None,
        multiple: int = 32,
        axial_multiple: int | None = None,
        band: bool = True,
        precision: Literal["exact", "fast", "int8"] = "exact",
    ) -> None:
        if precision not in PRECISIONS:
            raise InputError(f"precision is one of {', '.join(PRECISIONS)}, not '{precision}'")
        self.predict = predict or (lambda network, bscans: network(bscans))
        self.multiple, self.band, self.precision = multiple, band, precision
        self.axial_multiple = axial_multiple or multiple
        self._folded: tuple[tuple, nn.Module] | None = None
        reuse_freed_memory()

    @torch.no_grad()
    def __call__(self, inputs: torch.Tensor, network: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        if isinstance(network, nn.Module):  # MONAI Deploy hands over a wrapper of its own
            network = self._prepared(network, inputs.device)
        volumes = inputs.as_tensor() if isinstance(inputs, MetaTensor) else inputs
        results = [self._infer(volume.permute(3, 0, 1, 2), network).permute(1, 2, 3, 0) for volume in volumes]
        prediction = results[0][None] if len(results) == 1 else torch.stack(results)
        return MetaTensor(prediction).copy_meta_from(inputs) if isinstance(inputs, MetaTensor) else prediction

    def _prepared(self, network: nn.Module, device: torch.device) -> nn.Module:
        """The folded network, made again only when the weights have changed."""
        versions = (tensor._version for tensor in chain(network.parameters(), network.buffers()))
        state = (id(network), device, self.precision, *versions)
        if self._folded is None or self._folded[0] != state:
            self._folded = state, with_int8_blocks(folded(network)) if self._in_int8(device) else folded(network)
        return self._folded[1]

    def _in_int8(self, device: torch.device) -> bool:
        return self.precision == "int8" and has_int8(device)

    def _infer(self, bscans: torch.Tensor, network: nn.Module) -> torch.Tensor:
        count, _, width, depth = bscans.shape
        starts, heights = [0] * count, [round_up(depth, self.axial_multiple)] * count
        if self.band:
            starts, heights = retina_band(bscans, self.axial_multiple)
        pixels = GPU_BATCH_PIXELS if bscans.is_cuda else 0 if self._in_int8(bscans.device) else CPU_BATCH_PIXELS

        output = torch.empty(0)
        for height, indices in _batches(heights, pixels // width):
            rows = {index: slice(starts[index], starts[index] + height) for index in indices}
            batch = torch.stack([_deepened(bscans[index, ..., band], height) for index, band in rows.items()])
            batch = F.pad(batch, (0, 0, 0, -width % self.multiple), mode="replicate")
            with self._autocast(batch.device):
                results = self.predict(network, batch.to(torch.float32, memory_format=torch.channels_last))
            if not len(output):
                dtype = torch.float32 if results.is_floating_point() else results.dtype
                output = blank_bscans((count, results.shape[1], width, depth), dtype, results.device)
            for result, (index, band) in zip(results, rows.items(), strict=True):
                output[index, ..., band] = result[:, :width, : depth - band.start]
        return output

    def _autocast(self, device: torch.device) -> torch.autocast:
        if device.type == "cuda":
            return torch.autocast("cuda", torch.float16)
        return mixed_precision(device, enabled=self.precision == "fast")


def _batches(heights: list[int], rows: int) -> Iterator[tuple[int, list[int]]]:
    """B-scans of one height, with up to `rows` in all. In a taller neighbour's band, one would get another result."""
    for height in sorted(set(heights), reverse=True):
        indices, step = [index for index, own in enumerate(heights) if own == height], max(1, rows // height)
        for first in range(0, len(indices), step):
            yield height, indices[first : first + step]


def _deepened(bscan: torch.Tensor, height: int) -> torch.Tensor:
    return bscan if bscan.shape[-1] == height else F.pad(bscan, (0, height - bscan.shape[-1]))


class TrainingInferer(Inferer):
    """Calls the network on a training batch in channels-last layout, and gives float32 logits.

    Args:
        bfloat16: use it where the hardware has it.
        compile: pass the network through `torch.compile`, which pays off in runs of more than a few minutes.
    """

    def __init__(self, *, bfloat16: bool = True, compile: bool = False) -> None:
        self.bfloat16 = bfloat16
        self.forward = torch.compile(_forward) if compile else _forward
        reuse_freed_memory()

    def __call__(self, inputs: torch.Tensor, network: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        with mixed_precision(inputs.device, enabled=self.bfloat16):
            logits = self.forward(network, inputs.contiguous(memory_format=torch.channels_last))
        return planar(logits)


def _forward(network: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    return network(inputs)
