"""Results as a notebook shows them."""

import dataclasses
import json

import models
import pandas
import pytest
from harness import api

import tileplan
from tileplan import Deployment, KernelConfig, Problem, Workload, _decode

MODEL = Deployment(models.FOLDER / "deepseek-v3", tensor_parallel=8, device="h200")
WORKLOAD = Workload(1000, 200)
GEMM = Problem(32, 7168, 8192)
CALLS = {
    "GetServerInfo": lambda c: c.get_server_info(),
    "ListDevices": lambda c: c.list_devices(),
    "SelectKernels": lambda c: c.select_kernels([GEMM] * 50, top_k=5, explain=True),
    "PlanSchedules": lambda c: c.plan_schedules(
        [tileplan.ScheduleItem(GEMM, KernelConfig((32, 32, 64)))] * 50
    ),
    "PlanKernelTable": lambda c: c.plan_kernel_table(Problem(4096, 7168, 8192)),
    "PlanShardedGemm": lambda c: c.plan_sharded_gemm(GEMM, 8, "n"),
    "PlanShards": lambda c: c.plan_shards((64, 64), mesh=[8, 8], placements=[0, 1]),
    "PlanCompose": lambda c: c.plan_compose_of(CALLS["PlanShards"](c)),
    "PlanPadding": lambda c: c.plan_padding((50, 70), tile_side=32),
    "PlanVocab": lambda c: c.plan_vocab(50257, mesh=(1, 8)),
    "PlanCoreRange": lambda c: c.plan_core_range(32),
    "PlanTenstorrentMatmul": lambda c: c.plan_tenstorrent_matmul(
        chip="n150", kind="multicast_2d", m=512, k=4096, n=4096
    ),
    "PlanModel": lambda c: c.plan_model(MODEL),
    "SearchLayouts": lambda c: c.search_layouts(Deployment(MODEL.model), gpu_count=16),
    "ExportConfigs": lambda c: c.export_configs(dataclasses.replace(MODEL, force_triton=True)),
    "PredictServing": lambda c: c.predict_serving(MODEL, [Workload(1000, 200, n) for n in (1, 8)]),
    "SizeDeployment": lambda c: c.size_deployment(
        Deployment(MODEL.model), {"h200": 3, "mi300x": 2}, workload=WORKLOAD, requests_per_second=9
    ),
}


@pytest.mark.parametrize("method", api()[1])
def test_a_result_fits_in_a_few_lines(client, method):
    text = repr(CALLS[method](client))
    assert text.startswith(_decode.type_of(f"{method}Response").__name__ + "(")
    assert len(text) < 400, text


def test_a_choice_reads_at_a_glance(client):
    assert repr(client.select_kernel(GEMM)) == (
        "Choice(config=KernelConfig(tile=(32, 32, 512), ...), predicted_us=24.61, ...)"
    )


@pytest.mark.parametrize(
    "given", [Problem(1, 2, 3, "fp8", batch=4), tileplan.ParallelLayout(2, 4), WORKLOAD]
)
def test_what_a_caller_writes_is_shown_whole(given):
    assert eval(repr(given), vars(tileplan)) == given


@pytest.mark.parametrize(
    ("method", "column", "values"),
    [
        ("SelectKernels", "tile_m", lambda r: [c.config.tile.m for x in r for c in x.choices]),
        ("SearchLayouts", "decode_predicted_us", lambda r: [x.decode.predicted_us for x in r]),
        ("PredictServing", "concurrency", lambda _: [1, 8]),
        ("SizeDeployment", "price_per_hour", lambda r: [x.price_per_hour for x in r.choices]),
    ],
)
def test_pandas_takes_the_records_as_they_are(client, method, column, values):
    result = CALLS[method](client)
    records = result.to_records()
    assert list(pandas.DataFrame(records)[column]) == values(result)
    assert len({tuple(row) for row in records}) == 1 < len(records)
    assert json.loads(json.dumps(records)) == records, "every cell is a plain value"


def test_a_problem_that_failed_keeps_its_row(client):
    good, bad = client.select_kernels([GEMM, Problem(0, 1, 1)]).to_records()
    assert list(good) == list(bad)
    assert (good["rank"], good["error"]) == (1, None)
    assert (bad["problem_index"], bad["rank"], bad["tile_m"]) == (1, None, None)
    assert bad["error"].startswith("problems[1].m is 0")


def test_the_frontier_has_records_too(client):
    sizing = CALLS["SizeDeployment"](client)
    assert len(sizing.to_records(frontier=True)) == len(sizing.frontier) > len(sizing.choices)


def test_the_version_is_the_servers(client):
    assert tileplan.__version__ == client.get_server_info().version
