"""Running a frozen model's linear layers on oneDNN, which torch ships but does not use for them in float32.

On an AMD processor with AVX-512 this takes a third off the time to encode a batch. With AVX2 alone it gains nothing.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

_FEW_ROWS = 32


class _OneDnnLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias  # Some models read these themselves.
        self._weight = layer.weight.detach().to_mkldnn()
        self._bias = None if layer.bias is None else layer.bias.detach().to_mkldnn()

    def forward(self, inputs: Tensor) -> Tensor:
        count = inputs.numel() // inputs.shape[-1]
        # oneDNN keeps memory for each shape that it has seen, so many rows are padded to one of a few numbers.
        spare = -count % (1 << count.bit_length() - 4) if count > _FEW_ROWS else 0
        rows = inputs.reshape(count, -1)
        rows = nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows
        outputs = nn.functional.linear(rows.to_mkldnn(), self._weight, self._bias).to_dense()
        return (outputs[:count] if spare else outputs).view(*inputs.shape[:-1], -1)


def use_onednn(model: nn.Module) -> None:
    """Change `model` in place. Afterwards it can be neither trained, copied nor moved."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"):
        return
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype is torch.float32:
                setattr(parent, name, _OneDnnLinear(layer))
