"""tileplan export, and what it does to a folder."""

import base64
import json
import shlex
import subprocess
from functools import partial

import models
import pytest
import yaml
from harness import BIN, ROOT, environment, run

NAME = "E=8,N=1792,device_name=AMD_Instinct_MI300X.json"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my configs"


@pytest.fixture
def export(out):
    def call(*flags, model="mixtral-8x7b", **variables):
        options = ["--device", "mi300x", "--tp", 8, "--output", out, *flags]
        return run("tileplan", "export", models.FOLDER / model, *options, **variables)

    return call


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_it_writes_the_servers_files_and_prints_the_variable(export, out, server):
    printed = export("--engine", "sglang", "--ignore-shipped", model="deepseek-v3").stdout
    deployment = {"config_json": (models.FOLDER / "deepseek-v3/config.json").read_bytes()}
    deployment |= {"device": {"name": "mi300x"}, "tensor_parallel": 8, "engine": "ENGINE_SGLANG"}
    files = server.call("ExportConfigs", deployment=deployment).files
    written = contents(out)
    subprocess.run(["sha256sum", "--check", "--quiet", ".tileplan.sha256"], cwd=out, check=True)
    del written[".tileplan.sha256"]
    assert written == {file.path: file.content for file in files}
    assert f"  export SGLANG_MOE_CONFIG_DIR='{out}'\n" in printed


def test_it_replaces_only_its_own_files(export, out):
    export = partial(export, "--ignore-shipped")
    assert export().returncode == 0
    first = contents(out)
    assert export("--max-configs", 1).returncode == 0
    assert contents(out)[NAME] != first[NAME]
    # Another model's export in between does not make it forget them.
    assert export(model="qwen3-235b-fp8").returncode == 0
    assert export().returncode == 0

    (out / NAME).write_text('{"1": "tuned by hand"}')
    before = contents(out)
    refused = export("--max-configs", 1)
    assert refused.returncode == 1
    assert NAME in refused.stderr
    assert "--force" in refused.stderr
    assert contents(out) == before
    assert export("--force").returncode == 0
    assert contents(out)[NAME] == first[NAME]


def test_it_stays_inside_its_folder(export, out, tmp_path):
    export = partial(export, "--ignore-shipped")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "precious").write_text("kept")
    out.mkdir()
    (out / "configs").symlink_to(elsewhere)
    (out / NAME).symlink_to(elsewhere / "precious")
    assert "leads out of the folder" in export("--engine", "sglang", "--force").stderr
    assert export().returncode == 1
    assert export("--force").returncode == 0
    assert export("--device-name", "../../elsewhere/x").returncode == 0
    assert contents(elsewhere) == {"precious": b"kept"}
    assert sorted(tmp_path.iterdir()) == [elsewhere, out]


def test_a_failed_write_leaves_no_file(out):
    # Not by preexec_fn: that forks this process, whose gRPC threads can abort the child.
    limited = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=600"]
    command = [BIN / "tileplan", "export", models.FOLDER / "mixtral-8x7b", "--output", out]
    variables = environment(TILEPLAN_DEVICE="mi300x")
    result = subprocess.run(limited + command, env=variables, capture_output=True, text=True)
    assert (result.returncode, list(out.iterdir())) == (1, [])
    assert "File too large" in result.stderr


def install(folder, engine, files):
    for path, text in (files | {"__init__.py": "raise SystemExit('imported')"}).items():
        (folder / engine / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / engine / path).write_text(text)


def test_a_measured_file_is_kept(export, out, tmp_path):
    assert f"hides vLLM's measured file {NAME}" in export("--ignore-shipped").stderr
    predicted = contents(out)[NAME]
    install(tmp_path, "vllm", {f"moe/configs/{NAME}": "measured"})
    assert f"own measured file as {NAME}" in export(PYTHONPATH=tmp_path).stderr
    written = contents(out)
    assert written[NAME] == b"measured"
    assert written[NAME.replace("MI300X", "MI300X_HF")] == predicted
    assert json.loads(written["tileplan-export.json"])["files"][NAME]["source"] != "predicted"
    printed = json.loads(export("--json", PYTHONPATH=tmp_path).stdout)["files"]
    assert NAME in {file["path"] for file in printed}
    assert all(base64.b64decode(file["content"]) == written[file["path"]] for file in printed)
    assert export("--ignore-shipped", PYTHONPATH=tmp_path).returncode == 0
    assert contents(out)[NAME] == predicted


@pytest.mark.parametrize(("version", "chosen"), [("3.9.0", "3_10_0"), ("3.2.0", "3_2_0")])
def test_sglangs_own_choice_is_kept(export, out, tmp_path, version, chosen):
    down = NAME.replace(".json", "_down.json")
    files = {f"configs/triton_{each}/{NAME}": each for each in ("3_2_0", "3_10_0", "3_4_0")}
    install(tmp_path, "sglang", files | {f"configs/triton_3_4_0/{down}": "down"})
    export("--engine", "sglang", "--triton-version", version, "--engine-dir", tmp_path / "sglang")
    written = contents(out / f"configs/triton_{version.replace('.', '_')}")
    assert (written[NAME], written[down]) == (chosen.encode(), b"down")


def test_with_aiter_it_prints_the_tuners_commands(export, out):
    result = export("--aiter")
    lines = [shlex.split(line) for line in result.stdout.splitlines() if line[:3] in ("  p", "  e")]
    script = "csrc/ck_gemm_moe_2stages_codegen/gemm_moe_tune.py"
    lists = f"{out}/aiter/untuned_fmoe.csv", f"{out}/aiter/tuned_fmoe.csv"
    assert ["python3", script, "-i", lists[0], "-o", lists[1]] in lines
    assert ["export", f"AITER_CONFIG_FMOE={lists[1]}"] in lines
    assert "VLLM_ROCM_USE_AITER=1" in result.stdout
    assert "VLLM_TUNED_CONFIG_FOLDER" not in result.stdout


def test_an_illegal_layout_writes_nothing(export, out):
    result = export(model="phi-4")
    assert (result.returncode, out.exists()) == (1, False)
    assert "num_key_value_heads is 10" in result.stderr


def test_the_example_pod(tmp_path):
    spec = yaml.safe_load((ROOT / "deploy/vllm-pod.yaml").read_text())["spec"]
    (init,), (engine,) = spec["initContainers"], spec["containers"]
    # With an fsGroup, the kubelet may change the group and mode of every file of the models.
    assert "fsGroup" not in spec.get("securityContext", {})
    model, *flags = init["args"]
    flags = [flag.replace("=/", f"={tmp_path}/") for flag in flags]
    result = run(*init["command"], models.FOLDER / "qwen3-235b-fp8", *flags, "--json")
    answer = json.loads(result.stdout)
    engine_model, *engine_flags = engine["args"]
    assert engine_model == model
    assert [word for flag in engine_flags for word in flag.split("=")] == answer["launch"]["flags"]
    (variable,) = engine["env"]
    assert variable["name"] == answer["folder_variable"]
    assert (tmp_path / variable["value"].lstrip("/") / answer["files"][-2]["path"]).exists()
    for container in (init, engine):
        mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
        assert mounts["configs"] == variable["value"]
