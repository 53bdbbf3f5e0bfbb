"""What each layer of a built model keeps in the KV cache."""

import math
from typing import Any

from tileplan.describe.build import Built
from tileplan.describe.weights import Row, layer_of, with_layers


def caches_of(built: Built) -> list[Row]:
    layer_count = built.config.model_config.get_total_num_hidden_layers()
    # A cache's name need not be its module's path: Falcon-H1 numbers its states after its layers.
    paths = {module: path for path, module in built.model.named_modules()}
    modules = built.config.compilation_config.static_forward_context
    return with_layers(
        (_row(each, built.config), layer_of(paths.get(modules[name], name), layer_count))
        for name, each in built.caches.items()
    )


def _row(layer: Any, config: Any) -> Row:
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
    if spec.dtype == usual and not config.cache_config.cache_dtype.endswith("ds_mla"):
        return row | {"token_elements": token_bytes // usual.itemsize}
    return row | {"token_bytes": token_bytes}
