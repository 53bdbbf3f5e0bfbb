"""The commands that sizing prints, put to the real engines and their real benchmarks."""

import json
import subprocess
import sys
from dataclasses import replace

import fake_gpu
import judge
import models
import pytest
import starts
from fake_engine import FakeEngine
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace

import tileplan
from tileplan import Deployment, Workload

RUN_MODULE = """
import runpy, sys
from tileplan.describe.faked import gpu, stand_ins
gpu.load_torchvision()
import transformers.modeling_utils
stand_ins.for_packages("datasets", "partial_json_parser", "uvicorn", "watchfiles")
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


@pytest.fixture
def model(tmp_path):
    """A folder with a tokenizer of made-up words."""
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(models.config("llama-3.1-70b")))
    tokenizer = Tokenizer(WordLevel({f"w{i}": i for i in range(1000)}, unk_token="w0"))
    tokenizer.pre_tokenizer = Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    named = {"tokenizer_class": "PreTrainedTokenizerFast"}
    (folder / "tokenizer_config.json").write_text(json.dumps(named))
    return folder


@pytest.mark.parametrize("engine", starts.ENGINES)
@pytest.mark.parametrize(
    "workload",
    [Workload(200, 20, 4), Workload(200, 20, 4, 0.5, equal_lengths=True)],
    ids=["varied", "equal-with-prefix"],
)
def test_the_benchmark_measures_the_workload_and_its_file_corrects_it(
    client, model, tmp_path, engine, workload
):
    deployment = Deployment(model, device="h200", engine=engine, tensor_parallel=2)
    (point,) = client.predict_serving(deployment, workload).points
    words = [str(model) if word == "MODEL" else word for word in point.benchmark_command]
    module, *words = words[2:] if words[1] == "-m" else ["vllm.entrypoints.cli.main", *words[1:]]
    with FakeEngine(tp_size=2, dp_size=1, ep_size=1, pp_size=1) as server:
        words += ["--host", "127.0.0.1", "--port", str(server.server_port)]
        subprocess.run(
            [sys.executable, "-c", RUN_MODULE, module, *words],
            cwd=tmp_path,
            env=fake_gpu.plain_environment() | {"HOME": str(tmp_path)},
            check=True,
        )
    result = json.loads((tmp_path / "runs.jsonl").read_text())
    assert result["completed"] == 40
    assert result["total_input_tokens"] / 40 == pytest.approx(200, rel=0.06)
    assert result["total_output_tokens"] / 40 == pytest.approx(20, rel=0.06)

    # The file says which layout and device it is of, so it corrects a search on others too.
    runs = tileplan.read_runs(tmp_path / "runs.jsonl")
    (same,) = client.predict_serving(deployment, workload, runs=runs).points
    assert same.time_per_output_token_ms == pytest.approx(result["mean_tpot_ms"], rel=0.02)
    assert same.time_to_first_token_ms == pytest.approx(result["mean_ttft_ms"], rel=0.02)
    sizing = client.size_deployment(
        Deployment(model, engine=engine),
        ["mi300x", "h200"],
        workload=Workload(200, 20),
        max_gpu_count=8,
        runs=runs,
    )
    (note,) = [note for note in sizing.notes if "your runs" in note or "no layout" in note]
    assert note.startswith("The times on h200 are corrected by 1")


@pytest.mark.parametrize("engine", starts.ENGINES)
@pytest.mark.parametrize("device", ["mi300x", "h200"])
@pytest.mark.parametrize("name", ["llama-3.1-70b", "deepseek-v3"])
def test_separate_servers_get_as_far_as_their_transfer_library(client, name, engine, device):
    """NIXL and Mooncake need real GPUs and a network, so the judge can take them no further."""
    deployment = Deployment(models.FOLDER / name, device=device, engine=engine)
    goal = starts.SIZING | {"requests_per_second": 300, "max_time_per_output_token_ms": 35}
    choices = client.size_deployment(deployment, separate_prefill=True, **goal).choices
    choice = next(choice for choice in choices if choice.prefill)
    if engine == "vllm":
        deployment = replace(deployment, memory_utilization=0.92)
    cases = [
        judge.Case(
            models.FOLDER / name,
            engine,
            device,
            [node.flags for node in pool.launch.nodes],
            pool.launch.environment,
            client.plan_model(deployment.with_layout(pool.layout)).memory.reserved_bytes,
        )
        for pool in (choice, choice.prefill)
    ]
    for answer in judge.ask(cases, 1):
        words = answer.get("refusal") or answer["gap"]
        assert "NIXL is not available" in words or "MooncakeTransferEngine" in words, answer
