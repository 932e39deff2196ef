"""Where the work runs: the device, its precision, and the processes that `torchrun` started."""

import atexit
import os
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn

from angus_oct.errors import InputError

# One share of a cohort can take hours longer than another. A process that dies is noticed at once all the same.
LONGEST_WAIT = timedelta(days=7)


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
    if not dist.is_torchelastic_launched():
        return
    if torch.device(device).type == "cuda":
        torch.cuda.set_device(device)
    if not dist.is_initialized():
        dist.init_process_group("gloo", timeout=LONGEST_WAIT)
        atexit.register(_leave_processes)


def _leave_processes() -> None:
    """A thread of the group that outlives the interpreter aborts the process, and `torchrun` then kills the others."""
    if dist.is_initialized():
        dist.destroy_process_group()


def wait_for_processes() -> None:
    if dist.is_initialized():
        dist.barrier()


def distribute(network: nn.Module) -> nn.Module:
    """Average the network's gradients over the joined processes: on GPUs through NCCL, however they were joined."""
    if not dist.is_initialized():
        return network
    group = dist.new_group(backend=dist.get_default_backend_for_device(next(network.parameters()).device))
    return nn.parallel.DistributedDataParallel(network, process_group=group)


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
