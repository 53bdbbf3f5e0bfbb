"""A folder over several exports, written by the command and by Python."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import models
import pytest
from harness import ROOT, environment, run

import tileplan
from tileplan.tune.export import read_export

RECORD = "tileplan-export.json"
MIXTRAL = "E=8,N=1792,device_name=AMD_Instinct_MI300X.json"  # Both engines ship it.
DENSE = "vllm/model_executor/layers/quantization/utils/configs"
FLAGS = {"tensor_parallel": "--tp", "expert_parallel": "--ep"}


def by_command(server, folder, model, **options):
    """Returns whether it wrote, what it said, and whether it says to set the variable."""
    words = []
    for name, value in ({"tensor_parallel": 8, "device": "mi300x"} | options).items():
        flag = FLAGS.get(name, "--" + name.replace("_", "-"))
        words += [] if value is False else [flag] if value is True else [flag, value]
    result = run("tileplan", "export", models.FOLDER / model, *words, "-o", folder)
    assert result.returncode in (0, 1), result.stderr
    return (
        result.returncode == 0,
        result.stderr,
        bool(re.search("export (VLLM|SGL)", result.stdout)),
    )


def by_python(server, folder, model, max_configs=None, device_name=(), **options):
    own = {
        key: options.pop(key) for key in ("force", "engine_dir", "ignore_shipped") if key in options
    }
    fields = {"tensor_parallel": 8, "device": "mi300x"} | options
    with tileplan.Client(server.address) as client:
        deployment = tileplan.Deployment(models.FOLDER / model, **fields)
        export = client.export_configs(
            deployment, max_configs=max_configs, device_names=device_name
        )
    try:
        written = export.write(folder, **own)
    except tileplan.TileplanError as error:
        return False, str(error), False
    return True, "\n".join(written.warnings), bool(written.folder_variable)


@pytest.fixture(params=[by_command, by_python])
def export(request, server, out):
    return lambda model, **options: request.param(server, out, model, **options)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def check_whole(folder):
    """Returns the record's entries."""
    subprocess.run(["sha256sum", "--check", "--quiet", ".tileplan.sha256"], cwd=folder, check=True)
    entries = json.loads((folder / RECORD).read_text())["files"]
    assert entries.keys() == contents(folder).keys() - {RECORD, ".tileplan.sha256"}
    assert len((folder / ".tileplan.sha256").read_text().splitlines()) == len(entries) + 1
    return entries


