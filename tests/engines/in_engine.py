"""Functions for `fake_gpu.run` that start an engine's plugins, and then act as its layers do."""

import contextlib
import os
import pkgutil
import sys
from unittest import mock

import fake_gpu
import on_gpu


def _load():
    if fake_gpu.engine == "vllm":
        from vllm.plugins import load_general_plugins as load
    else:
        from sglang.srt.plugins import load_plugins as load
    load()


def start_early(shapes):
    """In a real start's order: plugins first, then the settings and the layers' modules."""
    _load()
    if fake_gpu.engine == "sglang":
        fake_gpu.publish_sglang_settings()
    return on_gpu.look_up(shapes)


def load_plugins():
    """Returns whether the expert and dense lookups were replaced."""

    def lookups():
        moe, dense = on_gpu.moe_module(), on_gpu.dense_module()
        return moe.try_get_optimal_moe_config, dense.get_w8a8_block_fp8_configs

    before = lookups()
    _load()
    return [old is not new for old, new in zip(before, lookups(), strict=True)]


def start(shapes):
    """What the engine finds with and without plugins, and what it had loaded before a lookup."""
    own = on_gpu.look_up(shapes)
    wrapped = load_plugins()
    seen = {"own": own, "wrapped": wrapped, "grpc_at_start": "grpc" in sys.modules}
    seen["found"] = on_gpu.look_up(shapes)
    return seen | {"grpc": "grpc" in sys.modules, "plugin": "tileplan.plugins" in sys.modules}


def start_after_a_move(shapes):
    """As if a release had renamed an argument of each lookup."""
    moe = on_gpu.moe_module().try_get_optimal_moe_config
    pkgutil.resolve_name(moe.__module__).try_get_optimal_moe_config = lambda *shapes: None
    on_gpu.dense_module().get_w8a8_block_fp8_configs = lambda *sizes: None
    return start(shapes)


def serve(shapes, other_batches, parallel_shape):
    from tileplan._transport import Transport

    seen = start(shapes)
    with mock.patch.object(Transport, "call") as call:
        seen["later"] = on_gpu.look_up(other_batches)
    seen["later_calls"] = call.call_count
    with _expert_parallelism(parallel_shape):
        [seen["parallel"]] = on_gpu.look_up([parallel_shape])
    with _override({"BLOCK_SIZE_M": 7}):
        [seen["overridden"]] = on_gpu.look_up(shapes[:1])
    if fake_gpu.engine == "sglang":
        seen["forward"] = _sglang_forward_config(shapes[0])
    with _batch_invariance():
        seen["invariant"] = on_gpu.look_up(shapes[:1])[0], _unwrapped_config(shapes[0])
    return seen


def _unwrapped_config(shape):
    module = on_gpu.moe_module()
    original = module.try_get_optimal_moe_config.__wrapped__
    with mock.patch.object(module, "try_get_optimal_moe_config", original):
        return on_gpu.look_up([shape])[0]


def _sglang_forward_config(shape):
    w1, w2 = (shape.experts, 2 * shape.n, shape.k), (shape.experts, shape.k, shape.n)
    lookup = on_gpu.moe_module().try_get_optimal_moe_config
    return lookup(w1, w2, shape.topk, None, shape.m, return_down_config=True)


def _override(config):
    if fake_gpu.engine == "vllm":
        from vllm.model_executor.layers.fused_moe import override_config
    else:
        from sglang.srt.layers.moe.moe_runner.triton_utils import override_config
    return override_config(config)


def _batch_invariance():
    if fake_gpu.engine == "vllm":
        return mock.patch.dict(os.environ, VLLM_BATCH_INVARIANT="1")
    from sglang.srt.runtime_context import get_exec

    return get_exec().deterministic.override(enable_deterministic_inference=True)


def _expert_parallelism(shape):
    """Tells the engine of it, as building the model would."""
    if fake_gpu.engine == "sglang":
        from sglang.srt.runtime_context import get_context

        ranks = shape.experts // shape.local_experts
        return get_context().override_server_args(tp_size=ranks, ep_size=ranks)
    import torch
    from vllm.model_executor.layers.fused_moe import config
    from vllm.model_executor.layers.fused_moe.activation import MoEActivation

    config.FusedMoEConfig(
        num_experts=shape.experts,
        experts_per_token=shape.topk,
        hidden_dim=shape.k,
        intermediate_size=shape.n,
        num_local_experts=shape.local_experts,
        num_logical_experts=shape.experts,
        activation=MoEActivation.SILU,
        device="cpu",
        routing_method=config.RoutingMethodType.Default,
        moe_parallel_config=config.FusedMoEParallelConfig.make_no_parallel(),
        in_dtype=torch.bfloat16,
    )
    return contextlib.nullcontext()
