"""What each layer of a built model keeps in the KV cache."""

import math
from typing import Any

from tileplan.describe.build import Built
from tileplan.describe.weights import Row, layer_of, with_layers


def caches_of(built: Built) -> list[Row]:
    layer_count = built.config.model_config.get_total_num_hidden_layers()
    return with_layers(
        (_row(each, built.config), layer_of(name, layer_count))
        for name, each in built.caches.items()
    )


def _row(layer: Any, config: Any) -> Row:
    from vllm.utils.torch_utils import kv_cache_dtype_str_to_dtype

    spec, manager = layer.spec, layer.manager_config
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
        if (tokens := getattr(manager, field, None)) and "Full" not in layer.manager_cls.__name__:
            row = {"kind": kind, "span_tokens": tokens}
    token_bytes = math.ceil(spec.real_page_size_bytes / spec.block_size)
    # Only these follow --kv-cache-dtype. An indexer's keys have a type of their own.
    usual = kv_cache_dtype_str_to_dtype(config.cache_config.cache_dtype, config.model_config)
    if spec.dtype == usual and not config.cache_config.cache_dtype.endswith("ds_mla"):
        return row | {"token_elements": token_bytes // usual.itemsize}
    return row | {"token_bytes": token_bytes}
