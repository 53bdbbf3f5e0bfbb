"""tileplan plan and tileplan layouts."""

import json
import shlex
import shutil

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
    plan = json.loads(
        tileplan(
            "plan deepseek-v3 --json --engine sglang --tp 8 --pp 2 --dp 2 --dp-attention "
            "--ep-size 4 --layer-partition 21,40 --aiter --no-aiter-moe --fuse-shared-expert --mtp "
            "--kv-cache-dtype fp8 --memory-utilization 0.5 --reserved-gib 6 "
            "--max-sequence-tokens 999 --rank 8 --tokens 3,5"
        ).stdout
    )
    assert " ".join(plan["launch"]["environment"] + plan["launch"]["flags"]) == (
        "SGLANG_USE_AITER=1 SGLANG_PP_LAYER_PARTITION=21,40 --tp-size 8 --pp-size 2 "
        "--attn-dp-size 2 --ep-size 4 --mem-fraction-static 0.5 --context-length 999 "
        "--speculative-algorithm NEXTN --enforce-shared-experts-fusion "
        "--moe-runner-backend triton --kv-cache-dtype fp8_e4m3"
    )
    assert int(plan["memory"]["usable_bytes"]) == 90 << 30
    (experts,) = (gemm for gemm in plan["gemms"] if gemm["name"] == "experts")
    assert (experts["layer_count"], experts["problem"]["local_expert_count"]) == (41, 65)
    assert [pick["token_count"] for pick in experts["picks"]] == ["3", "5"]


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
