"""A model by its name, from a stand-in for the Hub, in the command and in Python alike."""

import json
import subprocess
import sys

import corpus
import pytest
from fake_hub import COMMITS, FakeHub
from harness import BIN, environment

NAME = "nvidia/Llama-FP8"
MAIN, PULL = COMMITS.values()
FILES = corpus.files("llama-3.1-70b-instruct-fp8")  # Only its second file says that it is FP8.
PYTHON = """
import json, sys, tileplan
model, *revision = sys.argv[1:]
try:
    deployment = tileplan.Deployment(model, device="mi300x", revision=(revision or [None])[-1])
    plan = tileplan.Client().plan_model(deployment)
except tileplan.InvalidArgumentError as error:
    sys.exit(str(error))
weights = [{"stored_dtype": plan.weights[0].stored_dtype}]
print(json.dumps({"weights": weights, "launch": {"flags": plan.launch.flags}}))
"""
PROGRAMS = {
    "command": [BIN / "tileplan", "plan", "--device", "mi300x", "--json"],
    "python": [sys.executable, "-c", PYTHON],
}


@pytest.fixture
def hub():
    with FakeHub() as running:
        plain = {"config.json": FILES["config.json"]}
        running.models[NAME] = {MAIN: FILES | {"model.safetensors": b"weights"}, PULL: plain}
        yield running


@pytest.fixture(params=PROGRAMS)
def plan(request, hub, server, tmp_path):
    def call(*words, program=request.param, **variables):
        settings = {
            "HF_HOME": tmp_path / "home",
            "HF_HUB_CACHE": None,
            "HF_ENDPOINT": hub.url,
            "HF_HUB_OFFLINE": None,
        }
        settings |= {"TILEPLAN_SERVER": server.address, "no_proxy": "*"}
        return subprocess.run(
            [*PROGRAMS[program], *words],
            env=environment(**settings | variables),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )

    return call


def stored(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["weights"][0]["stored_dtype"]


def test_only_the_small_files_are_fetched_and_it_says_so(plan, hub):
    result = plan(NAME)
    assert stored(result) == "fp8"
    assert all(
        words in result.stderr for words in ("not a file", "fetching", "config.json", hub.url)
    )
    # huggingface_hub has a question of its own, for its telemetry.
    paths = {path for path, _ in hub.requests} - {"/api/agent-harnesses"}
    assert all(
        path.startswith(f"/{NAME}/resolve/") and path.endswith("config.json") for path in paths
    )
    hub.requests.clear()
    for program in PROGRAMS:
        again = plan(NAME, program=program)
        assert (stored(again), again.stderr, hub.requests) == ("fp8", "", [])


def test_a_revision_is_planned_and_launched(plan):
    assert stored(plan(NAME, "--revision", "refs/pr/1")) == "bf16"
    assert stored(plan(NAME)) == "fp8", "another revision in the cache is not main"
    flags = json.loads(plan(NAME, "--revision", PULL, HF_HUB_OFFLINE="1").stdout)["launch"]["flags"]
    assert flags[flags.index("--revision") + 1] == PULL
    assert "revision" in plan(NAME, "--revision", "v9").stderr.lower()
    assert "give a branch" in plan(NAME, "--revision", "../../x").stderr


def test_offline_asks_nobody(plan, hub):
    result = plan(NAME, HF_HUB_OFFLINE="1")
    assert (result.returncode, hub.requests) == (1, [])
    assert "HF_HUB_OFFLINE" in result.stderr


def test_the_token_goes_to_the_hub_alone(plan, hub):
    hub.token = "hf_secret"
    assert plan(NAME).returncode == 1
    with FakeHub("localhost") as store:
        store.models, hub.redirects_to = hub.models, store
        result = plan(NAME, HF_TOKEN="hf_secret")
        assert stored(result) == "fp8"
        assert store.requests and {token for _, token in store.requests} == {None}
    assert "hf_secret" not in result.stdout + result.stderr


def test_the_token_of_a_login_is_used(plan, hub, tmp_path):
    hub.token = "hf_secret"
    (tmp_path / "home").mkdir()
    (tmp_path / "home/token").write_text("hf_secret\n")
    assert stored(plan(NAME)) == "fp8"


@pytest.mark.parametrize(
    "path",
    ["models/llama", "./nvidia/x", "/nvidia/x", "a/b/c", "a/b/", "a/config.json", "llama", "a/b?c"],
)
def test_a_mistyped_path_is_not_sent(plan, hub, tmp_path, path):
    (tmp_path / "models").mkdir()
    result = plan(path)
    assert (result.returncode, hub.requests) == (1, [])
    assert "not a file" in result.stderr and "downloads nothing" in result.stderr


def test_a_name_that_the_hub_lacks(plan, tmp_path):
    result = plan("nvidia/Lama")
    assert result.returncode == 1
    assert "cannot be fetched" in result.stderr and "Traceback" not in result.stderr
    assert not list(tmp_path.rglob("models--*"))


@pytest.mark.parametrize("fault", [400, b" " * (17 << 20)], ids=["error", "too large"])
def test_a_failed_file_never_leaves_a_model_in_the_wrong_format(plan, hub, fault):
    hub.models[NAME][MAIN]["hf_quant_config.json"] = fault
    assert plan(NAME).returncode == 1
    hub.models[NAME][MAIN] = FILES
    assert stored(plan(NAME)) == "fp8"
