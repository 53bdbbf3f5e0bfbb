"""tileplan.tune from end to end, in Triton's interpreter."""

import csv
import functools
import importlib.metadata
import importlib.util
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import fake_gpu
import models
import on_gpu
import pytest
from harness import ROOT

import tileplan
from tileplan.tune.plan import Job, Plan, Shape
from tileplan.tune.planning import make_plan

# No size is a multiple of a large tile, and k spans several scale blocks.
SHAPES = [
    Shape(37, 100, 200),
    Shape(37, 100, 200, "fp8"),
    Shape(37, 100, 200, "int8"),
    Shape(37, 200, 384, "fp8", 128),
    Shape(1, 48, 80, "fp16", experts=16, topk=2),
    Shape(40, 48, 80, experts=4, topk=2),
    Shape(20, 48, 80, "fp8", experts=4, topk=2, ungated=True),
    Shape(20, 48, 80, "int8", experts=4, topk=2),
    Shape(20, 128, 192, "fp8", 64, experts=8, topk=2, local_experts=2),
]
TILE = {"BLOCK_SIZE_M": 16, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 128}
CONFIG = TILE | {"GROUP_SIZE_M": 2, "num_warps": 4, "num_stages": 2}


def tune(folder, *command, engine="tileplan", **variables):
    environment = fake_gpu.environment(engine, "gfx942", interpret=True, **variables)
    ran = subprocess.run(
        [sys.executable, *command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    with open(folder / "timings.csv", newline="") as file:
        return list(csv.DictReader(file)), ran.stdout


@pytest.mark.parametrize("engine", ["tileplan", "vllm", "sglang"])
def test_every_kind_of_gemm_agrees_with_torch(engine, server, tmp_path):
    plan = make_plan(SHAPES, 2, server=server.address, device="mi300x")
    # One step of 256 spans two scales. The engines' kernels run it, and get wrong numbers.
    wrong = Job(SHAPES[3], [CONFIG, CONFIG | {"BLOCK_SIZE_K": 256}], None)
    (tmp_path / "list.json").write_text(Plan(plan.target, [*plan.jobs, wrong]).to_json())
    # With both engines installed, vLLM is the one that is found.
    choice = [] if engine == "vllm" else ["--engine", engine]
    script = Path(__file__).with_name("tune_on_fakes.py")
    (*rows, failed), _ = tune(
        tmp_path, script, "--from-list", "list.json", *choice, engine=engine, SGLANG_MOE_PADDING=1
    )
    assert [row["flag"] for row in rows] == ["interpreted"] * (plan.config_count + 1)
    assert all(float(row["time_us"]) > 0 for row in rows)
    assert {(row["family"], row["variant"]) for row in rows} == {
        ("triton", "tileplan"),
        ("triton_blockscale", engine),
        ("triton_moe", engine),
        ("triton_moe_blockscale", engine),
    }
    assert failed["time_us"] == ""
    assert ("two scale blocks" if engine == "tileplan" else "wrong result") in failed["flag"]


def test_it_plans_times_and_resumes_from_flags(server, tmp_path):
    command = ["-m", "tileplan.tune", "--dense", "64x64", "--tokens", "1,20", "--device", "h100"]
    command += ["--engine", "tileplan", "--server", server.address]
    first, _ = tune(tmp_path, *command)
    rows, out = tune(tmp_path, *command, "--top-k", "5")
    assert (len(first), rows[:8]) == (8, first)
    assert "2 configs timed, 0 failed, 8 already in the file" in out
    assert {(row["device"], row["arch"], row["cu_count"]) for row in rows} == {
        ("h100", "sm90", "132")
    }


def test_a_bundle_runs_with_nothing_but_torch_and_triton(server, tmp_path):
    flags = "--moe 64x64 --experts 4 --experts-per-token 2 --tokens 5 --top-k 1 --device mi300x"
    command = [sys.executable, "-m", "tileplan.tune", *flags.split(), "--bundle", "tune.pyz"]
    subprocess.run([*command, "--server", server.address], cwd=tmp_path, check=True)
    bare = tmp_path / "bare"
    bare.mkdir()
    # The interpreter itself needs NumPy.
    for name in ("torch", "triton", "numpy", "typing_extensions", "sympy", "mpmath"):
        package = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (bare / top).symlink_to(package.locate_file(top))
    rows, _ = tune(tmp_path, "-S", "tune.pyz", PYTHONPATH=bare)
    assert {(row["variant"], row["flag"]) for row in rows} == {("tileplan", "interpreted")}


def test_a_kernel_that_writes_nothing_is_caught():
    [error] = fake_gpu.run("tileplan", "gfx942", on_gpu.compute, [(SHAPES[5], CONFIG)]).value
    assert math.isnan(error)


def test_the_gpu_path_calls_torch_as_torch_declares():
    case = SHAPES[5], CONFIG
    gpu, outcome, replays = fake_gpu.run(
        "tileplan", "sm90", on_gpu.time_with_mock_events, *case, interpret=True
    ).value
    assert (gpu.arch, gpu.cu_count) == ("sm90", 132)
    # Each replay is said to take 1000 us, so two launches fill one. A first timing is discarded.
    assert (outcome.time_us, outcome.samples, replays) == (500, 5, 2 * 8)


def kernels_in(cache):
    return {path.parent.name for path in cache.glob("*/*.ttir")}


@pytest.mark.parametrize(("engine", "arch"), [("vllm", "sm90"), ("sglang", "gfx942")])
def test_what_was_compiled_ahead_is_what_is_launched(engine, arch, tmp_path):
    cases = [(SHAPES[index], CONFIG | {"BLOCK_SIZE_K": 64}) for index in (3, 4, 8)]
    fake_gpu.run(engine, arch, on_gpu.compile_ahead, cases, TRITON_CACHE_DIR=tmp_path)
    ahead = kernels_in(tmp_path)
    fake_gpu.run(engine, arch, on_gpu.build, cases, TRITON_CACHE_DIR=tmp_path)
    assert len(ahead) == 5
    assert kernels_in(tmp_path) == ahead


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_an_engines_kernel_files_compile_alone_as_they_do_in_it(tmp_path, engine):
    script = Path(__file__).parents[1] / "gpu/engine_kernels.py"
    installed = Path(importlib.util.find_spec(engine).origin).parent
    subprocess.run([sys.executable, script, installed, tmp_path], check=True)
    cases = [(SHAPES[index], CONFIG | {"BLOCK_SIZE_K": 64}) for index in (3, 4, 6, 8)]
    whole, alone = tmp_path / "whole", tmp_path / "alone"
    fake_gpu.run(engine, "sm90", on_gpu.compile_ahead, cases, TRITON_CACHE_DIR=whole)
    arguments = on_gpu.compile_ahead, cases, engine
    fake_gpu.run("tileplan", "sm90", *arguments, TRITON_CACHE_DIR=alone, PYTHONPATH=tmp_path)
    assert kernels_in(alone) == kernels_in(whole) != set()


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "sm90"])
def test_our_kernel_compiles(arch):
    cases = [(SHAPES[index], CONFIG | {"BLOCK_SIZE_K": 64}) for index in (2, 4, 8)]
    built = fake_gpu.run("tileplan", arch, on_gpu.build, cases).value
    assert [each.refusal for each in built] == [None] * 3


