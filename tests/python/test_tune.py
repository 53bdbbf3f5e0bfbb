"""tileplan.tune from a list, with a pretended GPU in its real worker process."""

import csv
import json
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from harness import wait_for

from tileplan.tune import cli
from tileplan.tune.plan import Job, Plan, Shape, Target
from tileplan.tune.results import Results

# A config's time is its BLOCK_SIZE_M, and its num_stages says how it misbehaves.
PRETENDED_BENCH = """
import os, time
from tileplan.tune.machine import Gpu, Machine
from tileplan.tune.results import Outcome

class Bench:
    machine = Machine(Gpu("AMD Instinct MI300X", "gfx942", 304), "3.9.0", "vllm")
    poisoned = False

    def __init__(self, kernels):
        pass

    def measure(self, shape, config):
        stages = config["num_stages"]
        self.poisoned |= stages == 5
        if self.poisoned or stages == 3:
            raise RuntimeError('no room;=1+1,"@a"\\t-b\\nsecond line')
        if stages == 4:
            os.kill(os.getpid(), 9)
        if stages == 6:
            time.sleep(600)
        if stages == 7:
            time.sleep(4)
        return Outcome(config["BLOCK_SIZE_M"], 7)

    def compile(self, shape, config):
        with open("compiled.txt", "a") as log:
            print(config["BLOCK_SIZE_M"], os.getpid(), file=log)
        if config["num_stages"] == 8:
            os.kill(os.getpid(), 9)
        if config["num_stages"] == 9:
            time.sleep(600)
        return Outcome()

    def is_usable(self):
        return not self.poisoned
"""
HEADER = (
    "source,device,arch,cu_count,family,dtype_a,dtype_b,dtype_out,layout,m,n,k,batch,experts,topk,"
    "block_m,block_n,block_k,num_warps,num_stages,waves_per_eu,group_m,split_k,matrix_instr,"
    "variant,time_us,samples,flag,scale_block,local_experts,ungated,kpack\n"
)
MI300X = Target("mi300x", "gfx942", 304, "3.9.0")
DENSE = Shape(8, 512, 1024)
OUT = Path("timings.csv")


def config(block_m, stages=2, **more):
    tile = {"BLOCK_SIZE_M": block_m, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 128}
    return tile | {"GROUP_SIZE_M": 1, "num_warps": 4, "num_stages": stages} | more


def write_list(*configs, shape=DENSE, default=None, target=MI300X):
    Path("list.json").write_text(Plan(target, [Job(shape, list(configs), default)]).to_json())


def tune(*flags):
    cli.main(["--from-list", "list.json", *flags])


def refusal(*flags):
    with pytest.raises(SystemExit) as stop:
        tune(*flags)
    return stop.value.code


def column(name):
    return [row[name] for row in csv.DictReader(OUT.read_text("utf-8-sig").splitlines())]


@pytest.fixture(autouse=True)
def pretended_gpu(tmp_path, monkeypatch):
    (tmp_path / "pretended.py").write_text(PRETENDED_BENCH)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "open_bench", __import__("pretended").Bench)


def test_rows_and_summary(capsys):
    amd = {"waves_per_eu": 0, "matrix_instr_nonkdim": 16, "kpack": 1}
    shape = Shape(8, 256, 7168, "fp8", 128, experts=64, topk=4, local_experts=8, ungated=True)
    write_list(config(32, **amd), config(16), shape=shape, default=config(64))
    tune()
    problem = (
        "tileplan,mi300x,gfx942,304,triton_moe_blockscale,fp8,fp8,bf16,mk_nk,8,256,7168,1,64,4"
    )
    assert OUT.read_text() == (
        f"{HEADER}{problem},32,64,128,4,2,0,1,1,16x16,vllm,32.000,7,,128,8,1,1\n"
        f"{problem},16,64,128,4,2,,1,1,,vllm,16.000,7,,128,8,1,\n"
        f"{problem},64,64,128,4,2,,1,1,,vllm,64.000,7,,128,8,1,\n"
    )
    out, err = capsys.readouterr()
    assert "16x64x128 in 16.0 us, pick 2.00x, default 4.00x" in out
    assert "Tuning took 0:00:" in out
    assert "3/3 configs" in err


