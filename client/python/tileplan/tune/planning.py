"""Asks the server which configs are worth timing."""

import contextlib
import importlib
import random
import re
from collections.abc import Mapping, Sequence

from tileplan import Client, Device, Problem, TileplanError
from tileplan.devices import worker_device
from tileplan.tune.plan import TILE_KEYS, TOP_COUNT, Config, Job, Plan, Shape, Target, TuneError


def problem_of(shape: Shape) -> Problem:
    return Problem(
        shape.m,
        shape.n,
        shape.k,
        shape.dtype,
        out_dtype=shape.out_dtype,
        scale_block_n=shape.scale_block or None,
        scale_block_k=shape.scale_block or None,
        expert_count=shape.experts or None,
        experts_per_token=shape.topk or None,
        local_expert_count=shape.local_experts or None,
        ungated=shape.ungated,
    )


def make_plan(
    shapes: Sequence[Shape],
    top_k: int | None,
    *,
    server: str | None = None,
    device: str | None = None,
    cu_count: int | None = None,
    triton_version: str | None = None,
    exported: Mapping[Shape, Config] | None = None,
    baseline: str = "vllm",
) -> Plan:
    """With no `top_k`, a job holds the kernel's whole space."""
    version = triton_version or _installed_triton()
    try:
        with Client(server, device=_device(device, cu_count), cache_bytes=0) as client:
            gpu = client.resolve_device()
            files = exported or {}
            jobs = [
                Job(shape, *_configs(client, shape, top_k, version, baseline), files.get(shape))
                for shape in shapes
            ]
    except TileplanError as error:
        hint = " (here, with --device)" if error.reason == "NO_DEVICE" else ""
        raise TuneError(f"{error}{hint}") from error
    name = gpu.base_profile or gpu.name or ""
    return Plan(Target(name, gpu.arch or "", gpu.cu_count or 0, version), jobs, baseline)


def _installed_triton() -> str | None:
    try:
        version = importlib.import_module("triton").__version__
    except ImportError:
        return None
    return ".".join(re.findall(r"\d+", version)[:3])


def _device(name: str | None, cu_count: int | None) -> str | Device | None:
    if cu_count:
        return Device(base_profile=name, cu_count=cu_count)
    if name:
        return name
    with contextlib.suppress(ImportError):
        importlib.import_module("torch")  # worker_device asks torch only if it is loaded.
    return worker_device()


def _lot(shape: Shape, config: Config) -> float:
    """The same at every token count of a weight, so that they share their compiled kernels."""
    knobs = [config[key] for key in (*TILE_KEYS, "num_warps", "num_stages")]
    return random.Random(f"{shape.weight_name} {knobs}").random()


def _configs(
    client: Client, shape: Shape, top_k: int | None, triton_version: str | None, baseline: str
) -> tuple[list[Config], Config | None]:
    """The configs to time, and the engine's default."""
    # One problem to a call, as a whole space with its explanations is a large reply.
    [ranking] = client.select_kernels(
        [problem_of(shape)],
        kernel="triton_moe" if shape.experts else "triton",
        triton_version=triton_version,
        baseline=baseline,
        top_k=top_k or client.get_server_info().limits.max_candidates,
        explain=True,
        omit_schedules=True,
    )
    if ranking.error:
        raise TuneError(f"{shape}: {ranking.error.message}")
    ranked = [choice.config.triton_options() for choice in ranking.choices]
    if top_k is None:
        # A sweep that is cut short is then a fair sample, and not the model's own favourites.
        ranked[TOP_COUNT:] = sorted(ranked[TOP_COUNT:], key=lambda each: _lot(shape, each))
    default = ranking.engine_default
    return ranked, default.triton_options() if default else None
