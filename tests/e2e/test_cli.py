"""The tileplan command."""

import json
import re
import shlex

import models
import pytest
from harness import ROOT, run


def tileplan(line, **variables):
    return run("tileplan", *shlex.split(line), **variables)


@pytest.mark.parametrize(
    "line",
    [
        "devices",
        "select 32x1280x8192 4096x1280x8192 --device mi300x --top-k 3 --explain",
        "select 32x8192x100 --device mi300x --shard-count 8 --split k --uneven-policy chunk",
        "select 512x1280x8192 --device mi300x --table --max-configs 2",
        "shard 10x6 --mesh 2x4 --placements R,0 --uneven-policy pad --json",
    ],
)
def test_answers_are_the_same_with_and_without_a_server(server, line):
    alone = tileplan(line)
    assert (alone.returncode, alone.stderr) == (0, "")
    assert alone.stdout == tileplan(line, TILEPLAN_SERVER=server.address).stdout


def test_flags_reach_the_request(server):
    printed = tileplan(
        "select 100x4096x2048 --json --dtype f16 --b-dtype mxfp4 --out-dtype f32 --layout nt "
        "--batch 010 --mx-block 32 --tile 64x64x128 --occupancy 2 --grid-strategy min-resources "
        "--cu-limit 200 --instruction-dtype f16",
        TILEPLAN_DEVICE="mi355x",
    )
    problem = {"m": 100, "n": 4096, "k": 2048, "batch": 10, "b_mx_block": 32}
    problem |= {"a_dtype": "f16", "b_dtype": "f4", "out_dtype": "f32", "instruction_dtype": "f16"}
    problem |= {"a_major": "MAJOR_MN", "b_major": "MAJOR_MN"}
    config = {"tile": {"m": 64, "n": 64, "k": 128}, "occupancy": 2}
    config["grid_strategy"] = "GRID_STRATEGY_MIN_RESOURCES"
    selection = {"device": {"name": "mi355x"}, "cu_limit": 200, "candidates": [config]}
    wanted = server.call("SelectKernels", selection=selection, problems=[problem])
    choice = json.loads(printed.stdout)["rankings"][0]["choices"][0]
    assert choice["predicted_cycles"] == wanted.rankings[0].choices[0].predicted_cycles
    assert choice["schedule"]["grid_size"] == "200"


def test_explain_accounts_for_every_tile():
    text = tileplan("select 32x8192x3584 --device mi300x --explain").stdout
    assert re.search(r"main_loop +\d+ +\d+%", text)
    assert len(re.findall("slower than the pick|ties with the pick|bytes of LDS", text)) == 149


def test_a_flag_beats_the_other_device_variable(tmp_path):
    (tmp_path / "gpu.json").write_text('{"name": "mine", "base_profile": "mi300x"}')
    variables = {"TILEPLAN_DEVICE": "mi210", "TILEPLAN_DEVICE_FILE": tmp_path / "gpu.json"}
    assert tileplan("select 1x1x1", **variables).stdout.startswith("mine ")
    assert tileplan("select 1x1x1 --device mi355x", **variables).stdout.startswith("mi355x ")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("select 1x1x1", 1, "name a profile"),
        ("select 1x1x1 0x1x1 --device mi300x", 1, "problems[1].m is 0"),
        ("shard 10 --mesh 4 --placements 0", 1, "works is 12"),
        ("select 1x9x1 1x8x1 --device mi300x --shard-count 8 --split n", 1, "1x9x1: problem.n"),
        ("", 2, "Examples:"),
        ("devices --timeout-s nan", 2, "seconds"),
        ("select 1x1x1 --table --top-k 2", 2, "excludes"),
        ("select 1x1", 2, "MxNxK"),
        ("select", 2, "--from"),
        ("select 1x1x1 --from log", 2, "excludes"),
        ("select 1x1x1 --top-k 4294967297", 2, "--top-k"),
        ("select 1x1x1 --split n", 2, "--shard-count"),
        ("select 1x1x1 --kernel triton --occupancy 2", 2, "--tile"),
        ("select 1x1x1 --top-k 0", 2, "1 or more"),
        ("select 1x1x1 --table --max-configs 0", 2, "1 or more"),
        ("select 1x1x1 --device a --device-file b", 2, "excludes"),
        ("shard 8 --mesh 2 --placements S", 2, "R to replicate"),
        ("shard 8 --mesh 2 --placements 0 --uneven-policy even", 2, "strict, chunk, pad"),
        ("health --server unix:/nonexistent/s", 3, "no answer from unix:/nonexistent/s"),
        ("select 1x1x1 --server unix:/nonexistent/s", 3, "no answer"),
    ],
)
def test_exit_status(line, status, words):
    result = tileplan(line)
    assert result.returncode == status
    assert words in result.stderr


@pytest.mark.parametrize("command", ["", "devices", "select", "shard", "plan", "layouts", "export"])
def test_examples_in_help_run(command, hub, tmp_path, monkeypatch):
    (tmp_path / "Qwen3-235B-FP8").symlink_to(models.FOLDER / "qwen3-235b-fp8")
    (tmp_path / "config.json").symlink_to(models.FOLDER / "llama-3.1-70b/config.json")
    (tmp_path / "hipblaslt.log").symlink_to(ROOT / "tests/data/logs/hipblaslt.log")
    monkeypatch.chdir(tmp_path)
    text = tileplan(f"{command} --help").stdout.replace("\\\n", "")
    examples = re.findall(r"^  tileplan (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        assert tileplan(example).returncode == 0, example
