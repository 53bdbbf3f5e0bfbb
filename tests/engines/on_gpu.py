"""Functions for `fake_gpu.run`. A case is a tileplan.tune Shape and a config, as in a file."""

import os
import sys
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import fake_gpu


class Built(NamedTuple):
    # The most that any of the shape's GEMMs needs.
    shared_bytes: int
    # Why Triton would not launch it.
    refusal: str | None


def _workloads(shapes, storage):
    from tileplan.tune.launchers import load_launcher
    from tileplan.tune.machine import Machine
    from tileplan.tune.workloads import make_workload

    machine = Machine(None, "", fake_gpu.engine)
    launchers = {name: load_launcher(name) for name in set(map(machine.variant, shapes))}
    return (make_workload(shape, storage, launchers[machine.variant(shape)]) for shape in shapes)


def build(cases):
    """Compiles each case in the engine's launcher, on tensors that have no memory."""
    from triton.compiler import CompiledKernel
    from triton.runtime.errors import OutOfResources

    from tileplan.tune.operands import SaidToBeOnGpu, Storage

    def build_one(workload, config):
        weights = [replace(w, values=w.values.as_subclass(SaidToBeOnGpu)) for w in workload.weights]
        load = CompiledKernel.launch_metadata
        with mock.patch.object(CompiledKernel, "launch_metadata", autospec=True) as launched:
            launched.side_effect = load
            try:
                workload.prepare(config)(weights)
                refusal = None
            except OutOfResources as error:
                refusal = str(error)
        return Built(max(call.args[0].metadata.shared for call in launched.mock_calls), refusal)

    workloads = _workloads([shape for shape, _ in cases], Storage.on("meta", fake_gpu.arch))
    return [build_one(each, config) for each, (_, config) in zip(workloads, cases, strict=True)]


def compile_ahead(cases, kernels=None):
    """As one of tune's compilers does."""
    from tileplan.tune.bench import Bench

    bench = Bench(kernels or fake_gpu.engine)
    for case in cases:
        bench.compile(*case)


def compute(cases):
    """Each case's worst error, as a share of the largest output. It needs `interpret`."""
    from tileplan.tune.operands import Storage

    workloads = _workloads([shape for shape, _ in cases], Storage.on("cpu", None))
    pairs = zip(workloads, cases, strict=True)
    return [workload.error(workload.prepare(config)) for workload, (_, config) in pairs]


def time_with_mock_events(shape, config):
    """Takes tune's path for a real GPU, on the CPU. The mocks have torch's own signatures."""
    import torch

    from tileplan.tune import bench, operands, timing

    names = ("CUDAGraph", "Event", "graph", "mem_get_info", "synchronize")
    cuda = {name: mock.create_autospec(getattr(torch.cuda, name)) for name in names}
    cuda["Event"].return_value.elapsed_time.return_value = 1.0
    cuda["mem_get_info"].return_value = 1 << 30, 1 << 30
    on_cpu = operands.Storage.on("cpu", None)
    with (
        mock.patch.dict(os.environ, TRITON_INTERPRET="0"),
        mock.patch.object(operands.Storage, "on", return_value=on_cpu),
    ):
        measurer = bench.Bench("tileplan")
    with (
        mock.patch.object(bench, "Timer", return_value=timing.Timer("meta")),
        mock.patch.multiple(torch.cuda, **cuda),
    ):
        outcome = measurer.measure(shape, config)
    return measurer.machine.gpu, outcome, cuda["CUDAGraph"].return_value.replay.call_count


def moe_module():
    """The module whose forward pass looks expert configs up."""
    if fake_gpu.engine == "vllm":
        from vllm.model_executor.layers.fused_moe.experts import triton_moe

        return triton_moe
    import sglang.srt.layers.moe.moe_runner.triton_utils.fused_moe  # noqa: F401

    return sys.modules["sglang.srt.layers.moe.moe_runner.triton_utils.fused_moe"]


def dense_module():
    if fake_gpu.engine == "vllm":
        from vllm.model_executor.layers.quantization.utils import fp8_utils

        return fp8_utils
    from sglang.kernels.ops.gemm import fp8_kernel

    return fp8_kernel


def look_up(shapes, dense_folder=None):
    """The config that the engine finds for each shape. None if a dense one has no table.

    Expert files are found through the engine's variable. Dense ones are found in
    `dense_folder`/configs, in place of the installed package's.
    """
    if dense_folder:
        dense_module().__file__ = f"{dense_folder}/module.py"
    return [_moe_config(shape) if shape.experts else _dense_config(shape) for shape in shapes]


def _moe_config(shape):
    held, up_n = shape.held_experts, shape.n if shape.ungated else 2 * shape.n
    return moe_module().try_get_optimal_moe_config(
        (held, up_n, shape.k),
        (held, shape.k, shape.n),
        shape.topk,
        {"fp8": "fp8_w8a8", "int8": "int8_w8a8"}.get(shape.dtype),
        shape.m,
        block_shape=[shape.scale_block] * 2 if shape.scale_block else None,
    )


def _dense_config(shape):
    block = shape.scale_block
    table = dense_module().get_w8a8_block_fp8_configs(shape.n, shape.k, block, block)
    return table and table[min(table, key=lambda m: abs(m - shape.m))]
