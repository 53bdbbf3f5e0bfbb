"""Takes `vllm serve` as far as its first forward pass."""

import contextlib
import copy
import functools
import json
from pathlib import Path

from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.model_executor.models.registry import ModelRegistry
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.engine.core import EngineCore
from vllm.v1.executor import Executor

from tileplan.describe.faked import stand_ins

from . import cluster, verdict, vllm_worker
from .child import Child

try:
    from vllm.entrypoints.common import cli_args
except ModuleNotFoundError:  # As in 0.24.0.
    from vllm.entrypoints.openai import cli_args

_PARSER = cli_args.make_arg_parser(FlexibleArgumentParser(prog="vllm serve"))


def _import_model(folder):
    """vLLM would report a failed import as a fault of the model."""
    for name in json.loads(Path(folder, "config.json").read_text()).get("architectures") or ():
        if name in ModelRegistry.models:
            ModelRegistry.models[name].load_model_cls()


def _configure(model, flags, is_head):
    with verdict.parser_exits_as_refusals():
        args = _PARSER.parse_args([model, *flags])
    args.model = args.model_tag
    cli_args.validate_parsed_serve_args(args)
    serves_requests = args.data_parallel_hybrid_lb or args.data_parallel_external_lb
    if not (is_head or args.headless or serves_requests):
        raise verdict.refusal("every node but the first needs --headless")
    # A server's defaults for the batch are not the library's.
    context = UsageContext.OPENAI_API_SERVER
    return AsyncEngineArgs.from_cli_args(args).create_engine_config(context, args.headless)


def _node_of(config):
    layout = config.parallel_config
    return cluster.Node(
        node_count=layout.nnodes,
        rank=layout.node_rank,
        worker_count=layout.local_world_size * layout.data_parallel_size_local,
        world_size=layout.world_size_across_dp,
        meets_at=f"{layout.master_addr}:{layout.master_port}",
    )


def _detach_replica(layout):
    if hasattr(layout, "reconfigure_for_independent_dp_rank"):
        layout.reconfigure_for_independent_dp_rank()
    else:  # What 0.24.0 does in its place.
        layout.data_parallel_size = layout.data_parallel_size_local = 1


class _StageExecutor(Executor):
    """Runs the first rank of each pipeline stage, which no other rank of it outweighs."""

    def __init__(self, config, stages, figures):
        self._stages, self._figures = stages, figures
        super().__init__(config)

    def _init_executor(self):
        fullest = max(self.collective_rpc("load"), key=lambda rank: rank["loaded_bytes"])
        self._figures.update(fullest, step="cache")

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, **_):
        replies = []
        for stage in self._stages:
            stage.send((method, args, kwargs or {}))
            replies.append(stage.receive())
        stage_size = self.parallel_config.world_size // len(self._stages)
        return [copy.deepcopy(reply) for reply in replies for _ in range(stage_size)]

    def initialize_from_config(self, kv_cache_configs):
        self._figures["step"] = "attention"
        super().initialize_from_config(kv_cache_configs)

    check_health = shutdown = stand_ins.nothing


def start(case, figures):
    """Adds to `figures` as it goes, so that they outlast a refusal."""
    _import_model(case.model)
    configs = [_configure(case.model, flags, i == 0) for i, flags in enumerate(case.nodes)]
    figures.update(gpus=cluster.count_gpus([_node_of(each) for each in configs]), step="model")
    config, layout = configs[0], configs[0].parallel_config
    if not config.model_config.is_moe:  # The engine runs such replicas apart.
        _detach_replica(layout)

    with contextlib.ExitStack() as stack:
        stages = []
        for rank in range(0, layout.world_size, layout.world_size // layout.pipeline_parallel_size):
            serve = functools.partial(vllm_worker.serve, config, rank, case.reserved_bytes)
            stages.append(stack.enter_context(Child(serve)))
        core = EngineCore.__new__(EngineCore)  # Its constructor goes on to need a tokenizer.
        core.vllm_config, core.model_executor = config, _StageExecutor(config, stages, figures)
        core._initialize_kv_caches(config)

    cache = config.cache_config
    figures.update(
        kv_tokens=cache.kv_cache_size_tokens,
        max_concurrency=round(cache.kv_cache_max_concurrency, 2),
        max_sequence_tokens=config.model_config.max_model_len,
        max_sequences=config.scheduler_config.max_num_seqs,
        kv_blocks=cache.num_gpu_blocks,
        block_tokens=cache.block_size,
    )
