"""Plans from descriptions. tests/engines/test_describe.py holds those to the real vLLM."""

import json
import subprocess
import sys

import corpus
import descriptions
import pytest
from harness import environment, run

from tileplan import Deployment, InvalidArgumentError
from tileplan.describe.document import config_digest


@pytest.fixture
def deploy():
    def make(name, description=None, **fields):
        description = descriptions.path_of(name) if description is None else description
        return Deployment(descriptions.MODELS[name]["config"], description=description, **fields)

    return make


@pytest.fixture
def plan(client, deploy):
    return lambda *args, **fields: client.plan_model(deploy(*args, **fields), token_counts=[1, 512])


@pytest.mark.parametrize("name", descriptions.MODELS)
def test_an_unknown_type_plans_as_vllm_built_it(client, plan, name):
    with pytest.raises(InvalidArgumentError, match=r"python -m tileplan\.describe"):
        client.plan_model(Deployment(descriptions.MODELS[name]["config"]))
    for case in descriptions.MODELS[name]["cases"]:
        answer = plan(name, **corpus.layout_of(case))
        assert corpus.planned_weights(answer) == corpus.built_weights(case)
        assert corpus.parameter_bytes(answer) == case["weight_bytes"]
        assert (answer.model.model_type, answer.model.described) == (name, True)
        assert any("from a description" in each for each in answer.assumptions)
        assert "lm_head" in {gemm.name for gemm in answer.gemms}
        assert all(len(gemm.picks) == 2 for gemm in answer.gemms)
        assert answer.memory.fits


def test_caches_come_from_the_layers(plan):
    (rank,) = plan("falcon_h1", tensor_parallel=4).memory.rank_groups
    assert rank.kv_bytes_per_token == 32 * 2 * 256 * 2
    assert rank.state_bytes_per_sequence > 0
    (rank,) = plan("falcon_h1", tensor_parallel=4, kv_cache_dtype="fp8").memory.rank_groups
    assert rank.kv_bytes_per_token == 32 * 2 * 256


def test_windows_and_states_lie_in_their_own_layers(plan):
    window, full = descriptions.read("gemma2")["layouts"][0]["caches"]
    assert (window["span_tokens"], window["layers"]) == (4096, [*range(0, 26, 2)])
    assert (full["kind"], full["layers"]) == ("full", [*range(1, 26, 2)])
    first, last = plan("falcon_h1", pipeline_parallel=2).memory.rank_groups
    assert first.state_bytes_per_sequence == last.state_bytes_per_sequence > 0


def test_stages_are_cut_from_the_list_of_layers(plan):
    whole = plan("ernie4_5_moe")
    first, last = plan("ernie4_5_moe", pipeline_parallel=2).memory.rank_groups
    # Both stages hold the tied table, and its buffers.
    twice = whole.embedding.bytes + first.buffer_bytes
    assert first.weight_bytes + last.weight_bytes == whole.memory.weight_bytes + twice
    assert first.weight_bytes < last.weight_bytes, "the first layer is dense"


def test_a_search_finds_only_layouts_that_were_built(client, deploy):
    search = client.search_layouts(deploy("ernie4_5_moe"), 4)
    found = {
        (each.layout.tensor_parallel, each.layout.data_parallel, each.layout.expert_parallel)
        for each in search.layouts
    }
    assert found == {(4, 1, False), (4, 1, True), (2, 1, False), (2, 1, True), (1, 1, False)}
    assert {
        each.layout.data_parallel for each in client.search_layouts(deploy("olmo3"), 2).layouts
    } == {1, 2}


def test_a_layout_is_looked_up_and_never_inferred(plan):
    (violation,) = plan("olmo3", tensor_parallel=32).violations
    assert violation.rule == "DESCRIPTION"
    assert "`python -m tileplan.describe MODEL --device gfx942 --tp 32`" in violation.message
    assert all(way.legal for way in violation.ways_out) and violation.ways_out
    (violation,) = plan("ernie4_5_moe", tensor_parallel=5).violations
    assert violation.message.startswith("vLLM refused this layout")


