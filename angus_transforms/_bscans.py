"""Between MONAI's samples, (channel, lateral, axial[, B-scan]), and batches, (B-scan, channel, lateral, axial)."""

import math
import mmap
from collections.abc import Callable, Sequence

import torch
from monai.config import NdarrayOrTensor
from monai.data import MetaTensor, get_track_meta

# Temporaries of this many pixels stay in a CPU's cache. A GPU wants few, large kernels instead.
CPU_CHUNK_PIXELS = 2**19
GPU_CHUNK_PIXELS = 2**26


def plain(data: NdarrayOrTensor) -> torch.Tensor:
    """The pixels alone: every operation on a `MetaTensor` would copy its metadata."""
    if isinstance(data, MetaTensor):
        return data.as_tensor()
    return data if isinstance(data, torch.Tensor) else torch.from_numpy(data.copy())


def with_meta(pixels: torch.Tensor, source: NdarrayOrTensor) -> torch.Tensor:
    """`pixels` with a copy of the metadata of `source`."""
    if isinstance(source, MetaTensor):
        return MetaTensor(pixels).copy_meta_from(source)
    return MetaTensor(pixels) if get_track_meta() else pixels


def as_batch(sample: NdarrayOrTensor) -> torch.Tensor:
    if sample.ndim not in (3, 4) or 0 in sample.shape:
        raise ValueError(f"expected the axes (channel, lateral, axial[, B-scan]), not the shape {tuple(sample.shape)}")
    return plain(sample)[None] if sample.ndim == 3 else plain(sample).movedim(-1, 0)


def as_sample(batch: torch.Tensor, source: NdarrayOrTensor) -> torch.Tensor:
    """The reverse of `as_batch`, as a view in which each B-scan stays contiguous."""
    return with_meta(batch[0] if source.ndim == 3 else batch.movedim(0, -1), source)


def blank_bscans(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """Zeros of (B-scan, channel, lateral, axial), stored row by row as files are.

    Most rows of a result stay empty, and a CPU's pages that are never written take neither memory nor time.
    """
    stored = (*shape[:2], shape[3], shape[2])
    if device.type != "cpu" or math.prod(shape) < CPU_CHUNK_PIXELS:
        return torch.zeros(stored, dtype=dtype, device=device).mT
    pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=dtype).view(stored).mT


def spread(batch: torch.Tensor, count: int) -> torch.Tensor:
    """At most `count` B-scans, evenly spread."""
    step = -(-len(batch) // count)
    return batch[step // 2 :: step]


def in_chunks(function: Callable[[torch.Tensor], torch.Tensor], batch: torch.Tensor) -> torch.Tensor:
    """`function(batch)`, computed a few B-scans at a time."""
    pixels = CPU_CHUNK_PIXELS if batch.is_cpu else GPU_CHUNK_PIXELS
    step = max(1, pixels // batch.shape[1:].numel())
    first = function(batch[:step])
    if len(batch) <= step:
        return first
    result = first.new_empty(len(batch), *first.shape[1:])
    result[:step] = first
    for start in range(step, len(batch), step):
        result[start : start + step] = function(batch[start : start + step])
    return result


def on_masks(function: Callable[[torch.Tensor], torch.Tensor], mask: torch.Tensor) -> torch.Tensor:
    """Apply a function of boolean (B-scan, lateral, axial) to a mask of any dtype and any leading axes."""
    masks = plain(mask).reshape(-1, *mask.shape[-2:])
    return in_chunks(lambda chunk: function(chunk.bool().contiguous()).to(mask.dtype), masks).reshape(mask.shape)
