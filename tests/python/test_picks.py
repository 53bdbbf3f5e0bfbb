"""The vote, the engines' defaults, and what is said of a gain."""

import json
import random
from dataclasses import replace

import models
import pytest
import winners
from harness import BUILD, ROOT, Server, run

from tileplan import Client, Deployment, KernelConfig, Problem

BLOCK_FP8 = {"a_dtype": "fp8", "scale_block_n": 128, "scale_block_k": 128}


def experts(m, n, k, count, per_token, **types):
    return Problem(m, n, k, expert_count=count, experts_per_token=per_token, **types)


def kernel_of(problem):
    return "triton_moe" if problem.expert_count else "triton"


def knobs(config):
    return (*config.tile, config.num_warps, config.num_stages)


def rank(client, problem, device, **options):
    options = {"top_k": 1000, "explain": True} | options
    return client.select_kernels([problem], device=device, kernel=kernel_of(problem), **options)[0]


def figures(choice):
    terms = choice.explanation.terms
    return choice.predicted_us, terms["support"], terms["score_over_time"] * choice.predicted_us


# From an independent implementation: the default's time, support and score, and the pick's.
WORKED = [
    (
        "h100",
        experts(16, 768, 2048, 128, 8),
        (379.0, 9.444, 163.0),
        (16, 64, 128, 4, 4),
        (379.0, 9.444, 163.0),
    ),
    (
        "h100",
        experts(128, 768, 2048, 128, 8),
        (613.9, 5.848, 309.8),
        (16, 128, 128, 4, 3),
        (586.5, 13.56, 245.9),
    ),
    (
        "h100",
        experts(4096, 768, 2048, 128, 8),
        (1430, 11.96, 568.4),
        (128, 256, 64, 8, 4),
        (1306, 20.92, 473.8),
    ),
    (
        "h100",
        experts(256, 128, 2048, 512, 10, **BLOCK_FP8),
        (244.3, 8.289, 109.7),
        (16, 128, 128, 4, 3),
        (209.4, 15.00, 84.90),
    ),
    (
        "mi300x",
        experts(256, 256, 7168, 256, 8, **BLOCK_FP8),
        (482.7, 2.133, 340.9),
        (16, 128, 128, 4, 2),
        (396.2, 3.497, 261.0),
    ),
    (
        "mi300x",
        Problem(16, 4096, 4096, **BLOCK_FP8),
        (37.93, 4.098, 21.55),
        (32, 32, 128, 4, 2),
        (14.62, 32.01, 4.606),
    ),
]


def test_the_worked_values():
    constants = ROOT / "tests/data/calibration/vector_constants.json"
    with Server("--calibration", constants) as server, Client(server.address) as client:
        for device, problem, of_default, pick, of_pick in WORKED:
            choices = rank(client, problem, device).choices
            [default] = [each for each in choices if each.is_engine_default]
            assert knobs(choices[0].config) == pick
            assert figures(default) == pytest.approx(of_default, rel=6e-4)
            assert figures(choices[0]) == pytest.approx(of_pick, rel=6e-4)


def test_the_built_in_constants_give_the_same_picks(client):
    for device, problem, _, pick, _ in WORKED:
        assert knobs(rank(client, problem, device, top_k=1).best.config) == pick


def random_problem(rng):
    m, n, k = int(2 ** rng.uniform(0, 15)), 128 * rng.randint(1, 30), 128 * rng.randint(4, 60)
    if rng.random() < 0.25:
        return Problem(m, n, k, **BLOCK_FP8)
    types = rng.choice([{}, {"a_dtype": "fp8"}, BLOCK_FP8])
    count = rng.choice([8, 64, 256, 512])
    return experts(
        m,
        n,
        k,
        count,
        rng.choice([1, 2, 8]),
        local_expert_count=count // rng.choice([1, 8]),
        **types,
    )


@pytest.mark.parametrize("device", ["h100", "a100", "mi300x", "mi355x"])
@pytest.mark.parametrize("kernel", ["triton", "triton_moe"])
def test_bounds_never_hide_the_best(client, device, kernel):
    """Only a lone pick skips candidates, so it is compared with the first of two."""
    rng = random.Random(7471)
    problems = [
        each for each in (random_problem(rng) for _ in range(600)) if kernel_of(each) == kernel
    ]
    if device == "a100":
        problems = [
            replace(each, a_dtype="bf16", scale_block_n=None, scale_block_k=None)
            for each in problems
        ]
    one, two = (
        client.select_kernels(problems, device=device, kernel=kernel, top_k=k) for k in (1, 2)
    )
    assert len(problems) > 50
    assert [each.best for each in one] == [each.best for each in two]