def test_experts_are_exported(client, deploy):
    export = client.export_configs(deploy("ernie4_5_moe", tensor_parallel=4, expert_parallel=True))
    assert any(file.path.startswith("E=16,N=1536,") for file in export.files)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"device": "h100"}, "is for gfx942, and the deployment is on sm90; .*--device sm90`"),
        ({"aiter": True}, "on gfx942 with aiter; .*--device gfx942 --aiter`"),
        ({"engine": "sglang"}, "the engine must be vLLM"),
        ({"quantization": "fp8"}, "quantization is set"),
        ({"description": descriptions.path_of("gemma2")}, "is not that of this model's files"),
        ({"description": b""}, "description is empty"),
        ({"description": b"{}"}, "format_version is missing"),
        ({"description": descriptions.path_of("olmo3").read_bytes()[:900]}, "ends early"),
        ({"description": "/nonexistent.json"}, "description cannot be read"),
    ],
)
def test_a_description_of_something_else_is_refused(plan, fields, words):
    with pytest.raises(InvalidArgumentError, match=words):
        plan("olmo3", **fields)


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (["format_version"], 2, "is 2, and this release reads 1"),
        (["model_type"], "a\x1b[2J", "must be 1 to 128 letters"),
        (["vllm_version"], "latest", "vllm_version"),
        (["layouts"], [], "has none that vLLM built"),
        (["layouts", 1, "tensor_parallel"], 1, "repeats an earlier layout"),
        (["layouts", 0, "weights", 1, "layers"], [32], r"layers\[0\] is 32"),
        (["layouts", 0, "weights", 1, "n"], -1, r"weights\[1\].n is -1"),
        (["layouts", 0, "weights", 1, "name"], "../x", "must be 1 to 128 letters"),
        (["layouts", 0, "weights", 1, "role"], "expert_up", "expert_count is 0"),
        (["layouts", 0, "weights", 1, "stored_dtype"], "fp3", "no stored_dtype"),
        (["layouts", 0, "weights", 1, "scaling"], "group", "scale_block_k is missing"),
        (["layouts", 0, "caches", 0, "kind"], "ring", "must be one of full"),
    ],
)
def test_a_description_is_checked_like_any_input(plan, place, value, words):
    whole = part = descriptions.read("olmo3")
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    with pytest.raises(InvalidArgumentError, match=words):
        plan("olmo3", whole)


def test_the_digest_is_of_the_config_however_it_was_saved(client):
    config = descriptions.MODELS["olmo3"]["config"] | {
        "note": "naïve \U0001f600",
        "é": [1e-05, 1e22, 0.1, -0.0, 2**63, float("inf"), None, True],
        "z": {},
    }
    description = descriptions.read("olmo3")
    description["config_digest"] = config_digest({"config_json": json.dumps(config).encode()})
    resaved = json.dumps(
        config | {"hidden_size": 4096.0}, indent="\t", sort_keys=True, ensure_ascii=False
    )
    content = b"\xef\xbb\xbf" + resaved.replace("\n", "\r\n").encode()
    assert config_digest({"config_json": content}) == description["config_digest"]
    assert client.plan_model(Deployment(content, description=description)).legal


def test_the_command_takes_one(tmp_path):
    folder = descriptions.saved_model("gemma2", tmp_path)
    for command in ("plan", "layouts"):
        result = run(
            "tileplan",
            command,
            folder,
            "--device",
            "mi300x",
            "--description",
            descriptions.path_of("gemma2"),
        )
        assert f"vllm serve {folder} --tensor-parallel-size 1" in result.stdout, result.stderr
    assert "tileplan.describe" in run("tileplan", "plan", folder, "--device", "mi300x").stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("olmo3 --device mi300x", "has no vLLM"),
        ("olmo3 --device tpu", "use one of mi210"),
        ("olmo3 --device h100 --aiter", "only on AMD's"),
        ("olmo3", "there is no GPU here"),
        ("olmo4 --device h100", "not a file"),
        ("notes.txt --device h100", "config.json is not JSON"),
        ("olmo3 --device h100 --out notes.txt", "it is not a description that tileplan wrote"),
    ],
)
def test_describing_fails_early_and_clearly(tmp_path, line, words):
    descriptions.saved_model("olmo3", tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    command = [sys.executable, "-m", "tileplan.describe", *line.split()]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr and "Traceback" not in result.stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"
