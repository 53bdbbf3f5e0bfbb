"""Launches one GEMM with a given config, through our kernel or an engine's own launcher."""

import importlib
from dataclasses import dataclass
from typing import Any

import torch
import triton
import triton.language as tl

from tileplan.tune import kernel, routing
from tileplan.tune.machine import OWN_KERNELS
from tileplan.tune.operands import Matrix
from tileplan.tune.plan import Config, Shape, TuneError


@dataclass(frozen=True)
class ExpertGemm:
    """The up GEMM reads a row for each token. The down GEMM reads one for each pair."""

    shape: Shape
    a: Matrix
    b: Matrix
    out: torch.Tensor
    ids: torch.Tensor
    pair_weights: torch.Tensor
    blocks: routing.RowBlocks
    is_down: bool

    @property
    def pairs_per_row(self) -> int:
        return 1 if self.is_down else self.shape.topk


class OwnLauncher:
    def sort(self, shape: Shape, ids: torch.Tensor, block_m: int) -> routing.RowBlocks:
        """As vLLM does, which is what the model assumes."""
        if shape.held_experts == shape.experts and 4 * ids.numel() <= shape.experts:
            return routing.unsorted_blocks(ids, block_m)
        return routing.sorted_blocks(ids, block_m, shape.experts, keep_remote=False)

    def dense(
        self, shape: Shape, a: Matrix, b: Matrix, dtype: torch.dtype, config: Config
    ) -> torch.Tensor:
        out = torch.empty(shape.m, shape.n, dtype=dtype, device=a.values.device)
        block_count = triton.cdiv(shape.m, config["BLOCK_SIZE_M"])
        self._launch(shape, a, b, out, (None,) * 4, block_count, 1, config)
        return out

    def experts(self, gemm: ExpertGemm, config: Config) -> None:
        blocks, weights = gemm.blocks, gemm.pair_weights if gemm.is_down else None
        routes = blocks.pairs, blocks.experts, blocks.used_rows, weights
        counts = len(blocks.experts), gemm.pairs_per_row
        self._launch(gemm.shape, gemm.a, gemm.b, gemm.out, routes, *counts, config)

    def _launch(
        self,
        shape: Shape,
        a: Matrix,
        b: Matrix,
        out: torch.Tensor,
        routes: tuple[torch.Tensor | None, ...],
        block_count: int,
        pairs_per_row: int,
        config: Config,
    ) -> None:
        n, k = b.values.shape[-2:]
        tensors = a.values, a.scales, b.values, b.scales, out, *routes
        sizes = out.numel() // n, block_count, n, k, pairs_per_row, shape.scale_block
        grid = (block_count * triton.cdiv(n, config["BLOCK_SIZE_N"]),)
        kernel.gemm[grid](*tensors, *sizes, **config)


