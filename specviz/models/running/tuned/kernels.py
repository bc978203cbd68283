"""Matrix products on weights that were laid out once, for the CPU's own kernels.

A stock float32 layer costs two to four times as much for 5 positions as for one, which is all the gain
that speculation has to offer. These operators are private to torch, so nothing here is trusted unchecked.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn


class Packed(nn.Module):
    """Stands in for a linear layer. It has no `weight`, so a model that reads one fails loudly."""

    title: ClassVar[str]
    packed: Any

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()

    @staticmethod
    def suits(weight: Tensor) -> bool:
        raise NotImplementedError


class CompactLinear(Packed):
    """float32 arithmetic on weights held in 16 bits, so that a pass reads half as much (FBGEMM)."""

    title = "16-bit storage"

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self.packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    @staticmethod
    def exists() -> bool:
        return torch.backends.quantized.engine in ("x86", "fbgemm")

    @staticmethod
    def suits(weight: Tensor) -> bool:
        """Only where 16 bits lose less than rounding to float32 could, as with a 16-bit checkpoint."""
        if weight.dtype != torch.float32 or not CompactLinear.exists():
            return False
        lost = whole = 0.0
        for rows in torch.split(weight, 256):
            lost += float((rows - rows.half()).square().sum())
            whole += float(rows.square().sum())
        return lost <= whole * 2.0**-48

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self.packed)
        return outputs


class BlockedLinear(Packed):
    """Weights in the blocked layout that oneDNN multiplies fastest."""

    title = "oneDNN"

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        # The hint is a number of positions. With 1, oneDNN picks a layout that is slow for any more.
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, 8)
        self.offset = bias

    @staticmethod
    def suits(weight: Tensor) -> bool:
        if weight.dtype == torch.bfloat16:
            return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        return weight.dtype == torch.float32

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _blocked_product(inputs, self.packed, self.offset)
        return outputs


# The tracer cannot record this operator's list argument, but it can record a call to a scripted function.
@torch.jit.script_if_tracing  # type: ignore[untyped-decorator]
def _blocked_product(inputs: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
    return outputs


KERNELS: tuple[type[Packed], ...] = (CompactLinear, BlockedLinear)
"""In order of preference."""
