"""Takes `sglang serve` as far as its first forward pass."""

import contextlib
import functools
import importlib
import json
import re
from pathlib import Path

import numpy
from sglang.srt import server_args
from sglang.srt.models import registry

from . import cluster, sglang_stage, verdict
from .child import Child


def _import_model(folder):
    """SGLang hides a failed import, and then takes the model for one that it lacks."""
    for name in json.loads(Path(folder, "config.json").read_text()).get("architectures") or ():
        if name not in registry.ModelRegistry.models:
            for file in Path(registry.__file__).parent.glob("*.py"):
                if re.search(rf"^class {re.escape(name)}\b", file.read_text(), re.MULTILINE):
                    importlib.import_module(f"sglang.srt.models.{file.stem}")


def _parse(model, flags):
    with verdict.parser_exits_as_refusals():
        args = server_args.prepare_server_args(["--model-path", model, *flags])
    if sglang_stage.RESOLVES_LATE:
        args.resolve_once()
    args.check_server_args()
    return args


def _node_of(settings):
    if sglang_stage.RESOLVES_LATE:
        sizes = {name: settings[name] for name in ("dp_size", "pp_size", "tp_size")}
        world_size = server_args.compute_world_size(**sizes)
    else:
        replicas = 1 if settings["enable_dp_attention"] else settings["dp_size"]
        world_size = replicas * settings["pp_size"] * settings["tp_size"]
    return cluster.Node(
        node_count=settings["nnodes"],
        rank=settings["node_rank"],
        worker_count=world_size // settings["nnodes"],
        world_size=world_size,
        meets_at=settings["dist_init_addr"],
    )


def _follow(stages, figures):
    """Runs the stages in step. The figures are those of the one that loaded most."""
    reports = [{} for _ in stages]

    def next_offer(stage, report):
        while True:
            kind, content = stage.receive()
            if kind != "figures":
                return content
            report.update(content)
            figures.update(max(reports, key=lambda each: each.get("loaded_bytes", 0)))

    while (offers := list(map(next_offer, stages, reports)))[0] is not None:
        for stage in stages:
            stage.send(numpy.min(offers, axis=0).tolist())


def start(case, figures):
    """Adds to `figures` as it goes, so that they outlast a refusal."""
    _import_model(case.model)
    nodes = [_parse(case.model, flags) for flags in case.nodes]
    settings = [sglang_stage.settings_of(args) for args in nodes]
    figures.update(gpus=cluster.count_gpus([_node_of(each) for each in settings]), step="model")
    with contextlib.ExitStack() as stack:
        stages = []
        for stage in range(settings[0]["pp_size"]):
            serve = functools.partial(sglang_stage.serve, nodes[0], stage, case.reserved_bytes)
            stages.append(stack.enter_context(Child(serve)))
        _follow(stages, figures)
