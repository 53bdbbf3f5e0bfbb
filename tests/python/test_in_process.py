"""With no server, the process's own answers are a server's."""

import dataclasses
import os
import random
import sys
from types import SimpleNamespace

import alone
import pytest
from harness import BIN, Server, api, message_class
from sample_requests import REQUESTS

import tileplan
from tileplan import Client, KernelConfig, Problem, _api, _in_process, origami

pytestmark = pytest.mark.skipif(
    alone.IS_SANITIZED and "LD_PRELOAD" not in os.environ,
    reason="./dev runs this file by itself, with the sanitizers' library loaded",
)
SIDES = [16, 32, 64, 128, 256]


@pytest.fixture(scope="module")
def local():
    with pytest.MonkeyPatch.context() as patch, alone.closed_address() as closed:
        patch.setattr(_in_process, "DEFAULT_ADDRESS", closed)
        patch.setattr(_in_process, "_core", None)
        for name in [name for name in os.environ if name.startswith("TILEPLAN_")]:
            patch.delenv(name)
        patch.setenv("PATH", str(BIN))
        patch.setenv("TILEPLAN_DEVICE", "mi300x")
        client = Client(cache_bytes=0)
        assert client._core()
    return client


@pytest.fixture(scope="module")
def remote():
    with Server("--device", "mi300x") as server, Client(server.address, cache_bytes=0) as client:
        yield client


def outcome(call, *args, **kwargs):
    try:
        return call(*args, **kwargs)
    except tileplan.TileplanError as error:
        return type(error), str(error), error.reason, error.field


def damaged(request, rng):
    place = rng.randrange(len(request) + 1)
    return request[:place] + rng.randbytes(rng.randint(1, 2)) + request[place + rng.randint(0, 2) :]


@pytest.mark.parametrize("method", api()[1])
def test_every_rpc_gives_the_same_bytes_or_the_same_error(local, remote, method):
    rng = random.Random(method)
    requests = [
        message_class(f"{method}Request")(**fields).SerializeToString()
        for fields in REQUESTS[method]
    ]
    requests += [damaged(rng.choice(requests), rng) for _ in range(40)]
    requests.append(bytes(local.get_server_info().limits.max_request_bytes + 1))
    path, kinds = _api.method(method).path, set()
    for request in requests:
        ours = outcome(local._transport.call, path, request)
        assert ours == outcome(remote._transport.call, path, request)
        kinds.add(type(ours))
    assert kinds == {bytes, tuple}


def some_size(rng):
    return rng.choice([rng.randint(1, 2 ** rng.randint(0, 15))] * 30 + [0, 2**40, 2**63, 1.5])


def some_tile(rng):
    return tuple(rng.choice(SIDES * 20 + [0, 48, 4096]) for _ in "mnk")


def test_the_short_cut_gives_the_servers_pick(local, remote):
    rng, picked_count = random.Random(1), 0
    tiles = [some_tile(rng) for _ in range(12)]
    lists = [None, None, [], tiles[:1], tiles[:6], [list(each) for each in tiles[6:]]]
    lists.append([KernelConfig(each, num_warps=8, num_stages=3) for each in tiles[3:9]])
    for _ in range(3000):
        kernel = rng.choice([None, None, "triton", "triton_moe", "aiter"])
        experts = {"expert_count": 64, "experts_per_token": 4} if kernel == "triton_moe" else {}
        problem = Problem(
            *(some_size(rng) for _ in "mnk"),
            rng.choice(["bf16", "fp8", "f32"] * 5 + ["bf17", ["bf16"]]),
            batch=rng.choice([None] * 9 + [1, 1.0, 4, 0]),
            a_major=rng.choice([None] * 5 + ["k", "mn", "kk"]),
            **experts,
        )
        options = {
            "kernel": kernel,
            "candidates": rng.choice(lists),
            "device": rng.choice([None, "mi355x", "h100", "mi210"] * 4 + ["none"]),
            "cu_limit": rng.choice([None] * 9 + [64.0, 64, 9999]),
        }
        ours = outcome(local.select_kernel, problem, **options)
        theirs = outcome(lambda: remote.select_kernels([problem], **options)[0].best)  # noqa: B023
        if options["cu_limit"] != 64 or isinstance(theirs, tileplan.Choice):
            assert ours == theirs, (problem, options)
        picked_count += isinstance(ours, tileplan.Choice)
    assert 300 < picked_count < 2700


def test_a_list_that_has_changed_is_read_again(local):
    problem, tiles = Problem(4096, 4096, 4096), [(16, 16, 16), (32, 32, 32), (16, 16, 32)]
    assert local.select_kernel(problem, candidates=tiles).config.tile == (32, 32, 32)
    tiles[1] = (128, 128, 64)
    assert local.select_kernel(problem, candidates=tiles).config.tile == (128, 128, 64)
    sides = [64, 64, 64]
    tiles[1] = KernelConfig(sides)
    assert local.select_kernel(problem, candidates=tiles).config.tile == (64, 64, 64)
    sides[0] = 128
    assert local.select_kernel(problem, candidates=tiles).config.tile == (128, 64, 64)


