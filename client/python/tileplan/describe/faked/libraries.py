"""The answers of the vendors' kernel libraries that both engines compute with as they start."""

from typing import Any

import torch

from tileplan.describe.faked import stand_ins
from tileplan.describe.faked.boards import Board
from tileplan.describe.faked.stand_ins import define, returning


def _quantise_to_mxfp4(weight: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
    """Two values to a byte, and a scale for every 32."""
    *rows, width = weight.shape
    return tuple(weight.new_empty((*rows, width // n), dtype=torch.uint8) for n in (2, 32))


def install_aiter(board: Board) -> None:
    stand_ins.for_packages("aiter")
    fp8 = torch.float8_e4m3fnuz if board.arch == "gfx942" else torch.float8_e4m3fn
    define(
        "aiter.dtypes",
        bf16=torch.bfloat16,
        fp16=torch.float16,
        fp32=torch.float32,
        fp8=fp8,
        fp8_e8m0=torch.float8_e8m0fnu,
        fp4x2=torch.float4_e2m1fn_x2,
    )
    define("aiter.ops.triton.utils.types", e4m3_dtype=fp8)
    define("aiter.ops.triton.quant", dynamic_mxfp4_quant=_quantise_to_mxfp4)
    # The rest size a few small buffers for scheduling attention, so any small figure serves.
    define(
        "aiter.ops.triton.attention.pa_mqa_logits_mxfp4",
        SCHED_SLOT_CAP=1,
        cache_format=returning({"n_per_tile": 32, "d_per_tile": 16}),
        select_config=returning({"target_wgs": 1}),
    )
    buffers = returning([((1,), torch.int32)] * 6)
    define("aiter", get_mla_metadata_info_v1=buffers, get_ps_metadata_info_v1=buffers)


def install_cuda_libraries(board: Board, deep_gemm: str) -> None:
    """`deep_gemm` is the name under which the engine imports DeepGEMM."""
    stand_ins.for_packages("cuda", "cutlass", "flashinfer", "quack", deep_gemm)
    define("cutlass.cute.arch", WARP_SIZE=32)
    define("flashinfer.utils", get_trtllm_gen_multi_ctas_kv_counter_bytes=returning(1))
    define(
        deep_gemm,
        get_num_sms=returning(board.cu_count),
        get_mk_alignment_for_contiguous_layout=returning(128),
        transform_sf_into_required_layout=lambda sf, *_, **__: sf,
    )
