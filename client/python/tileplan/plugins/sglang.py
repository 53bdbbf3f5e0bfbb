"""The plugin for SGLang, written against 1.0.1."""

import functools
import logging
import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from tileplan.plugins._hooks import DENSE_ARGUMENTS, MOE_ARGUMENTS, Improver, attempt, make_hook
from tileplan.plugins._tables import Config, Tables, among, expert_problem

_MOE_PACKAGE = "sglang.srt.layers.moe.moe_runner.triton_utils"
_MOE_MODULE = f"{_MOE_PACKAGE}.fused_moe_triton_config"
_MOE_OPTIONS = ("is_marlin", "per_channel_quant", "return_down_config")
_DENSE_LOOKUP = "sglang.kernels.ops.gemm.fp8_kernel.get_w8a8_block_fp8_configs"

_log = logging.getLogger("sglang.tileplan")


def register() -> None:
    """SGLang calls this in every process. Only a worker's lookups connect."""
    if os.environ.get("TILEPLAN_SERVER"):
        _install()


@functools.cache
def _install() -> None:
    tables = Tables(_log)
    attempt(lambda: _wrap_experts(tables), "expert configs", _log)
    attempt(lambda: _wrap_dense(tables), "dense configs", _log)


def _wrap_experts(tables: Tables) -> None:
    package, context = import_module(_MOE_PACKAGE), import_module("sglang.srt.runtime_context")
    get_file = import_module(_MOE_MODULE).get_moe_configs

    def improve(own: Any, call: Mapping[str, Any]) -> object:
        is_marlin, per_channel, wants_down = (call[name] for name in _MOE_OPTIONS)
        # A tuned file for the down GEMM alone is a measurement too.
        if is_marlin or package.get_config() or (wants_down and own[1][0]) or _is_deterministic():
            return None
        w1_shape, w2_shape, top_k, dtype, m, block_shape = (call[each] for each in MOE_ARGUMENTS)
        m, top_k = package.get_config_lookup() or (m, top_k)
        if not (problem := expert_problem(w1_shape, w2_shape, top_k, dtype, block_shape)):
            return None
        held, block = w2_shape[0], block_shape or (0, 0)
        # Called exactly as SGLang calls it, to meet its cache and not repeat its warning.
        if get_file(held, problem.n, dtype, *block, per_channel_quant=per_channel, down_moe=False):
            return None
        config = tables.expert_config(among(problem, held * context.get_parallel().moe_ep_size), m)
        return (config, own[1]) if config and wants_down else config

    _register(f"{_MOE_MODULE}.try_get_optimal_moe_config", MOE_ARGUMENTS + _MOE_OPTIONS, improve)


def _wrap_dense(tables: Tables) -> None:
    def improve(own: object, call: Mapping[str, Any]) -> dict[int, Config] | None:
        if own or _is_deterministic():
            return None
        return tables.dense_table(*(call[name] for name in DENSE_ARGUMENTS))

    _register(_DENSE_LOOKUP, DENSE_ARGUMENTS, improve)


def _is_deterministic() -> bool:
    """A token's result must then not depend on its batch, and so neither may the config."""
    settings = import_module("sglang.srt.runtime_context").get_exec()
    return bool(settings.deterministic.enable_deterministic_inference)


def _register(target: str, names: tuple[str, ...], improve: Improver) -> None:
    hooks = import_module("sglang.srt.plugins.hook_registry")
    hook = make_hook(target, names, improve, _log)
    hooks.HookRegistry.register(target, hook, hooks.HookType.AROUND)
