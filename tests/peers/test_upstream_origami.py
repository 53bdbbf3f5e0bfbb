"""tileplan.origami beside AMD's own package."""

import inspect
import random

import origami
import pytest
import torch
import upstream

import tileplan.origami

ANSWERS = "macrotile_m macrotile_n macrotile_k occupancy even_k grid_size number_of_cus"
ANSWERS = [*ANSWERS.split(), "wgm", "wgmxcc", "wgmxccchunk", "mi_dtype"]


def both(*arguments, **options):
    configs = upstream.pow2_configs()
    return [
        module.OrigamiMatmulSelector(configs, *arguments, upstream.GPU, **options)
        for module in [tileplan.origami, origami]
    ]


@pytest.fixture(params=["mi210", "mi300a", "mi300x", "mi300x-cpx", "mi355x", "rx7900xtx"])
def device(request, client, monkeypatch):
    monkeypatch.setenv("TILEPLAN_DEVICE", request.param)
    upstream.use_device(request.param)


def any_gemm(rng):
    """Nothing here must stream, and the output has the inputs' type, so we should not differ."""
    m = rng.choice([rng.randint(600, 9000), 2 ** rng.randint(10, 13)])
    n, k = 128 * rng.randint(5, 100), rng.choice([rng.randint(1, 9000), 2 ** rng.randint(6, 14)])
    options = {
        "a_stride": rng.choice([None, (k, 1), (1, m)]),
        "b_stride": rng.choice([None, (n, 1), (1, k)]),
        "batch": rng.choice([1, 1, 4]),
        "streamk": rng.random() < 0.5,
    }
    return (m, n, k, *[rng.choice([torch.float16, torch.bfloat16, torch.int8])] * 3), options


def test_the_selectors_agree(device):
    rng = random.Random(7470)
    for _ in range(150):
        arguments, options = any_gemm(rng)
        ours, theirs = ([getattr(s, name) for name in ANSWERS] for s in both(*arguments, **options))
        assert ours == theirs, (arguments, options)


def function_answers(module, selector):
    problem, hardware, configs = selector._problem, selector._hardware, selector._configs
    pick = module.select_config(problem, hardware, configs)
    answers = [result.latency for result in module.rank_configs(problem, hardware, configs)]
    answers.append(module.compute_perf_gflops(hardware, problem, pick.latency))
    for config in configs[::13]:
        answers.append(module.compute_total_latency(problem, hardware, config, hardware.N_CU // 2))
        answers.append(
            module.check_lds_capacity(hardware, config.mt, problem.a_dtype, problem.b_dtype)
        )
        for strategy in module.grid_selection_t:
            if strategy.name != "analytical":  # It can crash upstream.
                for cus in (hardware.N_CU, hardware.N_CU // 2):
                    answers.append(
                        module.select_grid_size(problem, hardware, config, strategy, cus)
                    )
                answers.append(module.select_reduction(problem, hardware, config, strategy).value)
    return answers


def test_the_functions_agree(device):
    rng = random.Random(7470)
    for _ in range(8):
        arguments, options = any_gemm(rng)
        ours, theirs = both(*arguments, **options)
        wanted = pytest.approx(function_answers(origami, theirs), rel=1e-9)
        assert function_answers(tileplan.origami, ours) == wanted, (arguments, options)


def test_no_limit_on_cus_means_all_of_them(client):
    upstream.use_device("mi300x")
    ours, theirs = both(7130, 6656, 512, *[torch.int8] * 3)

    def grids(module, selector, max_cus):
        given = selector._problem, selector._hardware
        strategy = module.grid_selection_t.k_split_aware
        return [module.select_grid_size(*given, c, strategy, max_cus) for c in selector._configs]

    assert grids(tileplan.origami, ours, 0) == grids(origami, theirs, 304)
    assert max(grids(origami, theirs, 0)) > 304


def test_at_decode_sizes_inferred_hints_predict_a_faster_pick(client):
    upstream.use_device("mi300x")
    ours, theirs = both(16, 8192, 8192, *[torch.bfloat16] * 3)
    assert theirs.macrotile_k < 64 <= ours.macrotile_k
    assert ours._result.latency < theirs._result.latency


def test_names_and_types_are_upstreams():
    for name in ["architecture_t", "data_type_t", "transpose_t", "grid_selection_t", "reduction_t"]:
        ours, theirs = (set(getattr(m, name).__members__) for m in [tileplan.origami, origami])
        assert ours >= theirs
    for dtype in origami.data_type_t:
        ours = tileplan.origami.data_type_t[dtype.name]
        assert tileplan.origami.datatype_to_bits(ours) == origami.datatype_to_bits(dtype)
        assert tileplan.origami.datatype_to_string(ours) == origami.datatype_to_string(dtype)
    ours, theirs = (
        [
            (p.name, p.default)
            for p in inspect.signature(m.OrigamiMatmulSelector).parameters.values()
        ]
        for m in [tileplan.origami, origami]
    )
    assert ours == theirs
