"""Sorts the tensors of a built model into GEMM weights, towers and the rest."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from tileplan.describe.build import Built
from tileplan.describe.formats import format_of, tensors_of, type_name

Row = dict[str, Any]

# What families call the attention and the feed-forward block of a layer.
_BLOCKS = {"attn", "block_sparse_moe", "feed_forward", "ffn", "mixer", "mlp", "moe", "self_attn"}
_MLP_BLOCKS = {"block_sparse_moe", "feed_forward", "ffn", "mlp", "moe", "shared_mlp"}
_LAYER = re.compile(r"(?:^|\.)(\d+)(?:\.|$)")


def layer_of(path: str, layer_count: int) -> int:
    """What lies outside the layers goes with the last."""
    found = _LAYER.search(path)
    return min(int(found[1]), layer_count - 1) if found else layer_count - 1


def with_layers(rows: Iterable[tuple[Row, int]]) -> list[Row]:
    """Merges equal rows of different layers. Two in one layer stay apart."""
    layers: dict[tuple[str, int], list[int]] = defaultdict(list)
    seen: Counter[tuple[str, int]] = Counter()
    for row, layer in rows:
        text = json.dumps(row)
        layers[text, seen[text, layer]].append(layer)
        seen[text, layer] += 1
    return [json.loads(text) | {"layers": sorted(each)} for (text, _), each in layers.items()]


class Inventory:
    """Of rank 0. A tensor that several modules share counts once."""

    def __init__(self, built: Built) -> None:
        self._config = built.config
        self._layer_count = built.config.model_config.get_total_num_hidden_layers()
        self._dtype = type_name(built.config.model_config.dtype)
        self._counted: set[int] = set()
        self._rows: list[tuple[Row, int]] = []
        self._other_bytes: Counter[int] = Counter()
        self._weight_bytes = 0
        self.parameter_count = 0
        self.experts: Any = None  # One layer's, if there are any.

        model = built.model
        is_whole = not built.config.model_config.is_multimodal_model
        of_language = set((model if is_whole else model.get_language_model()).modules())
        modules = dict(model.named_modules())
        for path, module in modules.items():
            if _is_view(path, modules):
                self._uncounted(module.parameters())
            elif module in of_language or path.endswith("lm_head"):
                self._add(path, module)
        towers = self._uncounted(model.parameters())
        self.tower_bytes = sum(tensor.nbytes for tensor in towers)
        self.tower_parameter_count = sum(tensor.numel() for tensor in towers)
        self.buffer_bytes = sum(tensor.nbytes for tensor in self._uncounted(model.buffers()))

    def weights(self) -> list[Row]:
        return with_layers(self._rows)

    def other_parameters(self) -> list[Row]:
        return with_layers(({"bytes": size}, i) for i, size in self._other_bytes.items() if size)

    def total_bytes(self) -> int:
        """Of every parameter, with a tied lm_head counted once."""
        return self._weight_bytes + sum(self._other_bytes.values()) + self.tower_bytes

    def _uncounted(self, tensors: Iterable[Any]) -> list[Any]:
        from tileplan.describe.faked.tensors import is_on_gpu

        new = [each for each in tensors if id(each) not in self._counted and is_on_gpu(each)]
        self._counted.update(map(id, new))
        return new

    def _add(self, path: str, module: Any) -> None:
        layer = layer_of(path, self._layer_count)
        for prefix, row in self._gemms_in(path, module):
            copies = module.local_num_experts if prefix else 1
            row |= format_of(module, prefix, row["n"], row["k"], copies, self._dtype)
            tensors = self._uncounted(
                tensor for name, tensor in tensors_of(module, prefix).items() if name != "bias"
            )
            row["bytes"] = sum(tensor.nbytes for tensor in tensors) // copies
            if row.get("execution") == "widened":
                row["bytes"] += row["n"] * row["k"]
            self._weight_bytes += row["bytes"] * copies
            if tensors:
                self.parameter_count += row["n"] * row["k"] * copies
            elif row["role"] == "head":  # It is tied, and a later stage has a copy.
                row["bytes"] = module.weight.nbytes
            self._rows.append((row, 0 if row["role"] == "embedding" else layer))
        others = self._uncounted(module.parameters(recurse=False))
        self._other_bytes[layer] += sum(tensor.nbytes for tensor in others)
        self.parameter_count += sum(tensor.numel() for tensor in others)

    def _gemms_in(self, path: str, module: Any) -> list[tuple[str, Row]]:
        """Each with what starts the names of its tensors."""
        import torch
        from vllm.model_executor.layers import linear, vocab_parallel_embedding
        from vllm.model_executor.layers.fused_moe.routed_experts import RoutedExperts

        def row(name: str, role: str, n: int, k: int, split: str) -> Row:
            return {"name": name, "role": role, "n": n, "k": k, "split": split}

        if isinstance(module, RoutedExperts):
            self.experts = module
            hidden, width = module.hidden_size, module.intermediate_size_per_partition
            stacked = module.moe_config.w13_num_shards * width
            return [
                ("w13_", row("w13", "expert_up", stacked, hidden, "column")),
                ("w2_", row("w2", "expert_down", hidden, width, "row")),
            ]
        if isinstance(module, vocab_parallel_embedding.VocabParallelEmbedding):
            is_head = isinstance(module, vocab_parallel_embedding.ParallelLMHead)
            # Others are of positions and the like.
            if not is_head and any(each["role"] == "embedding" for each, _ in self._rows):
                return []
            names = ("lm_head", "head") if is_head else ("embed_tokens", "embedding")
            return [
                (
                    "",
                    row(
                        *names, module.num_embeddings_per_partition, module.embedding_dim, "column"
                    ),
                )
            ]
        if not isinstance(module, linear.LinearBase | torch.nn.Linear):
            return []
        weight = getattr(module, "weight", None)
        if weight is not None and weight.ndim != 2:  # A convolution borrows the class.
            return []
        if weight is not None and type_name(weight.dtype) in ("bf16", "fp16", "fp32"):
            n, k = weight.shape
        else:
            n = sum(module.output_partition_sizes)
            k = getattr(module, "input_size_per_partition", module.input_size)
        is_cut = getattr(module, "tp_size", 0) == self._config.parallel_config.tensor_parallel_size
        split = "whole"
        if is_cut and isinstance(module, linear.ColumnParallelLinear | linear.RowParallelLinear):
            split = "row" if isinstance(module, linear.RowParallelLinear) else "column"
        name = _common_name(path)
        return [("", row(name, _role(path, name), n, k, split))]


def _is_view(path: str, modules: dict[str, Any]) -> bool:
    """The indexer loads these two into one weight, and runs that."""
    parent, _, name = path.rpartition(".")
    return name in ("wk", "weights_proj") and f"{parent}.wk_weights_proj" in modules


def _role(path: str, name: str) -> str:
    if name in ("router", "shared_expert_gate"):
        return "router"
    if name.startswith("shared_expert."):
        return "shared_expert"
    return "mlp" if _MLP_BLOCKS & set(path.split(".")) else "attention"


def _common_name(path: str) -> str:
    """The module's name within its layer, as tileplan spells it for every family."""
    parts = _LAYER.split(path, maxsplit=1)[-1].split(".")
    name = ".".join(parts[1:] if parts[0] in _BLOCKS and len(parts) > 1 else parts)
    within_experts = name.removeprefix("experts._shared_experts._layer.")
    if within_experts == "gate" != name:
        return "shared_expert_gate"
    if name in ("gate", "router.proj", "router.layer"):
        return "router"
    if within_experts.startswith("shared_experts."):
        return within_experts.replace("shared_experts", "shared_expert", 1)
    return within_experts
