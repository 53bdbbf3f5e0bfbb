"""The plugins' shared parts, with no engine. tests/engines has the real ones."""

import logging
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from harness import environment

from tileplan import Problem
from tileplan.plugins import _hooks, _tables

LOG = logging.getLogger("engine")


def lookup(size, extra=7):
    return "own"


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    monkeypatch.setitem(sys.modules, "engine", SimpleNamespace(lookup=lookup))
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(__version__="3.9.0+git12"))
    monkeypatch.setattr(torch, "compiler", SimpleNamespace(is_compiling=bool), raising=False)


def run_both(then="", **variables):
    program = (
        "import sys; from importlib.metadata import entry_points\n"
        "for group in ('vllm.general_plugins', 'sglang.srt.plugins'):\n"
        "    for _ in range(2): entry_points(group=group)['tileplan'].load()()\n"
    )
    command = [sys.executable, "-c", program + then]
    env = environment(**variables)
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True)


def test_without_the_variable_nothing_heavy_is_imported():
    ran = run_both("print({'grpc', 'google.protobuf', 'torch'} & sys.modules.keys())")
    assert (ran.stdout, ran.stderr) == ("set()\n", "")


def test_an_engine_that_has_moved_is_logged_once_for_each_lookup(tmp_path):
    log = run_both(TILEPLAN_SERVER=f"unix:{tmp_path}/s").stderr
    assert (log.count("leaves expert configs"), log.count("leaves dense configs")) == (2, 2)


def test_a_lost_argument_is_refused_before_wrapping():
    with pytest.raises(TypeError, match=r"engine\.lookup no longer takes M"):
        _hooks.make_hook("engine.lookup", ("size", "M"), max, LOG)


def test_a_hook_sees_arguments_by_name_except_while_compiling():
    def hook():
        return _hooks.make_hook("engine.lookup", ("size",), lambda own, call: (own, call), LOG)

    assert hook()(lookup, 3) == ("own", {"size": 3, "extra": 7})
    assert hook()(lookup, extra=1, size=2) == ("own", {"size": 2, "extra": 1})
    torch.compiler.is_compiling = lambda: True
    assert hook()(lookup, 3) == "own"


def test_a_fault_of_ours_is_logged_once_and_leaves_the_engines_answer(caplog):
    hook = _hooks.make_hook("engine.lookup", ("size",), lambda own, call: call["gone"], LOG)
    assert [hook(lookup, size) for size in range(3)] == ["own"] * 3
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("w1", "w2", "dtype", "block"),
    [
        ((8, 512, 2048), (8, 4096, 128), None, None),
        ((8, 16, 4096), (8, 16, 4096), None, None),
        ((2, 8, 512, 4096), (2, 8, 4096, 256), None, None),
        ((8, 512, 4096), (8, 4096, 256), "int8_w8a16", [0, 128]),
        ((8, 512, 4096), (8, 4096, 256), "float32", None),
        ((8, 512, 4096), (8, 4096, 256), "fp8_w8a8", [1, 32]),
    ],
    ids=["packed", "LoRA", "stacked LoRA", "grouped integers", "float32", "MXFP8"],
)
def test_other_kernels_are_left_alone(w1, w2, dtype, block):
    assert _tables.expert_problem(w1, w2, 2, dtype, block) is None


@pytest.mark.parametrize(("up_n", "ungated"), [(512, False), (256, True)])
def test_weights_become_a_problem(up_n, ungated):
    problem = _tables.expert_problem((8, up_n, 4096 + 128), (8, 4096, 256), 2, "fp8_w8a8", None)
    assert (problem.n, problem.k, problem.a_dtype, problem.ungated) == (256, 4096, "fp8", ungated)


@pytest.mark.parametrize("device", ["mi300x", "h100"])
def test_the_nearest_key_gives_the_tables_own_pick_at_every_m(client, monkeypatch, device):
    monkeypatch.setenv("TILEPLAN_DEVICE", device)
    by_key = _tables.Tables(LOG).dense_table(2304, 7168, 128, 128)
    problem = Problem(16384, 2304, 7168, "fp8", None, "bf16", scale_block_n=128, scale_block_k=128)
    table = client.plan_kernel_table(problem, kernel="triton", max_configs=8)
    assert len(table.configs) > 1
    for m in range(1, 17000):
        nearest = min(by_key, key=lambda key: abs(key - m))
        assert by_key[nearest] == table.lookup(m).config.triton_options()


def test_a_refused_shape_is_asked_for_once_and_spares_the_others(client):
    tables = _tables.Tables(LOG)
    good = _tables.expert_problem((8, 512, 4096), (8, 4096, 256), 2, None, None)
    bad = _tables.expert_problem((8, 512, 4096), (8, 4096, 256), 9, None, None)
    with pytest.raises(ValueError, match="experts_per_token"):
        tables.expert_config(bad, 1)
    assert tables.expert_config(bad, 1) is None
    assert tables.expert_config(good, 1)["BLOCK_SIZE_M"] == 16