def test_a_plain_dense_gemm_is_ours_and_a_default_that_was_picked_is_timed_once():
    write_list(config(16), default=config(16))
    tune()
    assert (column("family"), column("variant")) == (["triton"], ["tileplan"])


@pytest.mark.parametrize(
    ("stages", "flag"),
    [
        (3, "failed: RuntimeError: no room =1+1 @a -b"),
        (4, "failed: the process died (Killed)"),
        (5, "failed: RuntimeError: no room =1+1 @a -b"),
        (6, "failed: no result came in 1 s"),
    ],
    ids=["raises", "dies", "poisons the context", "hangs"],
)
def test_a_failure_costs_one_row(stages, flag):
    write_list(config(16, stages), config(32))
    tune("--timeout-s", "1")
    assert (column("flag"), column("time_us")) == ([flag, ""], ["", "32.000"])


def test_every_config_is_compiled_once_and_a_compiler_that_dies_costs_no_row(capsys):
    write_list(config(16, stages=8), config(32), config(64, stages=8), config(128))
    tune("--compilers", "3")
    compiled = [line.split() for line in Path("compiled.txt").read_text().splitlines()]
    assert sorted(int(block_m) for block_m, _ in compiled) == [16, 32, 64, 128]
    assert len({pid for _, pid in compiled}) > 1
    assert column("time_us") == ["16.000", "32.000", "64.000", "128.000"]
    assert capsys.readouterr().err.count("compiling ahead failed") == 1


@pytest.mark.parametrize(("count", "times"), [("1", ["", "32.000"]), ("0", ["16.000", "32.000"])])
def test_a_compilation_that_hangs_is_not_waited_for_twice(count, times):
    write_list(config(16, stages=9), config(32))
    tune("--compilers", count, "--timeout-s", "1")
    assert column("time_us") == times


def test_every_problem_has_its_pick_and_default_timed_before_any_has_the_rest():
    ranked = [config(block_m) for block_m in range(1, 41)]
    jobs = [Job(Shape(m, 64, 64), ranked, ranked[39], exported=ranked[9]) for m in (1, 2)]
    Path("list.json").write_text(Plan(MI300X, jobs).to_json())
    tune()
    assert column("block_m")[:6] == ["1", "2", "3", "4", "10", "40"]
    assert "".join(column("m")) == "".join(m * count for count in (6, 24, 10) for m in "12")


def test_a_time_limit_is_no_failure_and_the_same_command_resumes(capsys):
    jobs = [Job(DENSE, [config(16, stages=7)], None), Job(Shape(9, 8, 8), [config(32)], None)]
    Path("list.json").write_text(Plan(MI300X, jobs).to_json())
    tune("--time-limit-s", "3")
    out = capsys.readouterr().out
    assert "8x8 bf16, m=9: not timed" in out
    assert f"The time limit left {2 - len(column('m'))} configs" in out
    tune()
    assert column("time_us") == ["16.000", "32.000"]


def test_the_summary_names_where_an_export_does_harm(capsys):
    def job(m, n, exported, default):
        return Job(Shape(m, n, 64), [config(10)], default, exported)

    jobs = [job(1, 64, config(20), config(80)), job(2, 64, config(40), config(10))]
    jobs += [job(1, 128, config(104), config(100)), job(1, 256, config(16, 3), config(16))]
    Path("list.json").write_text(Plan(MI300X, jobs).to_json())
    tune()
    out = capsys.readouterr().out
    assert "64x64 bf16, m=1: 10x64x128 in 10.0 us, exported 2.00x, default 8.00x" in out
    assert "  64x64 bf16: 1.00x over 2, from 0.25x to 4.00x; SLOWER at m=2\n" in out
    assert "  128x64 bf16: 0.96x over 1, from 0.96x to 0.96x\n" in out
    assert "  256x64 bf16: FAILS at m=1\n" in out


