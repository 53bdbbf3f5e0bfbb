"""`python -m tileplan.describe` on the real vLLM, and its plans against the engine's own start."""

import json
import subprocess
import sys

import checkpoints
import corpus
import descriptions
import fake_gpu
import judge
import models
import pytest
import renew_models
import vllm_weights

from tileplan import Deployment

# No config class of transformers' reads these.
NEED_THEIR_OWN_CODE = ("llama-3.3-nemotron-super-49b-v1", "mimo-7b-base")


def describe(*words, **variables):
    command = [sys.executable, "-m", "tileplan.describe", *map(str, words)]
    return subprocess.run(
        command, env=fake_gpu.plain_environment() | variables, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", descriptions.MODELS)
def test_the_recorded_description_is_still_vllms(name):
    assert renew_models.description_text(name) == descriptions.path_of(name).read_text()


@pytest.mark.parametrize(
    ("device", "aiter"), [("mi300x", False), ("mi355x", True), ("b200", False)]
)
def test_it_reads_every_format_and_family_of_the_corpus(device, aiter):
    cases = {
        case["model"]: case
        for case in corpus.CASES
        if (case["device"], case["aiter"]) == (device, aiter)
        and case["model"] not in NEED_THEIR_OWN_CODE
    }
    files = {name: corpus.files(name) for name in cases}
    answers = vllm_weights.in_new_process(vllm_weights.answers_to, [*cases.values()], files)
    for (name, case), answer in zip(cases.items(), answers, strict=True):
        assert ("illegal" in answer) == ("illegal" in case), name
        if "weights" in case:
            assert corpus.built_weights(answer) == corpus.built_weights(case), name
            assert answer["weight_bytes"] == pytest.approx(case["weight_bytes"], rel=0.002), name
            assert answer["tower_bytes"] == pytest.approx(case["tower_bytes"], rel=0.002), name


def plan_and_case(client, deployment, folder):
    plan = client.plan_model(deployment, token_counts=[1])
    launch = plan.launch
    case = judge.Case(
        folder,
        "vllm",
        deployment.device,
        [launch.flags],
        launch.environment,
        plan.memory.reserved_bytes,
    )
    return plan, case


def test_commands_from_descriptions_start(client, tmp_path):
    plans = []
    for name in descriptions.MODELS:
        folder = descriptions.saved_model(name, tmp_path)
        for layout in ({"tensor_parallel": 4}, {"pipeline_parallel": 2}):
            deployment = Deployment(
                folder, device="mi300x", description=descriptions.path_of(name), **layout
            )
            plans.append(plan_and_case(client, deployment, folder))
    for (plan, case), answer in zip(plans, judge.ask([case for _, case in plans], 2), strict=True):
        assert answer["starts"], (case, answer)
        assert plan.memory.weight_bytes == pytest.approx(answer["loaded_bytes"], rel=0.02), case
        assert plan.memory.kv_token_count == pytest.approx(answer["kv_tokens"], rel=0.05), case


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("experts/quark-mxfp4", "mi300x"),
        ("experts/fp8-block", "h100"),
        ("qwen3-vl-2b-instruct", "b200"),
    ],
)
def test_a_description_agrees_with_a_known_family(client, tmp_path, name, device):
    config = checkpoints.config(name) if "/" in name else corpus.config(name)
    (tmp_path / "config.json").write_text(json.dumps(config))
    result = describe(tmp_path, "--device", device, "--tp", 3, "--out", tmp_path / "made.json")
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    for tp in (2, 3, 8):
        known, described = (
            client.plan_model(
                Deployment(tmp_path, device=device, tensor_parallel=tp, description=each),
                token_counts=[64],
            )
            for each in (None, tmp_path / "made.json")
        )
        assert known.legal == described.legal
        if known.legal:
            assert corpus.planned_weights(described) == corpus.planned_weights(known)
            assert corpus.parameter_bytes(described) == pytest.approx(
                corpus.parameter_bytes(known), rel=0.005
            )
            times = [
                {g.name: (g.backend, g.picks) for g in each.gemms} for each in (known, described)
            ]
            assert times[0] == times[1]


@pytest.mark.parametrize("name", ["gemma-3-27b", "nemotron-3-super"])
def test_described_windows_and_states_size_the_cache_as_the_family_does(client, tmp_path, name):
    describe(models.FOLDER / name, "--device", "h200", "--out", tmp_path / "made.json")
    layout = {"device": "h200", "tensor_parallel": 4, "pipeline_parallel": 2}
    known, described = (
        client.plan_model(Deployment(models.FOLDER / name, description=each, **layout)).memory
        for each in (None, tmp_path / "made.json")
    )
    assert described.kv_token_count == pytest.approx(known.kv_token_count, rel=0.005)


@pytest.mark.parametrize("name", ["deepseek-v4-flash", "glm-5.3-fp8"])
def test_described_compressed_and_sparse_models_start_as_planned(client, tmp_path, name):
    folder, made = models.FOLDER / name, tmp_path / "made.json"
    describe(folder, "--device", "h200", "--out", made)
    deployment = Deployment(folder, device="h200", tensor_parallel=8, description=made)
    plan, case = plan_and_case(client, deployment, folder)
    (answer,) = judge.ask([case], 1)
    assert answer["starts"], answer
    assert plan.memory.kv_token_count == pytest.approx(answer["kv_tokens"], rel=0.05)


def test_remote_code_runs_only_if_the_user_says_so(tmp_path):
    config = checkpoints.config("dense/16-bit") | {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(
        f"import transformers\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class OwnConfig(transformers.LlamaConfig):\n    model_type = 'own'\n"
        "class OwnModel(transformers.LlamaModel):\n    config_class = OwnConfig\n"
    )
    home = {"HF_HOME": str(tmp_path / "home")}
    result = describe(tmp_path, "--device", "h100", **home)
    assert (result.returncode, result.stdout, (tmp_path / "ran").exists()) == (1, "", False)
    assert "add --trust-remote-code" in result.stderr
    result = describe(tmp_path, "--device", "h100", "--trust-remote-code", **home)
    assert json.loads(result.stdout)["trust_remote_code"] and (tmp_path / "ran").exists(), (
        result.stderr
    )
