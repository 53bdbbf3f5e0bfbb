"""The fit of serving time, on runs that are made from the built-in constants."""

import csv
import itertools
import json
import re

import models
import pytest
from harness import ROOT, run

from tileplan import Deployment, Workload

KERNELS = "device,dtype,m,n,k,time_us\n"


def runs_of(client, name, slowdown=1):
    for tp, tokens, clients in itertools.product((2, 8), (500, 4000), (2, 32)):
        deployment = Deployment(
            models.config(name), device="h200", tensor_parallel=tp, quantization="fp8"
        )
        (point,) = client.predict_serving(deployment, Workload(tokens, 500, clients)).points
        yield {
            **{"model": name, "device": "h200", "engine": "vllm", "tp": tp, "dp": 1, "ep": 1},
            **{"dense_dtype": "fp8", "expert_dtype": "fp8", "max_batched_tokens": 8192},
            **{"input_tokens": tokens, "output_tokens": 500, "concurrency": clients},
            "ttft_ms": slowdown * point.time_to_first_token_ms,
            "tpot_ms": slowdown * point.time_per_output_token_ms,
        }


def fit(folder, rows):
    with open(folder / "serving.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    outputs = folder / "constants.json", folder / "predictions.csv"
    return run("fit-serving", *outputs, folder, ROOT / "tests/data")


def median_errors(report, row):
    return [float(error) for error in re.findall(rf"^{row} +\d+ +([\d.]+) /", report, re.M)]


def test_a_family_is_judged_by_a_fit_that_never_saw_it(client, tmp_path):
    rows = [*runs_of(client, "llama-3.1-70b"), *runs_of(client, "mixtral-8x7b", 2)]
    report = fit(tmp_path, rows).stdout
    fitted, validated = median_errors(report, "mixtral")
    assert 35 < validated < 65 and fitted < validated / 2
    constants = json.loads((tmp_path / "constants.json").read_text())
    built_in = json.loads((ROOT / "server/llm/timing/data/constants.json").read_text())
    assert constants.keys() == built_in.keys()
    error = median_errors(report, "NVIDIA")[1] / 100
    assert constants["typical_error"][2] == pytest.approx(error, abs=0.006)


def test_reserved_runs_are_judged_and_move_nothing(client, tmp_path):
    rows = list(runs_of(client, "llama-3.1-70b"))
    fit(tmp_path, rows)
    alone = (tmp_path / "constants.json").read_text()
    reserved = [*runs_of(client, "qwen3-235b-fp8", 3), rows[0] | {"device": "mi325x"}]
    assert "Reserved for testing" in fit(tmp_path, rows + reserved).stdout
    assert (tmp_path / "constants.json").read_text() == alone


def test_a_kernels_constants_are_recovered(client, tmp_path):
    lines = [KERNELS]
    for m, n, k in itertools.product((1, 64, 4096), (512, 8192), (1024, 16384)):
        memory_us = 2 * (n * k + m * (n + k)) / (4.8e6 * 0.6)
        compute_us = 2 * m * n * k / (989.4e6 * 0.4)
        lines += [f"h200,bf16,{m},{n},{k},{7 + k / 1024 + abs(memory_us + 1j * compute_us)}\n"]
    (tmp_path / "library_gemms.csv").write_text("".join(lines))
    report = fit(tmp_path, list(runs_of(client, "llama-3.1-70b"))).stdout
    assert median_errors(report, "GEMMs")[0] < 1
    constants = json.loads((tmp_path / "constants.json").read_text())
    assert constants["gemm_memory"][2] == pytest.approx(0.6, rel=0.03)


@pytest.mark.parametrize(
    "change", [{"model": "absent"}, {"tpot_ms": "-1"}, {"engine": "other"}, {"dense_dtype": "fp3"}]
)
def test_a_bad_row_is_named_and_nothing_is_written(client, tmp_path, change):
    rows = list(runs_of(client, "llama-3.1-70b"))
    done = fit(tmp_path, [rows[0], rows[1] | change])
    assert done.returncode == 1 and "serving.csv:3" in done.stderr
    assert not (tmp_path / "constants.json").exists()