@pytest.mark.parametrize("device", ["h100", "h200", "mi300x", "mi355x"])
def test_a_pick_is_never_predicted_slower_than_the_default(client, device):
    rng, kept_count = random.Random(7470), 0
    for problem in (random_problem(rng) for _ in range(40)):
        ranking = rank(client, problem, device)
        pick = ranking.best
        assert (
            replace(pick, explanation=None)
            == rank(client, problem, device, top_k=1, explain=False).best
        )
        [place] = [i for i, each in enumerate(ranking.choices) if each.is_engine_default]
        default = ranking.choices[place]
        assert (knobs(default.config), default.predicted_speedup) == (
            knobs(ranking.engine_default),
            1,
        )
        assert default.config.group_size_m == ranking.engine_default.group_size_m
        assert all(each.predicted_speedup >= 1 for each in ranking.choices[:place])
        assert pick.predicted_speedup == pytest.approx(default.predicted_us / pick.predicted_us)
        kept_count += pick.is_engine_default
        if problem.expert_count and not pick.is_engine_default:
            rows_each = problem.m * problem.experts_per_token / problem.expert_count
            groups = device.startswith("h") and rows_each > pick.config.tile.m
            assert pick.config.group_size_m == (16 if groups else 1)
    assert 0 < kept_count < 40


@pytest.mark.parametrize(
    ("device", "problem"),
    [
        ("rx9070xt", experts(1, 768, 2048, 128, 8)),
        ("rx9070xt", Problem(1, 4096, 4096, **BLOCK_FP8)),
        ("mi210", experts(1, 768, 2048, 128, 8)),
        ("rx7900xtx", experts(1, 1792, 4096, 8, 2)),
        ("a100", experts(1, 768, 2048, 128, 8, a_dtype="int8")),
        ("h100", experts(1, 768, 2048, 128, 8, b_dtype="int4", scale_block_k=128)),
    ],
)
def test_with_no_evidence_the_default_is_the_pick(client, device, problem):
    table = client.plan_kernel_table(
        replace(problem, m=1100), device=device, kernel=kernel_of(problem), max_configs=8
    )
    for m in (1, 4, 5, 20, 21, 33, 64, 97, 129, 513, 1100):
        ranking = rank(client, replace(problem, m=m), device, top_k=2)
        assert [each.is_engine_default for each in ranking.choices] == [True, False]
        assert knobs(table.lookup(m).config) == knobs(ranking.engine_default)


def test_a_callers_candidates_are_voted_on_and_the_margin_needs_the_default(client):
    device, problem, _, pick, _ = WORKED[4]
    tiles = [(16, 256, 128), pick[:3]]
    candidates = [KernelConfig(tile, num_warps=4, num_stages=2) for tile in tiles]
    ranking = rank(client, problem, device, candidates=candidates)
    assert [each.candidate_index for each in ranking.choices] == [1, 0]
    assert ranking.best.predicted_speedup == rank(client, problem, device).best.predicted_speedup


def test_only_a_kernel_with_a_default_has_a_gain(client):
    assert rank(client, Problem(64, 4096, 4096), "mi300x").best.predicted_speedup is None
    assert client.select_kernel(WORKED[5][1]).predicted_speedup is None
    assert rank(client, WORKED[5][1], "mi300x", cost_model="origami").best.predicted_speedup > 1


def test_a_plan_and_an_export_compare_with_their_own_engine(client):
    by_engine = {}
    for engine in ("vllm", "sglang"):
        deployment = Deployment(
            models.FOLDER / "mixtral-8x7b", device="mi300x", tensor_parallel=8, engine=engine
        )
        [gemm] = [
            each
            for each in client.plan_model(deployment, token_counts=[4096]).gemms
            if each.picks[0].config
        ]
        gains = client.export_configs(deployment).files[0].gains
        assert [each.first_m for each in gains] == [1, *(each.last_m + 1 for each in gains[:-1])]
        by_engine[engine] = gemm.picks[0], gains[-1]
    (ours, our_file), (theirs, their_file) = by_engine.values()
    assert ours.config == theirs.config
    problem = experts(4096, 1792, 4096, 8, 2)
    untuned = KernelConfig((64, 64, 32), num_warps=4, num_stages=2)
    untuned_us = rank(client, problem, "mi300x", candidates=[untuned]).best.predicted_us
    assert theirs.predicted_speedup == pytest.approx(untuned_us / theirs.predicted_us)
    assert their_file.predicted_speedup > 1.2 * our_file.predicted_speedup


def test_a_file_that_would_hold_only_the_default_is_not_made(client):
    deployment = Deployment(models.FOLDER / "mixtral-8x7b", device="mi210", tensor_parallel=8)
    for max_configs in (1, 8):
        export = client.export_configs(deployment, device_names="GPU", max_configs=max_configs)
        assert ([each.kind for each in export.files], export.folder_variable) == (["record"], "")
        assert export.default_paths == ("E=8,N=1792,device_name=GPU.json",)
        assert (
            "nothing to gain"
            in {each.name: each.message for each in export.omitted_gemms}["experts"]
        )
    assert client.export_configs(replace(deployment, engine="sglang")).folder_variable


