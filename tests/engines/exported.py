"""Functions for `fake_gpu.run` that meet exported files and launch flags."""

import argparse
from unittest import mock

import fake_gpu
import on_gpu


def look_up(expert_calls, dense_shapes, dense_folder):
    """An expert call is the arguments of try_get_optimal_moe_config."""
    find = on_gpu.moe_module().try_get_optimal_moe_config
    return [find(**call) for call in expert_calls] + on_gpu.look_up(dense_shapes, dense_folder)


def dense_source():
    return on_gpu.dense_module().__file__


def parse_flags(flag_lists):
    """What the engine's own parser makes of each list, and the words that it did not know."""
    if fake_gpu.engine == "vllm":
        from vllm.engine.arg_utils import EngineArgs as Arguments
        from vllm.utils.argparse_utils import FlexibleArgumentParser as Parser

        model = []
    else:
        from sglang.srt.server_args import ServerArgs as Arguments

        Parser, model = argparse.ArgumentParser, ["--model-path", "model"]
    parser = Parser(allow_abbrev=False)
    Arguments.add_cli_args(parser)
    return [parser.parse_known_args([*model, *flags])[1] for flags in flag_lists]


def integer_experts(n, k, cases):
    """Launches the kernel for weights in groups of 32, which tileplan.tune does not know.

    A case is a config, the weights' bits and whether they have zero points. Gives each one's error
    if interpreting, and otherwise the LDS that it compiles to.
    """
    import torch
    import triton
    from triton.compiler import CompiledKernel

    from tileplan.tune import routing

    interprets = triton.knobs.runtime.interpret
    dtype = torch.float16 if interprets else torch.bfloat16
    m, experts, group = 48, 2, 32
    torch.manual_seed(0)
    a = torch.randn(m, k).to(dtype)
    scales = (torch.rand(experts, n, k // group) + 0.5).to(dtype) / 64
    ids = (torch.arange(m, dtype=torch.int32) % experts).reshape(m, 1)

    def run(config, bits, has_zeros):
        values = torch.randint(2**bits, (experts, n, k), dtype=torch.uint8)
        packed = values if bits == 8 else values[..., 0::2] | values[..., 1::2] << 4
        # Each zero point is the middle of the range, as it is when there are none.
        middle = 0x80 if bits == 8 else 0x88
        zeros = torch.full((experts, n * bits // 8, k // group), middle, dtype=torch.uint8)
        out = torch.zeros(m, 1, n, dtype=dtype)
        blocks = routing.sorted_blocks(ids, config["BLOCK_SIZE_M"], experts, keep_remote=False)
        arguments = {"A": a, "B": packed, "C": out, "B_scale": scales, "config": config}
        arguments |= {"B_zp": zeros if has_zeros else None, "block_shape": [0, group]}
        arguments |= {"use_int8_w8a16": bits == 8, "use_int4_w4a16": bits == 4}
        with mock.patch.object(CompiledKernel, "launch_metadata", autospec=True) as launched:
            _launch_integers(ids, blocks, arguments)
        if not interprets:
            return launched.call_args.args[0].metadata.shared
        weights = (values.float() - 2 ** (bits - 1)) * scales.repeat_interleave(group, dim=-1)
        want = torch.einsum("mk,mnk->mn", a.float(), weights[ids.flatten().long()])
        return float((out[:, 0] - want).abs().max() / want.abs().max())

    return [run(*case) for case in cases]


def _launch_integers(ids, blocks, arguments):
    import torch
    import triton.language as tl
    from triton.compiler import CompiledKernel

    arguments |= {"sorted_token_ids": blocks.pairs, "expert_ids": blocks.experts}
    arguments |= {"num_tokens_post_padded": blocks.used_rows, "topk_weights": ids.float()}
    arguments |= {"mul_routed_weight": False, "top_k": 1}
    arguments["compute_type"] = tl.float16 if arguments["A"].dtype == torch.float16 else tl.bfloat16
    if fake_gpu.engine == "vllm":
        from vllm.model_executor.layers.fused_moe.fused_moe import (
            invoke_fused_moe_wna16_triton_kernel as launch,
        )
    else:
        from sglang.kernels.ops.moe.fused_moe_triton_kernels import (
            invoke_fused_moe_kernel as launch,
        )

        arguments |= {"bias": None, "A_scale": None, "topk_ids": ids, "per_channel_quant": False}
        arguments |= {"use_fp8_w8a8": False, "use_int8_w8a8": False}
    # Triton would raise on too much LDS. The caller is to see how much.
    with mock.patch.object(CompiledKernel, "run", mock.Mock()):
        launch(**arguments)
