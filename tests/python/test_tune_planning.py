"""tileplan.tune's flags, and the lists that it gets from a live server."""

import json
import subprocess
import sys

import models
import pytest
from harness import run

from tileplan.tune import arguments, cli
from tileplan.tune.plan import TILE_KEYS, Plan, Shape, Target
from tileplan.tune.planning import problem_of

EXPERTS = "--moe 256x7168 --experts 256 --experts-per-token 8"


@pytest.fixture
def plan(client, tmp_path):
    def write(flags):
        path = tmp_path / "list.json"
        cli.main([*flags.split(), "--write-list", str(path)])
        return Plan.from_json(path.read_text(), "list")

    return write


def test_flags_become_shapes():
    flags = "--dense 64x128 64X128 --tokens 1,32 --dtype fp8 --scale-block 128 --local-experts 256"
    assert arguments.parse(f"{EXPERTS} {flags}".split()).shapes == [
        Shape(1, 64, 128, "fp8", 128),
        Shape(32, 64, 128, "fp8", 128),
        Shape(1, 256, 7168, "fp8", 128, experts=256, topk=8),
        Shape(32, 256, 7168, "fp8", 128, experts=256, topk=8),
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "give --dense, --moe, --preset or --from-list"),
        ("--dense 4096", "'4096' is not two sizes"),
        ("--dense 8x8 --tokens 1,0", "'0' is not a whole number above 0"),
        ("--dense 8x4294967296", "k is 4294967296"),
        ("--dense 8x8 --scale-block 128", "a scale block needs fp8"),
        ("--dense 8x8 --ungated", "--ungated has no effect"),
        ("--dense 8x8 --top-k 2 --all", "not allowed with"),
        ("--dense 8x8 --cu-count 114", "--cu-count needs --device"),
        ("--dense 8x8 --bundle t.pyz --output t.csv", "--output has no effect"),
        ("--dense 8x8 --bundle t.pyz --engine tileplan", "--engine has no effect"),
        ("--moe 8x8", "--moe needs --experts"),
        ("--moe 8x8 --experts 4 --experts-per-token 5", "experts per token is 5"),
        (f"{EXPERTS} --local-experts 257", "257 local experts are more than all 256"),
        (f"{EXPERTS} --moe 192x4096 --dtype fp8 --scale-block 128", "would split a scale block"),
        ("--preset three-models --dtype fp8", "--dtype has no effect"),
        ("--from-list list.json --tokens 4", "--tokens has no effect"),
    ],
)
def test_bad_flags_are_named(flags, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        arguments.parse(flags.split())
    assert cause in capsys.readouterr().err


def test_a_list_holds_the_best_four_and_the_default(plan, client):
    written = plan(f"{EXPERTS} --dtype fp8 --scale-block 128 --tokens 65 --triton-version 3.9.0")
    assert written.target == Target("mi300x", "gfx942", 304, "3.9.0")
    [job] = written.jobs
    pick = client.select_kernel(problem_of(job.shape), kernel="triton_moe")
    assert (len(job.ranked), job.ranked[0]) == (4, pick.config.triton_options())
    tile = {"BLOCK_SIZE_M": 64, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 128, "GROUP_SIZE_M": 32}
    assert job.default.items() >= tile.items()
    assert job.default in job.configs


def test_an_export_for_sglang_is_timed_against_sglangs_default(plan, server, tmp_path):
    export = [models.FOLDER / "mixtral-8x7b", "--engine", "sglang", "--device", "h100", "--tp", "4"]
    export += ["--ignore-shipped", "--output", tmp_path / "configs"]
    assert run("tileplan", "export", *export).returncode == 0
    written = plan(f"--export {tmp_path / 'configs'} --device h100 --tokens 1,64")
    assert written.baseline == "sglang"
    assert [[job.default[key] for key in TILE_KEYS] for job in written.jobs] == [
        [16, 32, 64],
        [64, 64, 32],
    ]


@pytest.mark.parametrize("device", ["h100", "mi300x", "mi210"])
def test_the_engine_changes_the_default_and_no_pick(plan, device):
    flags = f"{EXPERTS} --tokens 4 --device {device} --engine"
    [vllm], [sglang] = (plan(f"{flags} {engine}").jobs for engine in ("vllm", "sglang"))
    assert vllm.ranked == sglang.ranked
    assert (vllm.default["BLOCK_SIZE_N"], sglang.default["BLOCK_SIZE_N"]) == (64, 32)


def test_a_list_that_names_no_baseline_is_for_vllm(plan):
    fields = json.loads(plan(f"{EXPERTS} --tokens 4").to_json())
    del fields["baseline"]
    assert Plan.from_json(json.dumps(fields), "list").baseline == "vllm"


def test_a_weights_token_counts_sample_the_same_configs_first(plan):
    def tiles(job):
        return {(*map(each.get, TILE_KEYS), each["num_stages"]) for each in job.ranked[4:28]}

    few, many = map(tiles, plan(f"{EXPERTS} --tokens 1,4096 --all --device h100").jobs)
    assert len(few & many) >= 0.75 * len(few)


def test_a_board_with_no_profile_keeps_its_own_cu_count(plan):
    target = plan("--dense 64x64 --tokens 1 --device h100 --cu-count 114").target
    assert (target.device, target.arch, target.cu_count) == ("h100", "sm90", 114)


@pytest.mark.parametrize("device", ["mi300x", "mi355x", "h100"])
def test_the_preset_sweeps_whole_spaces(plan, device):
    jobs = plan(f"--preset three-models --tokens 1,8192 --device {device}").jobs
    kinds = {(bool(job.shape.experts), job.shape.scale_block) for job in jobs}
    assert kinds == {(False, 0), (False, 128), (True, 0), (True, 128)}
    assert min(len(job.ranked) for job in jobs) > 8


def test_a_sweep_keeps_the_best_four_first_and_shuffles_the_rest_alike_each_time(plan):
    flags = "--dense 512x512 --tokens 64 --device h100"
    [ranked], [swept] = plan(f"{flags} --top-k 500").jobs, plan(f"{flags} --all").jobs
    assert swept.ranked[:4] == ranked.ranked[:4]
    assert swept.ranked != ranked.ranked
    assert sorted(map(str, swept.ranked)) == sorted(map(str, ranked.ranked))
    assert plan(f"{flags} --all").jobs == [swept]


def export(folder, model, flags="--tp 8"):
    flags = f"{flags} --device mi300x --ignore-shipped --output {folder}".split()
    assert run("tileplan", "export", models.FOLDER / model, *flags).returncode == 0
    return folder


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_an_export_is_timed_as_its_files_say(plan, tmp_path, engine):
    folder = export(tmp_path / "configs", "qwen3-235b-fp8", f"--tp 8 --ep --engine {engine}")
    config = {"BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 128, "GROUP_SIZE_M": 1}
    config |= {"num_warps": 4, "num_stages": 2}
    edited = {1: config | {"BLOCK_SIZE_M": 16}, 100: config | {"BLOCK_SIZE_M": 32}}
    for path in folder.rglob("E=*.json"):
        path.write_text(json.dumps(edited), encoding="utf-8-sig")
    jobs = plan(f"--export {folder} --tokens 50,51").jobs
    assert [job.shape for job in jobs[::2]] == [
        Shape(50, 1536, 4096, "fp8", 128, experts=128, topk=8, local_experts=16),
        Shape(50, 1280, 4096, "fp8", 128),
        Shape(50, 4096, 1024, "fp8", 128),
    ]
    assert [job.pick for job in jobs[:2]] == list(edited.values())
    assert all(job.exported and job.default for job in jobs)


@pytest.mark.parametrize(
    ("pattern", "old", "new", "cause"),
    [
        ("tileplan-export.json", '"problem"', '"other"', "export again"),
        ("tileplan-export.json", '"files"', '"other"', "is not the record of an export"),
        ("tileplan-export.json", '"predicted"', '"the engine\'s own"', "it is the engine's own"),
        ("tileplan-export.json", "304", "132", "export again for that GPU"),
        ("E=*.json", "}\n}", "", "is not a file of configs"),
        ("E=*.json", "num_warps", "warps", "it needs BLOCK_SIZE_M"),
    ],
)
def test_an_export_that_cannot_be_timed_says_why(plan, tmp_path, pattern, old, new, cause):
    folder = export(tmp_path / "configs", "mixtral-8x7b")
    for path in folder.glob(pattern):
        path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SystemExit, match=cause):
        plan(f"--export {folder}")


def test_integer_weights_are_named_and_left_out(plan, tmp_path):
    with pytest.raises(SystemExit, match=r"has no configs to time.*its types cannot be timed"):
        plan(f"--export {export(tmp_path / 'configs', 'kimi-k2.5')}")


def test_the_servers_refusal_is_passed_on(plan):
    with pytest.raises(SystemExit, match=r"mi999.*the profiles are"):
        plan("--dense 64x64 --device mi999")


def test_a_bundle_needs_no_installed_package(client, tmp_path):
    cli.main(["--dense", "64x64", "--bundle", str(tmp_path / "tune.pyz")])
    bare_python = [sys.executable, "-I", "-S"]
    ran = subprocess.run([*bare_python, "tune.pyz"], cwd=tmp_path, capture_output=True, text=True)
    assert "timing needs torch and Triton: No module named 'torch'" in ran.stderr