def test_gains_are_put_in_words(tmp_path):
    flags = ["--kernel=triton_moe", "--experts=128", "--experts-per-token=8", "--device=h100"]
    shapes = ["16x768x2048", "128x768x2048"]
    default, close, caveat = run("tileplan", "select", *shapes, *flags).stdout.splitlines()[-3:]
    assert default.endswith("  the engine's default")
    assert close.endswith("about the same as the engine's default")
    assert "one kernel" in caveat
    flags = ["--kernel=triton", "--dtype=fp8", "--scale-block=128", "--device=mi300x"]
    assert "predicted 2.6x as fast" in run("tileplan", "select", "16x4096x4096", *flags).stdout
    model = [models.FOLDER / "deepseek-v3", "--device=mi300x", "--tp=8"]
    for words in (["plan", *model], ["export", *model, "-o", tmp_path]):
        printed = run("tileplan", *words).stdout
        assert all(each in printed for each in ("x as fast for M from 1 to ", "one kernel"))


@pytest.mark.skipif(BUILD.name == "sanitizers", reason="it judges 6,064 problems")
def test_with_its_own_model_left_out_no_set_is_worse_than_either_default(tmp_path):
    (tmp_path / "winners.csv").write_text(winners.HEADER + "".join(winners.rows()))
    found = json.loads(run("tileplan", "evaluate", tmp_path / "winners.csv", "--json").stdout)
    by_set = {}
    for row in found["picks"]:
        by_set.setdefault(row["data"].removeprefix("winners.csv, "), {})[row["predictor"]] = row
    # Of the NumPy implementation: problems, and the tile's share for SGLang, vLLM and the vote.
    wanted = {
        "NVIDIA, 16-bit experts": (1518, 3, 15, 38),
        "NVIDIA, FP8 experts": (692, 29, 13, 39),
        "NVIDIA, block-FP8 experts": (509, 31, 52, 67),
        "NVIDIA, dense block FP8": (1080, 33, 33, 61),
        "AMD, 16-bit experts": (559, 2, 35, 43),
        "AMD, FP8 experts": (410, 9, 12, 23),
        "AMD, block-FP8 experts": (144, 8, 33, 46),
        "AMD, dense block FP8": (1152, 15, 15, 60),
    }
    assert by_set.keys() == wanted.keys()
    for name, (count, sglang, vllm, vote) in wanted.items():
        *defaults, pick, file = by_set[name].values()
        assert (pick["problems"], *(round(100 * each["tile"]) for each in defaults)) == (
            count,
            sglang,
            vllm,
        )
        assert 100 * pick["tile"] == pytest.approx(vote, abs=3)
        for ours in (pick, file):
            assert all(ours[key] >= each[key] for each in defaults for key in ("tile", "config"))
            assert all(ours["steps"] <= each["steps"] for each in defaults)


def test_near_best_rows_are_judged_and_never_learnt_from(tmp_path):
    rows = "device,arch,family,dtype_a,m,n,k,experts,topk,"
    rows += "block_m,block_n,block_k,num_warps,num_stages,time_us,flag\n"
    for tile, flag in [
        ("32,128,128", "near_best"),
        ("16,128,128", "near_best"),
        ("64,128,64", "reference"),
    ]:
        rows += f"h100,sm90,triton_moe_up,16bit,128,768,2048,126,8,{tile},4,3,9,{flag}\n"
    (path := tmp_path / "near.csv").write_text(rows)
    found = json.loads(run("tileplan", "evaluate", path, "--json").stdout)["picks"]
    assert [(row["problems"], row["steps"]) for row in found] == [(1, 4), (1, 2), (1, 0), (1, 0)]
    assert "no usable rows" in run("tileplan", "calibrate", path, "-o", tmp_path / "c").stderr


@pytest.mark.parametrize("device", ["mi300x", "mi355x", "mi210"])
def test_one_token_is_never_slower_than_sixteen(client, device):
    rng = random.Random(7470)
    short = [KernelConfig((4, 64, 64)), KernelConfig((64, 64, 64))]
    for n, k in [
        (7168, 8192),
        *((64 * rng.randint(1, 200), 64 * rng.randint(1, 200)) for _ in range(8)),
    ]:
        problems = [Problem(m, n, k) for m in range(1, 18)]
        *few, sixteen, more = (each.best for each in client.select_kernels(problems, device=device))
        assert {(each.config, each.predicted_us) for each in few} == {
            (sixteen.config, sixteen.predicted_us)
        }
        table = client.plan_kernel_table(problems[-1], device=device)
        assert (table.lookup(1).config, table.lookup(17).config) == (sixteen.config, more.config)
        upstream = client.select_kernels(problems, device=device, cost_model="origami")
        assert [each.best for each in upstream[-2:]] == [sixteen, more]
        assert upstream[0].best.predicted_us > sixteen.predicted_us
        own = client.select_kernels(problems[:16], device=device, candidates=short)
        assert max(each.best.predicted_us for each in own) == own[-1].best.predicted_us


def test_a_logs_shares_follow(tmp_path):
    (tmp_path / "log.csv").write_text("m,n,k\n1,7168,8192\n16,7168,8192\n")
    assert (
        run("tileplan", "select", "--from", tmp_path / "log.csv", "--device=mi300x").stdout.count(
            "50.0%"
        )
        == 2
    )
