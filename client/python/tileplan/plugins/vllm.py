"""The plugin for vLLM, written against 0.35.0."""

import functools
import logging
import os
import pkgutil
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from tileplan.plugins._hooks import DENSE_ARGUMENTS, MOE_ARGUMENTS, Hook, attempt, make_hook
from tileplan.plugins._tables import Config, Tables, among, expert_problem

_MOE_PACKAGE = "vllm.model_executor.layers.fused_moe"
_MOE_LOOKUP = f"{_MOE_PACKAGE}.fused_moe.try_get_optimal_moe_config"
_DENSE_LOOKUP = "vllm.model_executor.layers.quantization.utils.fp8_utils.get_w8a8_block_fp8_configs"
_LAYER_FIELDS = ("num_local_experts", "experts_per_token", "num_experts")

# vLLM shows only the loggers under its own name.
_log = logging.getLogger("vllm.tileplan")


def register() -> None:
    """vLLM calls this in every process, perhaps twice. Only a worker's lookups connect."""
    if os.environ.get("TILEPLAN_SERVER"):
        _install()


@functools.cache
def _install() -> None:
    tables = Tables(_log)
    attempt(lambda: _wrap_experts(tables), "expert configs", _log)
    attempt(lambda: _wrap_dense(tables), "dense configs", _log)


def _wrap_experts(tables: Tables) -> None:
    envs, package = import_module("vllm.envs"), import_module(_MOE_PACKAGE)
    get_override, get_file = package.get_config, package.fused_moe.get_moe_configs
    all_experts: dict[tuple[int, int], int] = {}

    def improve(own: Config, call: Mapping[str, Any]) -> Config | None:
        if envs.VLLM_BATCH_INVARIANT or get_override():
            return None
        w1_shape, w2_shape, top_k, dtype, m, block_shape = (call[each] for each in MOE_ARGUMENTS)
        if not (problem := expert_problem(w1_shape, w2_shape, top_k, dtype, block_shape)):
            return None
        held = w2_shape[0]
        if get_file(held, problem.n, dtype, *(block_shape or (0, 0))):
            return None
        return tables.expert_config(among(problem, all_experts.get((held, top_k), 0)), m)

    # The lookup is told only of this rank's experts. Each layer's config knows of them all.
    def note_layer(original: Any, layer: Any, /, *args: Any) -> None:
        original(layer, *args)
        held, top_k, total = (getattr(layer, name, 0) for name in _LAYER_FIELDS)
        all_experts[held, top_k] = total

    hook = make_hook(_MOE_LOOKUP, MOE_ARGUMENTS, improve, _log)
    _replace(f"{_MOE_PACKAGE}.config.FusedMoEConfig.__post_init__", note_layer)
    _replace(_MOE_LOOKUP, hook)


def _wrap_dense(tables: Tables) -> None:
    def improve(own: object, call: Mapping[str, Any]) -> dict[int, Config] | None:
        return None if own else tables.dense_table(*(call[name] for name in DENSE_ARGUMENTS))

    _replace(_DENSE_LOOKUP, make_hook(_DENSE_LOOKUP, DENSE_ARGUMENTS, improve, _log))


def _replace(target: str, hook: Hook) -> None:
    """Also in the modules that have already imported it by name."""
    path, _, name = target.rpartition(".")
    owner = pkgutil.resolve_name(path)
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    modules = [module for key, module in list(sys.modules.items()) if key.startswith("vllm.")]
    for holder in [owner, *modules]:
        if getattr(holder, "__dict__", {}).get(name) is original:
            setattr(holder, name, wrapper)