class _EngineLauncher(OwnLauncher):
    """It patches the engine's modules, so it belongs in a process that serves no model."""

    def __init__(self, moe: tuple[str, str], dense: tuple[str, str]) -> None:
        self._moe_module = importlib.import_module(moe[0])
        self._dense_module: Any = importlib.import_module(dense[0])
        self._invoke = getattr(self._moe_module, moe[1])
        self._block_matmul = getattr(self._dense_module, dense[1])
        self._dense_config: Config = {}
        # The dense launcher takes no config. It looks one up, by the nearest token count.
        self._replace(
            self._dense_module, "get_w8a8_block_fp8_configs", lambda *_: {1: self._dense_config}
        )

    @staticmethod
    def _replace(module: Any, name: str, value: object) -> None:
        getattr(module, name)  # If it has moved, setting it would silently do nothing.
        setattr(module, name, value)

    def dense(
        self, shape: Shape, a: Matrix, b: Matrix, dtype: torch.dtype, config: Config
    ) -> torch.Tensor:
        self._dense_config = config
        return self._block_matmul(a.values, b.values, a.scales, b.scales, list(b.block), dtype)

    def experts(self, gemm: ExpertGemm, config: Config) -> None:
        shape = gemm.shape
        arguments = {
            "A": gemm.a.values,
            "B": gemm.b.values,
            "C": gemm.out,
            "A_scale": gemm.a.scales,
            "B_scale": gemm.b.scales,
            "topk_weights": gemm.pair_weights,
            "sorted_token_ids": gemm.blocks.pairs,
            "expert_ids": gemm.blocks.experts,
            "num_tokens_post_padded": gemm.blocks.used_rows,
            "mul_routed_weight": gemm.is_down,
            "top_k": gemm.pairs_per_row,
            "config": config,
            "compute_type": tl.float16 if gemm.out.dtype == torch.float16 else tl.bfloat16,
            "use_fp8_w8a8": shape.dtype == "fp8",
            "use_int8_w8a8": shape.dtype == "int8",
            "use_int8_w8a16": False,
            "use_int4_w4a16": False,
            "per_channel_quant": gemm.b.scales is not None and not shape.scale_block,
            "block_shape": list(gemm.b.block) if shape.scale_block else None,
        }
        self._invoke(**arguments, **self._own_arguments(gemm))

    def _own_arguments(self, gemm: ExpertGemm) -> dict[str, object]:
        return {}


class VllmLauncher(_EngineLauncher):
    def __init__(self) -> None:
        layers = "vllm.model_executor.layers"
        super().__init__(
            (f"{layers}.fused_moe.fused_moe", "invoke_fused_moe_triton_kernel"),
            (f"{layers}.quantization.utils.fp8_utils", "w8a8_triton_block_scaled_mm"),
        )
        if getattr(importlib.import_module("vllm.envs"), "VLLM_BATCH_INVARIANT", False):
            raise TuneError("VLLM_BATCH_INVARIANT makes vLLM ignore configs; unset it")


class SglangLauncher(_EngineLauncher):
    _QUANTISERS = (
        "scaled_fp8_quant",
        "per_token_group_quant_fp8",
        "sglang_per_token_group_quant_fp8",
        "per_token_quant_int8",
    )

    def __init__(self) -> None:
        super().__init__(
            ("sglang.kernels.ops.moe.fused_moe_triton_kernels", "invoke_fused_moe_kernel"),
            ("sglang.kernels.ops.gemm.fp8_kernel", "w8a8_block_fp8_matmul_triton"),
        )
        # The launcher also quantises its input, which is no part of the GEMM's time.
        self._a_scales: torch.Tensor | None = None
        for name in self._QUANTISERS:
            self._replace(self._moe_module, name, lambda a, *_, **__: (a, self._a_scales))
        # SGLANG_MOE_PADDING would have it skip the end of each row of our unpadded weights.
        self._replace(self._moe_module, "padding_size", 0)

    def sort(self, shape: Shape, ids: torch.Tensor, block_m: int) -> routing.RowBlocks:
        """SGLang always sorts, and gives remote pairs blocks in which it writes zeros."""
        return routing.sorted_blocks(ids, block_m, shape.held_experts + 1, keep_remote=True)

    def experts(self, gemm: ExpertGemm, config: Config) -> None:
        self._a_scales = gemm.a.scales
        super().experts(gemm, config)

    def _own_arguments(self, gemm: ExpertGemm) -> dict[str, object]:
        return {"bias": None, "B_zp": None, "topk_ids": gemm.ids}


def load_launcher(kernels: str) -> OwnLauncher:
    try:
        return {"vllm": VllmLauncher, "sglang": SglangLauncher, OWN_KERNELS: OwnLauncher}[kernels]()
    except TuneError:
        raise
    except Exception as error:
        raise TuneError(
            f"cannot load {kernels}'s kernels ({type(error).__name__}: {error}); "
            f"--engine {OWN_KERNELS} times ours instead"
        ) from error