@pytest.mark.parametrize("kernels", ["tileplan", "vllm", "sglang"])
@pytest.mark.parametrize("triton", ["3.6.0", "3.9.0"])
def test_the_prepared_steps_run_in_the_interpreter(server, tmp_path, triton, kernels):
    older = ROOT / f"build/engines/releases/triton-{triton}"
    prepare = [sys.executable, ROOT / "tests/gpu/prepare.py", "h100", tmp_path / "day"]
    prepare += ["--triton-version", triton, "--rehearsal"]
    if kernels != "tileplan":
        installed = Path(importlib.util.find_spec(kernels).origin).parent
        prepare += ["--engine", kernels, "--kernels", installed]
    subprocess.run(prepare, env=os.environ | {"TILEPLAN_SERVER": server.address}, check=True)
    variables = {"TRITON_INTERPRET": "1", "PYTHON": sys.executable, "PYTHONPATH": str(older)}
    run = functools.partial(subprocess.check_output, env=os.environ | variables, text=True)
    assert run([sys.executable, "-c", "import triton; print(triton.__version__)"]).strip() == triton
    for step, name, flags in [
        ("2", "experts", []),
        ("3", "dense", []),
        ("4", "sample", ["--time-limit-s=25"]),
    ]:
        printed = run([tmp_path / "day/run.sh", step, "--engine", kernels, *flags])
        assert f"over {'SGLang' if kernels == 'sglang' else 'vLLM'}'s default" in printed
        assert ("The time limit left" in printed) == bool(flags)
        with open(tmp_path / f"day/results/{name}.csv", newline="") as file:
            assert {(row["variant"], row["flag"]) for row in csv.DictReader(file)} == {
                (kernels, "interpreted")
            }


def test_the_check_fails_an_export_whose_config_does(server, tmp_path):
    config = models.config("mixtral-8x7b") | {
        "hidden_size": 128,
        "intermediate_size": 64,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
    }
    with tileplan.Client(server.address) as client:
        export = client.export_configs(
            tileplan.Deployment(config, device="mi300x"), device_names="GPU"
        )
    name, _ = export.write(tmp_path / "out").paths
    (tmp_path / "out" / name).write_text(json.dumps({"1": CONFIG | {"BLOCK_SIZE_N": 48}}))
    command = [
        sys.executable,
        "-m",
        "tileplan.check",
        "out",
        "--tokens=3",
        "--top-k=1",
        "--engine=tileplan",
    ]
    command += ["--device=mi300x", "--server", server.address]
    environment = fake_gpu.environment("tileplan", "gfx942", interpret=True)
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (ran.returncode, "FAILS at m=3" in ran.stdout) == (1, True)
    assert "the export does harm" in ran.stderr
