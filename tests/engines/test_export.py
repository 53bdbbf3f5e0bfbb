"""Real vLLM and SGLang load the exported files, and real Triton runs what is in them."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import exported
import fake_gpu
import models
import on_gpu
import pytest
from harness import run

from tileplan import Deployment
from tileplan.tune.plan import Shape

pytestmark = pytest.mark.parametrize("engine", ["vllm", "sglang"])
each_arch = pytest.mark.parametrize("arch", ["gfx942", "gfx950"])

TOKENS = (1, 2, 7, 16, 33, 64, 100, 256, 700, 1024, 3000, 8192, 16384, 100_000)
WITH_ENGINES = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
# On eight ranks: a model, its flags, its experts and the dense block-FP8 weights as (N, K).
DEEPSEEK_DENSE = [(2112, 7168), (3072, 1536), (4096, 512), (7168, 2048), (4608, 7168)]
DEEPSEEK_DENSE += [(7168, 2304), (512, 7168), (7168, 256)]
CASES = [
    ("deepseek-v3", [], Shape(1, 256, 7168, "fp8", 128, 256, 8), DEEPSEEK_DENSE),
    ("qwen3-235b-fp8", [], Shape(1, 192, 4096, "fp8", 64, 128, 8), [(1280, 4096), (4096, 1024)]),
    ("qwen3-235b-fp8", ["--ep"], Shape(1, 1536, 4096, "fp8", 128, 128, 8, 16), []),
    ("mixtral-8x7b", [], Shape(1, 1792, 4096, "bf16", 0, 8, 2), []),
]


def export(folder, engine, arch, model, *flags):
    """Returns the variable that the command prints."""
    device = fake_gpu.BOARDS[arch].profile
    options = ["--engine", engine, "--device", device, "--tp", 8, "--output", folder, *flags]
    result = run("tileplan", "export", models.FOLDER / model, *options, PATH=WITH_ENGINES)
    assert result.returncode == 0, result.stderr
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("  export "))
    return dict([line.split()[1].split("=")])


def table_in(folder, start):
    """Every spelling of the device has the same content."""
    (text,) = {path.read_text() for path in folder.rglob(f"{start},*")}
    return {int(m): config for m, config in json.loads(text).items()}


def nearest(table, m):
    return table[min(table, key=lambda key: abs(key - m))]


def distinct(configs):
    return list({tuple(config.items()): config for config in configs}.values())


def expert_call(engine, shape, m):
    block = [shape.scale_block, 128 if engine == "sglang" else shape.scale_block]
    return {
        "w1_shape": (shape.held_experts, 2 * shape.n, shape.k),
        "w2_shape": (shape.held_experts, shape.k, shape.n),
        "top_k": shape.topk,
        "dtype": "fp8_w8a8" if shape.dtype == "fp8" else None,
        "M": m,
        "block_shape": block if shape.scale_block else None,
    }


def small(shape):
    """For the interpreter: K has several scale blocks, and the tiles have ragged edges."""
    dtype = shape.dtype.replace("bf16", "fp16")
    if not shape.experts:
        return Shape(70, 320, 512, dtype, shape.scale_block)
    n = 3 * shape.scale_block or 296
    return Shape(21, n, 384, dtype, shape.scale_block, 4, 2, 2 if shape.local_experts else 0)


@each_arch
def test_the_files_load_launch_and_compute(engine, arch, tmp_path):
    tables = {}
    for model, flags, experts, dense in CASES:
        variable = export(tmp_path, engine, arch, model, "--ignore-shipped", *flags)
        tables[experts] = table_in(tmp_path, f"E={experts.held_experts},N={experts.n}")
        tables |= {Shape(1, n, k, "fp8", 128): table_in(tmp_path, f"N={n},K={k}") for n, k in dense}
    (tmp_path / "package").mkdir()
    (tmp_path / "package/configs").symlink_to(tmp_path / "dense")

    experts = [(shape, m) for shape in tables if shape.experts for m in TOKENS]
    dense = [(shape, m) for shape in tables if not shape.experts for m in TOKENS]
    calls = [expert_call(engine, *each) for each in experts]
    shapes = [replace(shape, m=m) for shape, m in dense]
    found, log = fake_gpu.run(
        engine, arch, exported.look_up, calls, shapes, tmp_path / "package", **variable
    )
    assert found == [nearest(tables[shape], m) for shape, m in experts + dense]
    assert "Using default" not in log
    assert "Clamped" not in log

    cases = {
        (small(shape), *config.items()): (replace(shape, m=256), config)
        for shape, table in tables.items()
        for config in table.values()
    }
    built = fake_gpu.run(engine, arch, on_gpu.build, list(cases.values())).value
    assert [each.refusal for each in built] == [None] * len(cases)
    shrunk = [(small(shape), config) for shape, config in cases.values()]
    errors = fake_gpu.run(engine, arch, on_gpu.compute, shrunk, interpret=True).value
    lds_bytes = max(each.shared_bytes for each in built)
    print(f"{len(cases)} configs; at most {lds_bytes} bytes, and an error of {max(errors):.4f}")
    assert all(error < 0.01 for error in errors)


def test_a_step_past_the_scale_block_is_seen_to_be_wrong(engine):
    config = {"BLOCK_SIZE_M": 32, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 256, "GROUP_SIZE_M": 1}
    cases = [(small(Shape(1, 1, 1, "fp8", 128)), config | {"num_warps": 4, "num_stages": 2})]
    assert fake_gpu.run(engine, "gfx942", on_gpu.compute, cases, interpret=True).value[0] > 0.05


@each_arch
def test_int4_experts(engine, arch, tmp_path):
    variable = export(tmp_path, engine, arch, "kimi-k2.5", "--ignore-shipped")
    table = table_in(tmp_path, "E=384")
    shapes = {"w1_shape": (384, 512, 3584), "w2_shape": (384, 7168, 128), "block_shape": [0, 32]}
    calls = [shapes | {"top_k": 8, "dtype": "int4_w4a16", "M": m} for m in TOKENS]
    found = fake_gpu.run(engine, arch, exported.look_up, calls, [], None, **variable).value
    assert found == [nearest(table, m) for m in TOKENS]

    # Eight bits with zero points take the most LDS, and get the same limit.
    cases = [(each, *kind) for each in distinct(table.values()) for kind in [(4, False), (8, True)]]
    lds_bytes = fake_gpu.run(engine, arch, exported.integer_experts, 512, 7168, cases).value
    assert 0 < max(lds_bytes) <= fake_gpu.BOARDS[arch].shared_bytes
    errors = fake_gpu.run(engine, arch, exported.integer_experts, 320, 608, cases, interpret=True)
    assert all(error < 0.01 for error in errors.value)


def test_a_measured_file_is_kept(engine, tmp_path):
    model, _, experts, _ = CASES[0]
    calls = [expert_call(engine, experts, m) for m in TOKENS]
    measured = fake_gpu.run(engine, "gfx942", exported.look_up, calls, [], None)
    assert "Using default" not in measured.log
    export(tmp_path, engine, "gfx942", model, "--ignore-shipped")
    predicted = table_in(tmp_path, "E=256")
    assert measured.value != [nearest(predicted, m) for m in TOKENS]
    variable = export(tmp_path, engine, "gfx942", model)
    kept = fake_gpu.run(engine, "gfx942", exported.look_up, calls, [], None, **variable)
    assert kept.value == measured.value


def test_the_command_finds_the_dense_folder(engine, client):
    deployment = Deployment(models.FOLDER / "qwen3-235b-fp8", engine=engine, tensor_parallel=8)
    command = client.export_configs(deployment).dense_folder_command
    printed = subprocess.check_output(command, shell=True, text=True, env={"PATH": WITH_ENGINES})
    source = fake_gpu.run(engine, "gfx942", exported.dense_source).value
    assert Path(printed.strip()) == Path(source).with_name("configs")


def test_the_engine_takes_the_launch_flags(engine, client):
    layout = {"tensor_parallel": 8, "pipeline_parallel": 2, "data_parallel": 2}
    base = Deployment(models.FOLDER / "deepseek-v3", engine=engine, expert_parallel=True, **layout)
    deployments = [
        replace(base, kv_cache_dtype="fp8", max_sequence_tokens=4096, aiter=True, aiter_moe=False),
        replace(base, pipeline_parallel=1, mtp=True, aiter=True, fuse_shared_expert=True),
        replace(base, data_parallel_attention=engine == "sglang"),
        Deployment(models.FOLDER / "phi-4", engine=engine, quantization="fp8"),
    ]
    flags = [client.plan_model(each).launch.flags for each in deployments]
    unknown = fake_gpu.run(engine, "gfx942", exported.parse_flags, [*flags, ["--no-such"]]).value
    assert unknown == [[]] * len(flags) + [["--no-such"]]
