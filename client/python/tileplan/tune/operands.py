"""Random inputs for one GEMM, and the product that torch makes of them."""

import dataclasses
from dataclasses import dataclass

import torch
import triton

from tileplan.tune.plan import Shape


class SaidToBeOnGpu(torch.Tensor):  # type: ignore[misc]
    """For weights with no memory. On Hopper, vLLM compiles another kernel for those on a GPU."""

    device = torch.device("cuda")


@dataclass(frozen=True)
class Storage:
    """Where tensors go, and the types that a shape's names stand for there."""

    device: str
    dtypes: dict[str, torch.dtype]

    @classmethod
    def on(cls, device: str, arch: str | None) -> "Storage":
        """With no `arch`, for the interpreter, whose dot product takes bf16 bits for integers."""
        dtypes = {
            "bf16": torch.bfloat16 if arch else torch.float16,
            "fp16": torch.float16,
            "fp8": torch.float8_e4m3fnuz if arch == "gfx942" else torch.float8_e4m3fn,
            "int8": torch.int8,
        }
        return cls(device, dtypes)


@dataclass(frozen=True)
class Matrix:
    """Values of [..., rows, k], with one scale for each block of them if they are 8 bits wide."""

    values: torch.Tensor
    scales: torch.Tensor | None
    block: tuple[int, int]

    @classmethod
    def random(
        cls, size: tuple[int, ...], shape: Shape, storage: Storage, is_weight: bool
    ) -> "Matrix":
        """Weights are made small enough that outputs are near 1, as fp16 has little range."""
        *outer, rows, k = size
        gain = k**-0.5 if is_weight else 1.0
        values = torch.randn(size, dtype=torch.float16, device=storage.device)
        dtype = storage.dtypes[shape.dtype]
        if shape.dtype in ("bf16", "fp16"):
            return cls(values.mul_(gain).to(dtype), None, (rows, k))
        if shape.dtype == "int8":
            values, gain = values.mul_(16).clamp_(-127, 127), gain / 16
        # Without a scale block, each token and each output channel has a scale.
        block = (shape.scale_block if is_weight else 0) or 1, shape.scale_block or k
        grid = (*outer, triton.cdiv(rows, block[0]), triton.cdiv(k, block[1]))
        scales = (torch.rand(grid, dtype=torch.float32, device=storage.device) + 0.5) * gain
        return cls(values.to(dtype), scales, block)

    def clone(self) -> "Matrix":
        scales = None if self.scales is None else self.scales.clone()
        return dataclasses.replace(self, values=self.values.clone(), scales=scales)

    def expert(self, index: int) -> "Matrix":
        scales = None if self.scales is None else self.scales[index]
        return dataclasses.replace(self, values=self.values[index], scales=scales)

    def dequantised(self) -> torch.Tensor:
        if self.scales is None:
            return self.values.float()
        rows, k = self.values.shape
        scales = self.scales.repeat_interleave(self.block[0], 0)[:rows]
        return self.values.float() * scales.repeat_interleave(self.block[1], 1)[:, :k]

    @property
    def size_bytes(self) -> int:
        return int(self.values.numel() * self.values.element_size())