def install(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
        (folder / path.split("/")[0] / "__init__.py").touch()


def test_another_models_file_is_not_replaced(export, out, tmp_path):
    # A file's name does not have the hidden size.
    narrower = tmp_path / "config.json"
    narrower.write_text(json.dumps(models.config("deepseek-v3") | {"hidden_size": 2048}))
    assert export("deepseek-v3", ignore_shipped=True)[0]
    assert export("mixtral-8x7b", ignore_shipped=True)[0]
    assert check_whole(out)[MIXTRAL]["source"] == "predicted"
    assert {shape.experts for shape in read_export(out, [1]).configs} == {8}
    before = contents(out)
    wrote, said, _ = export(narrower, ignore_shipped=True)
    assert (wrote, contents(out)) == (False, before)
    assert "another model" in said
    assert "deepseek_v3" in said
    assert "force" in said
    assert export("deepseek-v3", ignore_shipped=True, max_configs=1)[0]
    assert export(narrower, ignore_shipped=True, force=True)[0]
    check_whole(out)


def test_a_file_that_two_models_share_is_neithers_to_change(export, out, tmp_path):
    config = models.config("mixtral-8x7b")
    for name, text in [
        ("same", json.dumps(config, indent=7)),
        ("other", json.dumps(config | {"vocab_size": 64})),
    ]:
        (tmp_path / name).write_text(text)
    assert export("mixtral-8x7b")[0]
    assert export(tmp_path / "same", max_configs=1)[0]
    assert export(tmp_path / "other", max_configs=1)[0]
    assert not export(tmp_path / "other")[0]
    assert not export("mixtral-8x7b")[0]


def test_without_the_engine_its_measured_names_are_left_out(export, out):
    assert "hides" in export("mixtral-8x7b", ignore_shipped=True)[1]
    assert MIXTRAL in check_whole(out)
    _, said, sets_variable = export("mixtral-8x7b")
    assert f"Left out {MIXTRAL}" in said
    assert sets_variable
    assert MIXTRAL not in check_whole(out)
    assert MIXTRAL.replace("MI300X", "MI300X_HF") in check_whole(out)


def test_sglangs_variable_is_withheld_if_it_would_lose_measured_files(export):
    _, said, sets_variable = export("mixtral-8x7b", engine="sglang")
    assert re.search(f"would be lost: .*{re.escape(MIXTRAL)}", said)
    assert not sets_variable


def test_a_folder_that_is_not_the_engines_is_refused(export, out, tmp_path):
    install(tmp_path, {f"sglang/srt/configs/triton_3_2_0/{MIXTRAL}": "theirs", "vllm/a.json": ""})
    for folder, cause in [("vllm", "no file of configs"), ("sglang", "it is sglang's")]:
        wrote, said, _ = export("mixtral-8x7b", engine_dir=tmp_path / folder)
        assert (wrote, out.exists()) == (False, False)
        assert cause in said


def test_weights_that_do_not_fit_need_force(export, out):
    wrote, said, _ = export("deepseek-v3", tensor_parallel=1)
    assert (wrote, out.exists()) == (False, False)
    assert "does not fit" in said
    assert export("deepseek-v3", tensor_parallel=1, force=True)[0]


def test_a_pipe_in_the_folder_is_never_replaced(export, out):
    out.mkdir()
    os.mkfifo(out / MIXTRAL)
    assert not export("mixtral-8x7b", ignore_shipped=True, force=True)[0]
    assert list(out.iterdir()) == [out / MIXTRAL]


def test_our_copies_in_the_package_are_updated_and_never_called_measured(export, out, tmp_path):
    flags = [
        models.FOLDER / "qwen3-235b-fp8",
        "--device=mi300x",
        "--tp=8",
        "--ep",
        "--ignore-shipped",
    ]

    def copy_as_printed(folder, max_configs):
        printed = run(
            "tileplan", "export", *flags, "-o", folder, "--max-configs", max_configs
        ).stdout
        [line] = [line for line in printed.splitlines() if " cp " in line]
        subprocess.run(["sh", "-c", line], env=environment(PYTHONPATH=tmp_path), check=True)
        return contents(folder / "dense")

    run("tileplan", "export", *flags, "-o", tmp_path / "first", "--max-configs", 1)
    first = contents(tmp_path / "first/dense")
    theirs, by_hand, edited, *others = sorted(first)
    measured = json.dumps(json.loads(first[theirs]), indent=4)
    install(
        tmp_path, {f"{DENSE}/{theirs}": measured, f"{DENSE}/{by_hand}": first[by_hand].decode()}
    )
    copy_as_printed(tmp_path / "it's first", 1)
    (tmp_path / DENSE / edited).write_bytes(tuned := first[edited].replace(b"\n}", b" \n}"))

    _, said, _ = export("qwen3-235b-fp8", expert_parallel=True, engine_dir=tmp_path / "vllm")
    kept = {name for name, entry in check_whole(out).items() if entry["source"] != "predicted"}
    assert kept == {f"dense/{theirs}", f"dense/{edited}"}
    assert said.count("measured") == 2

    second = copy_as_printed(tmp_path / "second", 8)
    package = contents(tmp_path / DENSE)
    assert (package[theirs], package[edited]) == (measured.encode(), tuned)
    assert all(package[name] == second[name] != first[name] for name in [by_hand, *others])


def test_the_releases_folder_is_exported_to_again_without_force(export, out):
    shutil.copytree(ROOT / "tests/data/released/export", out)
    before = contents(out)
    assert export("qwen3-235b-fp8", expert_parallel=True, ignore_shipped=True)[0]
    assert before.keys() <= contents(out).keys()
    # Its record had forgotten the export before the last.
    assert check_whole(out)[MIXTRAL]["source"] == "an earlier export's"
    assert export("mixtral-8x7b", ignore_shipped=True, max_configs=1)[0]
    assert {entry["source"] for entry in check_whole(out).values()} == {"predicted"}


def test_writers_take_turns(server, out):
    def export(job):
        writer, size = job
        return writer(server, out, "mixtral-8x7b", tensor_parallel=size, ignore_shipped=True)[0]

    jobs = [(by_command, 1), (by_python, 2), (by_command, 4), (by_command, 8)]
    for _ in range(5):
        shutil.rmtree(out, ignore_errors=True)
        with ThreadPoolExecutor(len(jobs)) as threads:
            assert all(threads.map(export, jobs))
        assert len({name.split(",")[1] for name in check_whole(out)}) == len(jobs)


def test_the_two_writers_agree_on_any_history(server, tmp_path):
    down = MIXTRAL.replace(".json", "_down.json")
    files = {f"sglang/srt/configs/triton_3_{minor}_0/{MIXTRAL}": str(minor) for minor in (2, 10)}
    install(tmp_path, files | {f"sglang/srt/configs/triton_3_2_0/{down}": "down"})
    install(tmp_path, {f"vllm/configs/{MIXTRAL}": "measured"})
    (other := tmp_path / "other").write_text(
        json.dumps(models.config("mixtral-8x7b") | {"vocab_size": 64})
    )
    rng, outcomes = random.Random(7470), set()
    folders = {writer: tmp_path / writer.__name__ for writer in (by_command, by_python)}
    for _ in range(40):
        engine = rng.choice(["vllm", "sglang"])
        options = rng.choice([{}, {"ignore_shipped": True}, {"engine_dir": tmp_path / engine}])
        options |= {
            "engine": engine,
            "max_configs": rng.choice([1, 2]),
            "force": rng.random() < 0.3,
        }
        model, change = rng.choice(["mixtral-8x7b", other]), rng.choice(["edit", "delete", "", ""])
        victim = rng.choice(sorted(contents(folders[by_command])) or [""])
        results = []
        for writer, folder in folders.items():
            if victim and change:
                (folder / victim).write_text("mine") if change == "edit" else (
                    folder / victim
                ).unlink()
            wrote, said, sets_variable = writer(server, folder, model, **options)
            notes = re.findall(r"(?:Kept|Left out|Removed|hides|would be lost).*?json", said)
            results.append((wrote, notes, sets_variable, contents(folder)))
        assert results[0] == results[1], (model, options, change, victim)
        outcomes.add(results[0][0])
    assert outcomes == {True, False}


def test_python_finds_its_own_interpreters_engine(server, out, tmp_path, monkeypatch):
    install(tmp_path, {f"vllm/configs/{MIXTRAL}": "measured"})
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert by_python(server, out, "mixtral-8x7b")[0]
    assert (out / MIXTRAL).read_text() == "measured"


def test_a_down_file_is_never_left_beside_a_prediction(export, out, tmp_path):
    folder = "configs/triton_3_9_0/"
    main, down = folder + MIXTRAL, folder + MIXTRAL.replace(".json", "_down.json")
    install(tmp_path, {f"sglang/srt/{main}": "main", f"sglang/srt/{down}": "down"})
    export("mixtral-8x7b", engine="sglang", engine_dir=tmp_path / "sglang")
    assert {main, down} <= check_whole(out).keys()
    export("mixtral-8x7b", engine="sglang", ignore_shipped=True)
    assert {main, down} & check_whole(out).keys() == {main}
    (tmp_path / "sglang/srt" / main).unlink()
    export("mixtral-8x7b", engine="sglang", engine_dir=tmp_path / "sglang")
    assert {main, down} & check_whole(out).keys() == {down}


def test_a_pair_that_vllm_would_find_half_of_is_left_to_it(export, out):
    _, said, _ = export("deepseek-v3", device="h200", ignore_shipped=True)
    assert "Left out E=256,N=256,device_name=NVIDIA_H200," in said
    assert not any(out.glob("E=256,N=256,device_name=NVIDIA_H200,*"))


def test_an_earlier_prediction_goes_when_the_default_is_best(export, out):
    assert export("mixtral-8x7b", device_name="GPU")[2]
    _, said, sets_variable = export("mixtral-8x7b", device="mi210", device_name="GPU")
    assert (check_whole(out), sets_variable) == ({}, False)
    assert "Removed" in said


def test_whoever_is_told_to_set_vllms_variable_is_told_of_lora(export):
    for options, is_set in [({}, True), ({"device_name": "AMD_Instinct_MI300X"}, False)]:
        _, said, sets_variable = export("mixtral-8x7b", **options)
        assert ("LoRA" in said, sets_variable) == (is_set, is_set)
