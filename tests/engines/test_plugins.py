"""Each real engine loads our plugin by its entry point."""

from dataclasses import replace

import fake_gpu
import in_engine
import pytest

from tileplan.tune.plan import Shape
from tileplan.tune.planning import problem_of

pytestmark = pytest.mark.parametrize("engine", ["vllm", "sglang"])

# Neither engine ships a file for these on AMD.
UNTUNED = [
    Shape(200, 384, 2560, experts=48, topk=6),
    Shape(200, 192, 4096, "fp8", 64, experts=128, topk=8),
    Shape(200, 336, 1024, experts=512, topk=22, ungated=True),
    Shape(20, 1280, 4096, "fp8", 128),
]
# Both ship DeepSeek-V3's for the MI300X.
TUNED = [Shape(200, 256, 7168, "fp8", 128, experts=256, topk=8), Shape(20, 7168, 256, "fp8", 128)]
PARALLEL = Shape(256, 1536, 4096, "fp8", 128, experts=128, topk=8, local_experts=16)


def predicted(client, shape, device="mi300x"):
    kernel = "triton_moe" if shape.experts else "triton"
    problem = problem_of(replace(shape, m=16384))
    table = client.plan_kernel_table(problem, device=device, kernel=kernel, max_configs=8)
    return table.lookup(shape.m).config.triton_options()


def test_a_live_server_fills_in_where_no_file_was_measured(engine, server, client):
    batches = [replace(shape, m=m) for shape in UNTUNED for m in (1, 33, 5000, 100_000)]
    # The plugin is told of no device, so it describes the faked one.
    seen, log = fake_gpu.run(
        *(engine, "gfx942", in_engine.serve, UNTUNED + TUNED, batches, PARALLEL),
        TILEPLAN_SERVER=server.address,
    )
    assert "tileplan leaves" not in log
    assert not seen["grpc_at_start"]
    ours = [predicted(client, shape) for shape in UNTUNED]
    assert seen["found"] == ours + seen["own"][len(UNTUNED) :]
    assert all(config not in seen["own"] for config in ours)
    assert (seen["later"], seen["later_calls"]) == ([predicted(client, s) for s in batches], 0)
    all_local = replace(PARALLEL, experts=PARALLEL.local_experts, local_experts=0)
    assert seen["parallel"] == predicted(client, PARALLEL) != predicted(client, all_local)
    assert seen["overridden"] == {"BLOCK_SIZE_M": 7}
    assert seen["invariant"][0] == seen["invariant"][1] != ours[0]
    if engine == "sglang":
        assert seen["forward"] == (ours[0], (None, None))


def test_it_loads_before_the_layers_do(engine, server, client):
    variables = {"TILEPLAN_SERVER": server.address, "FAKE_EARLY": 1}
    shapes = UNTUNED[0], UNTUNED[-1]
    found, log = fake_gpu.run(engine, "sm90", in_engine.start_early, shapes, **variables)
    assert found == [predicted(client, shape, "h100") for shape in shapes], log


def test_with_the_server_stopped_the_engine_keeps_its_default(engine, tmp_path):
    seen, log = fake_gpu.run(
        engine, "gfx950", in_engine.start, UNTUNED * 2, TILEPLAN_SERVER=f"unix:{tmp_path}/s"
    )
    assert seen["wrapped"] == [True, True]
    assert seen["found"] == seen["own"]
    assert log.count("tileplan leaves") == log.count(f"no answer from unix:{tmp_path}") == 1


def test_functions_that_have_moved_are_left_alone(engine, server):
    seen, log = fake_gpu.run(
        engine, "gfx942", in_engine.start_after_a_move, UNTUNED, TILEPLAN_SERVER=server.address
    )
    assert (seen["wrapped"], seen["found"]) == ([False, False], seen["own"])
    assert log.count("no longer takes w1_shape") == log.count("no longer takes N") == 1


def test_without_the_variable_nothing_happens(engine):
    seen, _ = fake_gpu.run(engine, "gfx942", in_engine.start, UNTUNED)
    assert (seen["plugin"], seen["wrapped"], seen["grpc"]) == (True, [False, False], False)
