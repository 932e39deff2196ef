"""Fitted parts whose sizes depend on the data, kept as tensors in the state dict."""

from typing import Any

import torch
from torch import nn


class Fitted(nn.Module):
    """A module of named buffers that start empty, and take their shapes from the state dict that is loaded."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        for name in names:
            self.register_buffer(name, torch.empty(0))
        self.register_load_state_dict_pre_hook(_resize_buffers)

    def store(self, **values: Any) -> None:
        for name, value in values.items():
            device = self.get_buffer(name).device
            setattr(self, name, torch.as_tensor(value).to(device, torch.float32, copy=True))


def _resize_buffers(module: Fitted, state: dict[str, torch.Tensor], prefix: str, *_: Any) -> None:
    module.store(**{name: state[prefix + name] for name, _ in module.named_buffers() if prefix + name in state})
