"""`tileplan size`, and the result files that `--runs` reads."""

import json
import re
import shlex

import models
import pytest
from harness import ROOT, run

import tileplan

LLAMA = models.FOLDER / "llama-3.1-70b"
RUNS = ROOT / "tests/data/runs"
GOAL = ["--input-tokens", 4000, "--output-tokens", 500, "--requests-per-second", 30]
LIMITS = ["--ttft-ms", 2000, "--tpot-ms", 50]
PRICES = ["--device", "mi300x=2.0", "--device", "mi355x=3.5", "--device", "h200=3.0"]
RESULT = {"completed": 160, "total_input_tokens": 160_000, "total_output_tokens": 32_010}
RESULT |= {"mean_ttft_ms": 300.0, "mean_tpot_ms": 20.0, "request_throughput": 3.74}
VLLM = RESULT | {"max_concurrency": 16, "request_rate": "inf", "failed": 0}
SGLANG = RESULT | {"max_concurrency": 20, "concurrency": 15.8, "request_rate": float("inf")}
SGLANG |= {"random_range_ratio": 0.8, "server_info": None, "accept_length": None}


def size(*args, model=models.FOLDER / "deepseek-v3"):
    return run("tileplan", "size", model, *args)


def plan(*args, lengths=(1000, 200, 16)):
    flags = zip(("--input-tokens", "--output-tokens", "--concurrency"), lengths, strict=True)
    words = [word for pair in flags for word in pair]
    return run("tileplan", "plan", LLAMA, "--device", "h200", "--tp", 2, *words, *args)


def times(*args, **more):
    done = plan("--json", *args, **more)
    assert done.returncode == 0, done.stderr
    point = json.loads(done.stdout)["serving"]
    return point["time_to_first_token_ms"], point["time_per_output_token_ms"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "runs.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return save


def test_the_first_screen_has_the_choices_and_both_commands():
    text = size(*PRICES, *GOAL, *LIMITS).stdout
    best = json.loads(size(*PRICES, *GOAL, *LIMITS, "--json").stdout)["choices"][0]
    lines = text.splitlines()
    assert len(lines) <= 30
    device, _, replicas, gpus, _, ttft, tpot, _, _, price, *_ = re.split(r"\s{2,}", lines[4])
    assert (device, int(replicas), int(gpus)) == (
        best["device"]["name"],
        best["replica_count"],
        best["gpu_count"],
    )
    assert float(price) == best["price_per_hour"]
    for shown, name in ((ttft, "time_to_first_token_ms"), (tpot, "time_per_output_token_ms")):
        assert float(shown.replace(",", "")) == float(f"{best['serving'][name]:.2g}")
    serve, bench = (shlex.split(line) for line in lines if line.startswith("vllm "))
    assert serve[3:] == best["launch"]["flags"]
    assert bench[4] == serve[2] and bench[5:] == best["serving"]["benchmark_command"][5:]
    assert "predicted" in text and "headroom" in text


def test_every_node_and_every_choice_has_its_command():
    args = ["--device", "h100", "--gpus", 16, *GOAL[:4]]
    choices = json.loads(size(*args, "--json").stdout)["choices"]
    assert size(*args).stdout.count("vllm serve") == 2
    assert size(*args, "--all").stdout.count("vllm serve") == 2 * len(choices) > 2


def test_no_choice_exits_with_the_reason_and_still_draws_the_page(tmp_path):
    done = size(*PRICES, *GOAL, "--tpot-ms", 1, "--html", tmp_path / "page.html")
    assert done.returncode == 1 and done.stdout.count("the nearest is") == 3
    assert (tmp_path / "page.html").read_text().count("<polyline") == 3


def test_a_device_file_takes_a_price_and_its_name_stays_text(tmp_path):
    name = "<b>'x' $(y)"
    (tmp_path / "a=b.json").write_text(json.dumps({"name": name, "base_profile": "h200"}))
    page = tmp_path / "page.html"
    text = size("--device-file", f"{tmp_path}/a=b.json=2.5", *GOAL, "--html", page).stdout
    assert "price/hour" in text and name not in page.read_text()
    bench = next(line for line in text.splitlines() if line.startswith("vllm bench"))
    assert f"tileplan_device={name}" in shlex.split(bench)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (GOAL[:4], "--requests-per-second"),
        ([*GOAL, "--gpus", 8], "--requests-per-second"),
        (GOAL[2:], "--input-tokens"),
        ([*GOAL, "--tpot-ms", 0], "above 0"),
        ([*GOAL, "--device", "h100=$2"], "mi300x=2.5"),
        ([*GOAL, "--device", "h100=0"], "mi300x=2.5"),
        ([*GOAL, "--runs", RUNS / "vllm.jsonl", "--runs-layout", "8"], "tp8,EP"),
    ],
)
def test_usage_errors(args, words):
    done = size("--device", "h200", *args)
    assert done.returncode == 2 and words in done.stderr


