"""A fleet's worth of calls: sharing, overload, and each limit."""

import contextlib
import json
import os
import resource

import grpc
import models
import pytest
from harness import BUILD, PATIENCE_S, Server, api, fake_hip, message_class, wait_for

GEMM = {"m": 64, "n": 4096, "k": 4096, "a_dtype": "bf16"}
TILE = {"tile": {"m": 64, "n": 64, "k": 64}}
MI300X = {"device": {"name": "mi300x"}}


def deployment(**fields):
    return {"config_json": json.dumps(models.config("deepseek-v3")).encode(), **fields}


@contextlib.contextmanager
def held_server(folder, *flags):
    """Its probe waits on a pipe, and with it each call that names no device, until it is let go."""
    variables = fake_hip(folder, "gfx942 304 8")
    os.mkfifo(variables["FAKE_HIP_LOG"])
    with (
        Server("--probe-timeout-s=600", *flags, until="listening", **variables) as server,
        contextlib.ExitStack() as pipes,
    ):
        yield (
            server,
            lambda: pipes.callback(os.close, os.open(variables["FAKE_HIP_LOG"], os.O_RDWR)),
        )


def start_call(server, method, timeout=PATIENCE_S, **fields):
    """The reply comes as bytes."""
    path = f"/{api()[1][method].containing_service.full_name}/{method}"
    request = message_class(f"{method}Request")(**fields).SerializeToString()
    return server.channel.unary_unary(path).future(request, timeout=timeout)


def test_a_thousand_equal_calls_are_computed_once(tmp_path):
    request = {"deployment": deployment(tensor_parallel=8), "token_counts": [1, 4096]}
    with held_server(tmp_path, "--max-waiting-calls=1") as (server, let_go):
        calls = [start_call(server, "PlanModel", **request) for _ in range(1000)]
        wait_for(lambda: server.metric("tileplan_waiting_callers") == 1000)
        let_go()
        (reply,) = {call.result() for call in calls}
        assert start_call(server, "PlanModel", **request).result() == reply
        sources = ["computed", "shared", "cache"]
        assert [server.metric("tileplan_answers_total", source=each) for each in sources] == [
            1,
            999,
            1,
        ]
    assert message_class("PlanModelResponse").FromString(reply).device.cu_count == 304


def test_excess_is_refused_and_callers_who_leave_make_room(tmp_path):
    with held_server(tmp_path, "--max-waiting-calls=2") as (server, let_go):

        def await_waiting(count):
            wait_for(lambda: server.metric("tileplan_waiting_calls") == count)

        staying, leaving = (
            start_call(server, "SelectKernels", problems=[GEMM] * n) for n in (1, 2)
        )
        await_waiting(2)
        refusal = server.refusal("SelectKernels", problems=[GEMM] * 3)
        assert (refusal.reason, refusal.code) == (
            "OVERLOADED",
            grpc.StatusCode.UNAVAILABLE.value[0],
        )
        assert server.call("SelectKernels", selection=MI300X, problems=[GEMM]).rankings[0].choices

        leaving.cancel()
        await_waiting(1)
        late = start_call(server, "SelectKernels", timeout=0.3, problems=[GEMM] * 3)
        assert late.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        await_waiting(1)
        let_go()
        assert staying.code() == grpc.StatusCode.OK
        assert len(server.call("SelectKernels", problems=[GEMM] * 3).rankings) == 3


LOWERED = [
    ("max-problems", "SelectKernels", lambda n: {"selection": MI300X, "problems": [GEMM] * n}),
    (
        "max-problems",
        "PlanSchedules",
        lambda n: MI300X | {"items": [{"problem": GEMM, "config": TILE}] * n},
    ),
    (
        "max-candidates",
        "SelectKernels",
        lambda n: {"selection": MI300X | {"candidates": [TILE] * n}},
    ),
    (
        "max-cu-count",
        "PlanSchedules",
        lambda n: {"device": {"custom": {"base_profile": "mi210", "cu_count": n}}},
    ),
    ("max-mesh-devices", "PlanShards", lambda n: {"shape": [72], "mesh": [n], "placements": [{}]}),
    ("max-mesh-devices", "PlanCompose", lambda n: {"mesh": [n], "placements": [{}]}),
    (
        "max-mesh-devices",
        "PlanVocab",
        lambda n: {"vocab_size": 50257, "mesh": [1, n], "rule": "VOCAB_RULE_MEGATRON"},
    ),
    (
        "max-mesh-devices",
        "PlanShardedGemm",
        lambda n: {
            "selection": MI300X,
            "problem": GEMM | {"n": 7200},
            "shard_count": n,
            "split": "SPLIT_N",
        },
    ),
    ("max-table-m", "PlanKernelTable", lambda n: {"selection": MI300X, "problem": GEMM | {"m": n}}),
    (
        "max-layers",
        "PlanModel",
        lambda n: {
            "deployment": MI300X
            | {"config_json": json.dumps(models.config("phi-4", num_hidden_layers=n)).encode()}
        },
    ),
]