@pytest.fixture
def ask_both(local, remote, monkeypatch):
    monkeypatch.setenv("TILEPLAN_DEVICE", "mi300x")

    def ask(call, *args):
        answers = []
        for client in (local, remote):
            tileplan.set_default_client(client)
            answers.append(outcome(call, *args))
        assert answers[0] == answers[1], args
        return answers[0]

    yield ask
    tileplan.set_default_client(None)


def triton_configs(tiles):
    names = "BLOCK_M", "BLOCK_N", "BLOCK_K"
    return [SimpleNamespace(kwargs=dict(zip(names, tile, strict=True))) for tile in tiles]


def launch_of(configs, sizes, dtype, streamk):
    selector = origami.OrigamiMatmulSelector(configs, *sizes, *[dtype] * 3, 0, streamk=streamk)
    given = selector._problem, selector._hardware, selector._result.config
    strategy = origami.grid_selection_t["k_split_aware" if streamk else "data_parallel"]
    # One call gives what upstream's three steps do.
    assert selector.grid_size == origami.select_grid_size(*given, strategy)
    mapping = origami.select_workgroup_mapping(*given, selector.grid_size)
    assert (selector.wgmxccchunk, selector.wgmxcc, selector.wgm) == dataclasses.astuple(mapping)
    assert selector._result == origami.select_config(*given[:2], selector._configs)
    return selector._result, selector.grid_size, mapping


def test_the_selector_gives_the_servers_launch(ask_both):
    rng = random.Random(2)
    configs = triton_configs(rng.choices(SIDES, k=3) for _ in range(40))
    for _ in range(150):
        rng.choice(configs).kwargs["BLOCK_M"] = rng.choice(SIDES)  # In place.
        sizes = [rng.randint(1, 2 ** rng.randint(4, 14)) for _ in "mnk"]
        dtype = rng.choice(["torch.bfloat16", "torch.float32"])
        result, *_ = ask_both(launch_of, configs, sizes, dtype, rng.random() < 0.5)
        assert dataclasses.astuple(result.config.mt) in [(*c.kwargs.values(),) for c in configs]


def test_the_selector_sees_a_config_that_has_changed(ask_both):
    configs = triton_configs([(64, 64, 64)])
    for side in (64, 128):
        configs[0].kwargs["BLOCK_M"] = side
        result, *_ = ask_both(launch_of, configs, (4096, 4096, 4096), "torch.float16", False)
        assert result.config.mt.m == side


def test_the_selector_makes_one_call(server, client):
    configs, types = triton_configs([(64, 64, 64), (128, 128, 64)]), ["torch.bfloat16"] * 3

    def call_count():
        return server.metric("tileplan_calls_total")

    client.get_server_info()
    before = call_count()
    selector = origami.OrigamiMatmulSelector(configs, 1234, 4321, 777, *types, 0)
    assert min(selector.macrotile_m, selector.grid_size, selector.wgm) > 0
    assert call_count() == before + 1


def test_a_latency_is_the_servers(ask_both):
    rng, kinds = random.Random(3), set()
    hardware = ask_both(origami.get_hardware_for_device)
    problem, config = origami.problem_t(), origami.config_t()
    for _ in range(1500):
        problem.size = origami.dim3_t(*(some_size(rng) for _ in "mnk"))
        problem.a_dtype = rng.choice(list(origami.data_type_t))
        problem.a_transpose = rng.choice(list(origami.transpose_t))
        problem.batch = rng.choice([1, 1, 1, 8])
        config.mt = origami.dim3_t(*some_tile(rng))
        config.cache_hints_b = rng.choice([0, 4, origami.config_t().cache_hints_b])
        config.grid_selection = rng.choice(list(origami.grid_selection_t))
        hardware.compute_clock_ghz = rng.choice([1.7, 2.1])
        cu_limit = rng.choice([304, 304, 100, 999])
        cycles = ask_both(origami.compute_total_latency, problem, hardware, config, cu_limit)
        kinds.add(isinstance(cycles, float) and 1 + (cycles == sys.float_info.max))
    assert kinds == {False, 1, 2}


def test_flushing_denormals_changes_no_answer(local, remote):
    torch = pytest.importorskip("torch")
    far = Problem(2**24, 2**17, 2**17, expert_count=2, experts_per_token=1)
    options = {"kernel": "triton_moe", "device": "h100", "explain": True}
    expected = remote.select_kernels([far], **options)
    assert torch.set_flush_denormal(True)
    try:
        assert local.select_kernels([far], **options) == expected
        assert sys.float_info.min / 2 == 0, "the caller's setting is kept"
    finally:
        torch.set_flush_denormal(False)
