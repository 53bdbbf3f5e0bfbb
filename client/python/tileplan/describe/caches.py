"""What each layer of a built model keeps in the KV cache."""

import math
from types import SimpleNamespace
from typing import Any

from tileplan.describe.build import Built
from tileplan.describe.weights import Row, layer_of, with_layers


def caches_of(built: Built) -> list[Row]:
    layer_count = built.config.model_config.get_total_num_hidden_layers()
    # A cache's name need not be its module's path: Falcon-H1 numbers its states after its layers.
    paths = {module: path for path, module in built.model.named_modules()}
    modules = built.config.compilation_config.static_forward_context
    rows = {name: _row(each, modules[name], built.config) for name, each in built.caches.items()}
    if _packs_pages(built):
        for name, each in built.caches.items():
            rows[name]["packed_block_tokens"] = each.spec.block_size
    return with_layers(
        (row, layer_of(paths.get(modules[name], name), layer_count)) for name, row in rows.items()
    )


def _packs_pages(built: Built) -> bool:
    """Whether vLLM leaves pages unequal, in place of padding them all to the largest."""
    from vllm.config import set_current_vllm_config
    from vllm.v1.attention.backends.utils import resolve_kv_cache_layout
    from vllm.v1.worker.worker_base import WorkerBase

    layers = list(built.caches.values())
    if len({each.spec.page_size_bytes for each in layers}) <= 1:
        return False
    with set_current_vllm_config(built.config):
        names = WorkerBase.get_supported_kv_cache_layouts(SimpleNamespace(vllm_config=built.config))
        return bool(resolve_kv_cache_layout(built.config, [names], layers).is_block_outermost)


def _row(layer: Any, module: Any, config: Any) -> Row:
    from vllm.utils.torch_utils import kv_cache_dtype_str_to_dtype

    spec = layer.spec
    if hasattr(spec, "shapes"):
        sizes = zip(spec.shapes, spec.dtypes, strict=True)
        return {
            "kind": "state",
            "state_bytes": sum(math.prod(shape) * dtype.itemsize for shape, dtype in sizes),
        }
    if "Circular" in layer.manager_cls.__name__:
        return {"kind": "state", "state_bytes": spec.page_size_bytes}
    row: Row = {"kind": "full"}
    for kind, field in (("window", "sliding_window"), ("chunk", "attention_chunk_size")):
        if tokens := getattr(layer.manager_config.params, field, None):
            row = {"kind": kind, "span_tokens": tokens}
    token_bytes = math.ceil(spec.real_page_size_bytes / spec.block_size)
    # Only these follow --kv-cache-dtype. An indexer's keys have a type of their own.
    usual = kv_cache_dtype_str_to_dtype(config.cache_config.cache_dtype, config.model_config)
    follows = hasattr(module, "kv_cache_dtype") and spec.dtype == usual
    if follows and not config.cache_config.cache_dtype.endswith("ds_mla"):
        return row | {"token_elements": token_bytes // usual.itemsize}
    return row | {"token_bytes": token_bytes}
