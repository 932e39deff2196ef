"""Where the work runs: the device, its precision, and the processes that `torchrun` started."""

import os

import torch
import torch.distributed as dist
from torch import nn

from angus_oct.errors import InputError


def select_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; else this process's GPU; else the CPU."""
    if name is None:
        gpus = torch.cuda.device_count()
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % gpus) if gpus else torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"device '{name}' cannot be used: {error}") from error


def mixed_precision(device: torch.device, *, enabled: bool = True) -> torch.autocast:
    """bfloat16 where the hardware computes in it. Elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and native)


def join_processes(device: torch.device | str) -> None:
    """Join the other processes of a `torchrun` job, if this is one."""
    if dist.is_torchelastic_launched() and not dist.is_initialized():
        on_gpu = torch.device(device).type == "cuda"
        if on_gpu:
            torch.cuda.set_device(device)
        dist.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")


def distribute(network: nn.Module) -> nn.Module:
    """Average the network's gradients over the joined processes."""
    return nn.parallel.DistributedDataParallel(network) if dist.is_initialized() else network


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def shard(items: list) -> list:
    """This process's part of the work."""
    return items[rank() :: dist.get_world_size()] if dist.is_initialized() else items


def merged(own: dict) -> dict:
    """Every process's entries in one dictionary."""
    if not dist.is_initialized():
        return own
    parts = [own] * dist.get_world_size()
    dist.all_gather_object(parts, own)
    return {key: value for part in parts for key, value in part.items()}
