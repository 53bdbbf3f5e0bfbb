"""Imports vLLM as if in its own container image, on a GPU that `runtime.install` has faked."""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Collection
from typing import Any
from unittest import mock

import torch

from tileplan.describe.faked import libraries, stand_ins
from tileplan.describe.faked.boards import Board
from tileplan.describe.faked.stand_ins import define, returning

_ABSENT = ("blake3", "ijson", "partial_json_parser", "tilelang", "uvicorn", "watchfiles")
_ABSENT_ON_ROCM = ("flash_attn", "quark", "vllm._C", "vllm._C_stable_libtorch", "vllm._rocm_C")
_ABSENT_ON_CUDA = (
    *("vllm._C_stable_libtorch", "vllm._moe_C_stable_libtorch"),
    *("vllm._flashkda_C", "vllm._flashmla_C", "vllm._flashmla_extension_C"),
    *("vllm.vllm_flash_attn._vllm_fa2_C", "vllm.vllm_flash_attn._vllm_fa3_C"),
)
# The least compute capability at which each of these operators answers yes.
_CUTLASS_SUPPORT = {
    "cutlass_scaled_mm_supports_fp8": 89,
    "cutlass_scaled_mm_supports_block_fp8": 90,
    "cutlass_group_gemm_supported": 90,
    "cutlass_scaled_mm_supports_fp4": 100,
    "mxfp4_experts_quant_supported": 100,
}


def install(board: Board, gpu_count: int, architectures: Collection[str]) -> None:
    """`architectures` are those of the models that will be built."""
    stand_ins.for_packages(*_ABSENT, *(_ABSENT_ON_ROCM if board.is_amd else _ABSENT_ON_CUDA))
    stand_ins.for_operators("_C", "_C_cache_ops", "_moe_C", "_rocm_C")
    if board.is_amd:
        libraries.install_aiter(board)
        stand_ins.for_packages("flydsl")  # SGLang would compute with it as it is imported.
    _expose_fake_nvml()
    from vllm.platforms import current_platform

    # vLLM swallows a failure to detect the GPU, and carries on with other kernels.
    if current_platform.get_device_capability() != board.capability:
        raise RuntimeError(f"this vLLM does not take the faked {board.arch} for its platform")
    type(current_platform).device_count = returning(gpu_count)
    if not board.is_amd:
        _fake_cuda_build(board)
    from vllm.model_executor.layers.fused_moe.expert_map_manager import ExpertMapManager
    from vllm.model_executor.models import registry

    ExpertMapManager.get_compressed_map_string = returning("")  # Only for the log.
    registry._run_in_subprocess = lambda inspect: inspect()  # A new process would have no GPU.
    torch.ops._C.minimax_allreduce_rms_qk = None  # It maps the other ranks' memory.
    if (
        "DeepseekV41ForCausalLM" in architectures
        and "DeepseekV41ForCausalLM" in registry.ModelRegistry.models
    ):
        _fake_engrams()


def _fake_engrams() -> None:
    """DeepSeek-V4.1 reads its tokenizer as it is built, and keeps its tables on the host."""
    from vllm.models.deepseek_v41.common import engram

    construct = engram.NgramHashState.__init__

    def construct_without_it(
        state: Any, config: Any, layout: Any, *args: Any, **kwargs: Any
    ) -> None:
        table = [0] * config.model_config.get_vocab_size(), layout.compressed_vocab_size
        with (
            mock.patch("transformers.AutoTokenizer.from_pretrained"),
            mock.patch.object(engram, "build_compressed_token_map", returning(table)),
        ):
            construct(state, config, layout, *args, **kwargs)

    engram.NgramHashState.__init__ = construct_without_it
    allocate = engram.ParallelEngramEmbedding._allocate_weights

    def allocate_on_no_gpu(table: Any) -> tuple[Any, ...]:
        device = "meta" if table.cpu_offload else "cuda"
        return tuple(torch.empty_like(each, device=device) for each in allocate(table))

    engram.ParallelEngramEmbedding._allocate_weights = allocate_on_no_gpu


def _expose_fake_nvml() -> None:
    """It is found through vllm.third_party, and some releases look as `vllm` itself is imported."""
    package: Any = importlib.util.find_spec("vllm")
    folders = package.submodule_search_locations
    spec: Any = importlib.machinery.PathFinder.find_spec("vllm.third_party", folders)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def _fake_cuda_build(board: Board) -> None:
    libraries.install_cuda_libraries(board, deep_gemm="vllm.third_party.deep_gemm")
    for name, least in _CUTLASS_SUPPORT.items():
        setattr(torch.ops._C, name, least.__le__)
    torch.ops._C.cutlass_encode_and_reorder_int4b_grouped = lambda w: (w, torch.empty(0))
    torch.ops._flashkda_C.get_workspace_size = returning(1)
    # Without a compiler, vLLM passes over DeepGEMM and FlashInfer.
    define("vllm.utils.deep_gemm", _deep_gemm_nvcc_path=returning("nvcc"))
    define("vllm.utils.flashinfer", has_flashinfer_cubin=returning(True))