def test_layouts_marks_ties_and_takes_a_workload():
    args = ["layouts", models.FOLDER / "deepseek-v3", "--device", "h200", "--concurrency", 32]
    layouts = json.loads(run("tileplan", *args, "--json").stdout)["layouts"]
    rates = [each["serving"]["output_tokens_per_second"] for each in layouts if each["fits"]]
    text = run("tileplan", *args, "--all").stdout
    ties = sum(abs(rate / rates[0] - 1) <= 0.05 for rate in rates[1:])
    assert len(re.findall(r"  tie\b", text)) == ties > 0
    assert "32 requests of 1,024 tokens in" in text


@pytest.mark.parametrize("name", ["vllm", "sglang"])
def test_a_real_result_comes_back_as_measured(client, name):
    path = RUNS / f"{name}.jsonl"
    result = json.loads(path.read_text())
    got = times("--engine", name, "--runs", path, lengths=(200, 20, 4))
    assert got == pytest.approx((result["mean_ttft_ms"], result["mean_tpot_ms"]), rel=0.02)
    deployment = tileplan.Deployment(LLAMA, device="h200", engine=name, tensor_parallel=2)
    workload, runs = tileplan.Workload(200, 20, 4), tileplan.read_runs(path)
    (point,) = client.predict_serving(deployment, workload, runs=runs).points
    assert (point.time_to_first_token_ms, point.time_per_output_token_ms) == got


DETAILS = {"itls": [[0.01] * 2000] * 1000, "generated_texts": ['}]"\\', "{["]}
LINE = json.dumps(VLLM).encode()


@pytest.mark.parametrize(
    "content",
    [
        VLLM,
        SGLANG,
        VLLM | DETAILS,
        [VLLM, VLLM],
        LINE + b"\r\n\r\n" + LINE,
        LINE + LINE,
        b"\xef\xbb\xbf" + json.dumps(VLLM, indent=2).encode(),
    ],
    ids=["vllm", "sglang", "detailed", "list", "lines", "joined", "bom"],
)
def test_each_way_of_saving_gives_the_same(client, saved, content):
    path = saved(content)
    assert times("--runs", path) == pytest.approx((300, 20))
    deployment = tileplan.Deployment(LLAMA, device="h200", tensor_parallel=2)
    workload = tileplan.Workload(1000, 200, 16)
    point = client.plan_model(deployment, workload=workload, runs=tileplan.read_runs(path)).serving
    assert point.time_per_output_token_ms == pytest.approx(20)


@pytest.mark.parametrize(
    "changes",
    [
        {"max_concurrency": None},
        {"max_concurrency": 500, "request_rate": 3.74},
        {"completed": 64, "total_input_tokens": 64_000, "total_output_tokens": 12_801},
    ],
)
def test_an_open_loop_or_a_short_run_corrects_only_the_later_tokens(saved, changes):
    assert times("--runs", saved(VLLM | changes)) == pytest.approx((times()[0], 20))


def test_equal_lengths_are_recognised(saved):
    for result in (VLLM | {"total_output_tokens": 32_000}, SGLANG | {"random_range_ratio": 1.0}):
        path = saved(result | {"mean_ttft_ms": 900})
        assert times("--runs", path, "--equal-lengths") == pytest.approx((900, 20))


@pytest.mark.parametrize(
    "server",
    [{"dp_size": 2, "enable_dp_attention": True}, {"dp_size": 1, "attn_dp_size": 2}],
)
def test_sglangs_own_layout_is_read(saved, server):
    def outcome(result, *args):
        command = ["layouts", models.FOLDER / "deepseek-v3", "--device=h200", "--engine=sglang"]
        done = run("tileplan", *command, "--json", "--runs", saved(result), *args)
        return json.loads(done.stdout)["layouts"]

    recorded = outcome(SGLANG | {"server_info": {"tp_size": 8, "ep_size": 8} | server})
    assert recorded == outcome(SGLANG, "--runs-layout", "tp 8, attention dp 2, EP 8")
    assert recorded != outcome(SGLANG)


def test_another_engines_run_is_warned_of():
    assert "is of SGLang" in plan("--runs", RUNS / "sglang.jsonl").stdout
    assert "is of SGLang" not in plan("--runs", RUNS / "sglang.jsonl", "--engine=sglang").stdout


def test_an_unmeasured_layout_says_so_on_the_first_screen():
    assert "partly unmeasured" in plan("--pp", 2).stdout
    assert "unmeasured" not in plan().stdout


def test_failed_requests_are_warned_of(saved):
    assert "3 of the requests failed" in plan("--runs", saved(VLLM | {"failed": 3})).stdout


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (VLLM | {"completed": 0}, "completed is 0"),
        (VLLM | {"mean_tpot_ms": None}, "mean_tpot_ms is missing"),
        (VLLM | {"mean_ttft_ms": float("nan")}, "mean_ttft_ms"),
        (VLLM | {"spec_decode_acceptance_length": 1.8}, "set mtp"),
        (VLLM | {"tileplan_layout": "tp3"}, "illegal"),
        (LINE[:-20], "truncated"),
        (b"", "no result"),
        (b"=== Serving Benchmark Result ===", "not what it printed"),
        (json.dumps(VLLM).encode("utf-16"), "UTF-16"),
        (LINE * 257, "more than 256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(saved, content, words):
    done = plan("--runs", saved(content))
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr and "runs.json" in done.stderr
