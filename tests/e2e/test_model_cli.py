"""tileplan plan and tileplan layouts."""

import json
import shlex
import shutil
import subprocess

import models
import pytest
from harness import run


def tileplan(line, **variables):
    return run("tileplan", *shlex.split(line), TILEPLAN_DEVICE="mi300x", **variables)


@pytest.fixture(autouse=True)
def among_the_models(monkeypatch):
    monkeypatch.chdir(models.FOLDER)


@pytest.mark.parametrize(
    "line",
    [
        "plan deepseek-v3 --tp 8 --pp 2 --rank 8 --weights --memory --kernels --assumptions",
        "layouts qwen3-235b-fp8 --gpus 32 --engine sglang --all --assumptions",
    ],
)
def test_answers_are_the_same_with_and_without_a_server(server, line):
    alone = tileplan(line)
    assert (alone.returncode, alone.stderr) == (0, "")
    assert alone.stdout == tileplan(line, TILEPLAN_SERVER=server.address).stdout


@pytest.mark.parametrize("line", ["plan deepseek-v3 --tp 8", "layouts deepseek-v3 --gpus 64"])
def test_the_answer_fits_a_screen(line):
    assert len(tileplan(line).stdout.splitlines()) <= 30


def test_flags_reach_the_request():
    common = (
        "plan deepseek-v3 --json --engine sglang --tp 8 --dp 2 --dp-attention --ep-size 4 --aiter "
        "--no-aiter-moe --fuse-shared-expert --kv-cache-dtype fp8 --memory-utilization 0.5 "
        "--reserved-gib 6 --max-sequence-tokens 999 --max-sequences 7 --max-batched-tokens 512"
    )
    staged = "--pp 2 --layer-partition 21,40 --rank 8 --tokens 3,5 --gpus-per-node 16"
    plan = json.loads(tileplan(f"{common} {staged}").stdout)
    assert " ".join(plan["launch"]["environment"] + plan["launch"]["flags"]) == (
        "SGLANG_USE_AITER=1 SGLANG_PP_LAYER_PARTITION=21,40 --tp-size 8 --pp-size 2 "
        "--attn-dp-size 2 --ep-size 4 --mem-fraction-static 0.5 --context-length 999 "
        "--max-running-requests 14 --chunked-prefill-size 1024 --enforce-shared-experts-fusion "
        "--moe-runner-backend triton --kv-cache-dtype fp8_e4m3"
    )
    memory_bytes = int(plan["device"]["memory_bytes"])
    assert int(plan["memory"]["usable_bytes"]) == memory_bytes // 2 - (6 << 30)
    (experts,) = (gemm for gemm in plan["gemms"] if gemm["name"] == "experts")
    assert (experts["layer_count"], experts["problem"]["local_expert_count"]) == (40, 65)
    assert [pick["token_count"] for pick in experts["picks"]] == ["3", "5"]
    assert "NEXTN" in json.loads(tileplan(f"{common} --mtp").stdout)["launch"]["flags"]
    forced = tileplan("plan mixtral-8x7b --device h100 --tp 2 --force-triton").stdout
    assert "--moe-backend triton" in forced


@pytest.mark.parametrize(("engine", "address"), [("vllm", "head"), ("sglang", "head:20000")])
def test_a_shell_runs_each_nodes_command(engine, address):
    printed = tileplan(f"plan deepseek-v3 --engine {engine} --tp 16 --ep").stdout
    (script,) = (part for part in printed.split("\n\n") if "# Node 1" in part)
    ran = subprocess.check_output(
        ["bash", "-c", f'{engine}() {{ echo "$@"; }}; HEAD_NODE_ADDRESS=head\n{script}'], text=True
    )
    first, second = map(str.split, ran.splitlines())
    assert address in first
    assert second[second.index("--node-rank") + 1] == "1"


def test_no_command_is_printed_that_would_not_start():
    printed = tileplan("plan llama-3.1-70b --device h100").stdout
    assert "does not fit" in printed
    assert "vllm serve" not in printed


def test_the_installed_engine_gives_the_version(tmp_path):
    (tmp_path / "vllm-0.26.1+rocm7.dist-info").mkdir()
    (tmp_path / "vllm-0.26.1+rocm7.dist-info/METADATA").write_text(
        "Name: vllm\nVersion: 0.26.1+rocm7\n"
    )
    printed = tileplan("plan phi-4", PYTHONPATH=tmp_path).stdout
    assert "no rules for vLLM 0.26.1+rocm7, and takes those of 0.24.0" in printed
    for flags, release in [("--engine-version 0.36", "0.36.0"), ("--engine sglang", "1.0.1")]:
        plan = json.loads(tileplan(f"plan phi-4 --json {flags}", PYTHONPATH=tmp_path).stdout)
        assert plan["engine_release"] == release


def test_a_file_a_folder_or_a_name(hub):
    models = ["deepseek-v3", "deepseek-v3/config.json", "deepseek-ai/DeepSeek-V3"]
    (answer,) = {tileplan(f"plan {model} --tp 8 --json").stdout for model in models}
    assert json.loads(answer)["model"]["model_type"] == "deepseek_v3"


def test_the_quantisation_beside_the_config(tmp_path):
    shutil.copy("phi-4/config.json", tmp_path)
    (tmp_path / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "FP8"}}')
    plan = json.loads(tileplan(f"plan {tmp_path} --json").stdout)
    assert plan["weights"][0]["stored_dtype"] == "fp8"


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("plan phi-4 --tp 4", 1, "illegal"),
        ("plan phi-4 --rank 1", 1, "rank is 1"),
        ("plan nobody/nothing", 1, "downloads nothing"),
        ("plan .", 1, "config.json: No such file"),
        ("plan /dev/zero", 1, "larger than the limit"),
        ("plan README.md", 1, "is not JSON"),
        ("plan phi-4 --html /nonexistent/plan.html", 1, "cannot write"),
        ("layouts phi-4 --gpus 2000", 1, "gpu_count is 2000"),
        ("layouts gpt-oss-120b --engine sglang", 1, "no layout can mend this"),
        ("plan phi-4 --engine-version latest", 1, "such as 0.35.0"),
        ("plan phi-4 --tp 0", 2, "1 or more"),
        ("plan phi-4 --engine tgi", 2, "vllm, sglang"),
        ("layouts phi-4 --order speed", 2, "decode_time"),
    ],
)
def test_exit_status(line, status, words):
    result = tileplan(line)
    assert result.returncode == status
    assert words in result.stderr


def test_a_models_name_stays_text(tmp_path):
    folder = tmp_path / "<img src=x>'; rm"
    shutil.copytree("phi-4", folder)
    printed = tileplan(f"plan {shlex.quote(str(folder))} --html {tmp_path}/plan.html").stdout
    (command,) = (line for line in printed.splitlines() if line.startswith("vllm serve"))
    assert shlex.split(command)[2] == str(folder)
    page = (tmp_path / "plan.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