@pytest.mark.parametrize(("flag", "method", "request_of"), LOWERED)
def test_a_limit_holds_just_where_its_flag_puts_it(flag, method, request_of):
    with Server(f"--{flag}=8") as server:
        server.call(method, **request_of(8))
        assert server.refusal(method, **request_of(9)).reason == "LIMIT_EXCEEDED"


def test_limits_on_size_and_work_can_be_moved_either_way():
    batch = {"selection": MI300X, "problems": [GEMM] * 5000}
    with Server("--max-problems=5000", "--max-reply-bytes=8000000") as server:
        assert len(server.call("SelectKernels", **batch).rankings) == 5000
    for flag, words in [("--max-reply-bytes=20000", "reply"), ("--max-work-units=5000", "work")]:
        with Server(flag) as server:
            server.call("SelectKernels", selection=MI300X, problems=[GEMM] * 10)
            assert (
                words
                in server.refusal("SelectKernels", selection=MI300X, problems=[GEMM] * 99).message
            )


def many(field_number, count):
    """That many empty messages."""
    return bytes([field_number << 3 | 2, 0]) * count


COSTLY = TILE | {"grid_strategy": "GRID_STRATEGY_REDUCTION_COST_AWARE"}
WIDEST = MI300X | {"candidates": [TILE] * 16384}
ENORMOUS = [
    ("SelectKernels", {"extra_bytes": many(2, 500_000)}),
    ("SelectKernels", {"selection": WIDEST, "problems": [GEMM] * 4096}),
    ("SelectKernels", {"selection": WIDEST, "problems": [GEMM] * 64, "top_k": 16384}),
    (
        "SelectKernels",
        {"selection": MI300X | {"candidates": [COSTLY] * 16384}, "problems": [GEMM] * 9},
    ),
    ("PlanKernelTable", {"selection": WIDEST, "problem": GEMM | {"m": 131072}}),
    ("PlanKernelTable", {"selection": MI300X, "problem": GEMM | {"m": 2**30}}),
    (
        "PlanShardedGemm",
        {
            "selection": WIDEST,
            "problem": GEMM | {"n": 16383 * 3},
            "shard_count": 16384,
            "split": "SPLIT_N",
            "uneven_policy": "UNEVEN_POLICY_CHUNK",
            "explain": True,
            "top_k": 16384,
        },
    ),
    ("PlanShards", {"shape": [1] * 500_000, "mesh": [16384], "placements": [{}]}),
    ("PlanShards", {"shape": [1], "mesh": [2**20, 2**20], "placements": [{}, {}]}),
    ("PlanCompose", {"mesh": [2**30], "placements": [{}]}),
    ("PlanVocab", {"vocab_size": 2**40, "mesh": [2**30, 2**30]}),
]


def test_enormous_requests_are_refused_under_caps_on_memory_and_cpu():
    """The kernel would kill a server that took a second of CPU for each."""
    with Server("--device=mi300x", "--threads=1") as server:
        server.call("SelectKernels", problems=[GEMM] * 4096)
        if BUILD.name != "sanitizers":  # ASan maps terabytes.
            with open(f"/proc/{server.process.pid}/status") as status:
                data_kib = next(int(line.split()[1]) for line in status if "VmData" in line)
            cap_bytes = (data_kib << 10) + (200 << 20)
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap_bytes, cap_bytes))
            resource.prlimit(
                server.process.pid, resource.RLIMIT_CPU, (len(ENORMOUS), len(ENORMOUS))
            )
        for method, fields in ENORMOUS:
            assert server.refusal(method, **fields).reason == "LIMIT_EXCEEDED", method


def test_any_number_of_threads_gives_the_same_bytes():
    problems = [GEMM | {"m": m, "a_dtype": ["bf16", "fp8", "none"][m % 3]} for m in range(2000)]
    # Mapping these spends the budget, so that the last of them fail.
    spendthrift = [GEMM | {"m": 2**18, "n": 2**17 + n} for n in range(300)]
    requests = [
        ("SelectKernels", {"problems": problems, "top_k": 3}),
        ("SelectKernels", {"problems": spendthrift}),
        ("SelectKernels", {"selection": {"kernel": "KERNEL_TRITON"}, "problems": problems}),
        ("PlanKernelTable", {"problem": GEMM | {"m": 5000}, "max_configs": 3}),
    ]
    replies = []
    for threads in (1, 5):
        with Server(
            "--device=mi300x", f"--threads={threads}", "--max-work-units=2000000"
        ) as server:
            replies.append(
                [start_call(server, method, **fields).result() for method, fields in requests]
            )
    assert replies[0] == replies[1]
    rankings = message_class("SelectKernelsResponse").FromString(replies[0][1]).rankings
    assert (rankings[0].error.reason, rankings[-1].error.reason) == ("", "LIMIT_EXCEEDED")