def test_failures_are_tried_again_only_on_request():
    write_list(config(16, stages=3))
    assert "1 of 1 problems have no time" in refusal()
    refusal()
    assert len(column("flag")) == 1
    refusal("--retry-failed")
    assert len(column("flag")) == 2


@pytest.mark.parametrize(
    "kept_bytes", [0, 9, len(HEADER) - 1, len(HEADER), -130, -20, -2, -1, None]
)
def test_a_run_cut_anywhere_resumes_to_the_same_file(kept_bytes):
    write_list(config(16, kpack=2), config(32, kpack=2), config(64, kpack=2))
    tune()
    whole = OUT.read_bytes()
    OUT.write_bytes(whole[:kept_bytes])
    tune()
    assert OUT.read_bytes() == whole


def test_ctrl_c_keeps_what_was_timed():
    write_list(config(16), config(32, stages=6))
    program = (
        "import signal, pretended; from tileplan.tune import cli; cli.open_bench = pretended.Bench;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); cli.main()"
    )
    command = [sys.executable, "-c", program, "--from-list", "list.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: OUT.exists() and column("time_us"))
        process.send_signal(signal.SIGINT)
        assert "the same command resumes" in process.communicate(timeout=30)[1]
    assert (process.returncode, column("time_us")) == (130, ["16.000"])


def test_a_file_saved_with_a_mark_and_crlf_resumes(capsys):
    write_list(config(16))
    tune()
    OUT.write_bytes(b"\xef\xbb\xbf" + OUT.read_bytes().replace(b"\n", b"\r\n") + b",,,\r\n")
    tune()
    assert "0 configs timed, 0 failed, 1 already in the file" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "my notes", "does not start with the header"),
        (lambda text: text.replace(",", ";"), "does not start with the header"),
        (lambda text: text + "a,b\ncut", "timings.csv:3: it has 2 cells, not 32"),
        (lambda text: text.replace("16.000", "-16"), "timings.csv:2: time_us is -16"),
        (lambda text: text.replace(",7,", ",7,interpreted"), "interpreted and real times"),
    ],
)
def test_a_file_that_cannot_be_resumed_is_left_alone(spoil, cause):
    write_list(config(16))
    tune()
    OUT.write_text(spoilt := spoil(OUT.read_text()))
    assert cause in refusal()
    assert OUT.read_text() == spoilt


def test_two_runs_cannot_share_a_file():
    write_list(config(16))
    with closing(Results(OUT, interpreted=False)):
        assert "another run is writing timings.csv" in refusal()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (Target("mi355x", "gfx950", 304), "the plan is for mi355x (gfx950, 304 CUs)"),
        (Target("mi308x", "gfx942", 80), "--cu-count 304"),
    ],
)
def test_another_gpu_is_refused(target, cause):
    write_list(config(16), target=target)
    assert cause in refusal()
    assert not OUT.exists()


@pytest.mark.parametrize(
    ("target", "warnings"),
    [
        (MI300X, []),
        (Target("mi325x", "gfx942", 304), ["will be filed under mi325x"]),
        (Target("mi300x", "gfx942", 304, "3.6.0"), ["the plan is for Triton 3.6.0"]),
    ],
)
def test_a_near_miss_is_warned_of(target, warnings, capsys):
    write_list(config(16), target=target)
    tune()
    err = capsys.readouterr().err
    assert err.count("warning") == len(warnings)
    assert all(each in err for each in warnings)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 2', "format_version is 2"),
        ('"jobs"', '"other"', "it lacks 'jobs'"),
        ("}\n", "", "list.json is not a list of configs"),
        ('"baseline": "vllm"', '"baseline": "tgi"', "baseline is 'tgi'"),
        ('"m": 8', '"m": "8"', "m is '8'"),
        ('"num_warps": 4', '"num_warps": 0', "num_warps is 0"),
        ('"num_warps"', '"warps"', "it needs BLOCK_SIZE_M"),
        ('"mi300x"', json.dumps("=1+1"), "cannot name a device"),
    ],
)
def test_a_bad_list_is_named(old, new, cause):
    write_list(config(16))
    Path("list.json").write_text(Path("list.json").read_text().replace(old, new))
    assert cause in refusal()
