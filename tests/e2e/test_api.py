"""What each RPC answers, and how it refuses."""

import random

import grpc
import pytest
from harness import ROOT, api, enum_name, message_class, sides

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
MI300X = {"device": {"name": "mi300x"}}
TILE = {"tile": sides("128x128x64")}


def gemm(shape="4096x4096x4096", **fields):
    return {**sides(shape), "a_dtype": "bf16", **fields}


def test_problems_fail_one_by_one(server):
    problems = [gemm(), gemm(m=0), gemm(b_dtype="bf17"), gemm(batch=0), gemm(a_dtype="uint8"), {}]
    good, *bad = server.call("SelectKernels", selection=MI300X, problems=problems).rankings
    assert [ranking.error.field for ranking in bad] == [
        "problems[1].m",
        "problems[2].b_dtype",
        "problems[3].batch",
        "problems[4].a_dtype",
        "problems[5].a_dtype",
    ]
    assert bad[0].error.message == "problems[1].m is 0; set it to 1 or more"
    assert not good.HasField("error")
    assert not good.choices[0].HasField("candidate_index")


def test_a_choice_can_be_sent_back_with_its_device(server):
    problems = [gemm("16x8192x8192", a_dtype="torch.float8_e4m3fn")]
    first = server.call("SelectKernels", selection=MI300X, problems=problems)
    choice = first.rankings[0].choices[0]
    assert first.rankings[0].instruction_dtype == "f8_fnuz"
    assert (choice.config.occupancy, choice.config.b_cache_hint) == (1, 4)

    selection = {"device": {"custom": first.device}, "candidates": [choice.config]}
    again = server.call("SelectKernels", selection=selection, problems=problems).rankings[0]
    choice.candidate_index = 0
    assert again.choices[0] == choice


def test_a_poor_choices_schedule_says_how_to_avoid_it(server):
    request = {"selection": MI300X, "problems": [gemm("65536x128256x8192")], "top_k": 150}
    assert "lower top_k to" in server.call("SelectKernels", **request).rankings[0].error.message
    choices = server.call("SelectKernels", **request, omit_schedules=True).rankings[0].choices
    assert len(choices) > 100
    assert not choices[0].HasField("schedule")


def test_schedule_items_fail_one_by_one(server):
    item = {"problem": gemm(), "config": TILE}
    huge = {"problem": gemm(f"{2**20}x{2**20}x64"), "config": {"tile": sides("256x256x64")}}
    items = [item, item | {"grid_size": 0}, item | {"stagger_wgm": 0}, {"problem": gemm()}, huge]
    results = server.call("PlanSchedules", **MI300X, items=items).results
    assert [(result.error.reason, result.error.field) for result in results] == [
        ("", ""),
        ("INVALID_FIELD", "items[1].grid_size"),
        ("INVALID_FIELD", "items[2].stagger_wgm"),
        ("INVALID_FIELD", "items[3].config.tile.m"),
        ("OVERFLOW", "items[4]"),
    ]


@pytest.mark.parametrize(
    ("whole", "split", "local"),
    [
        ("32x10240x8192", "SPLIT_N", "32x1280x8192"),
        ("32x8192x8192", "SPLIT_K", "32x8192x1024"),
        ("4096x57344x8192", "SPLIT_N", "4096x7168x8192"),
        ("4096x8192x28672", "SPLIT_K", "4096x8192x3584"),
    ],
)
def test_a_sharded_gemm_gets_its_local_shapes_pick(server, whole, split, local):
    plan = server.call(
        "PlanShardedGemm", selection=MI300X, problem=gemm(whole), shard_count=8, split=split
    )
    (only,) = plan.local_gemms
    assert f"{only.m}x{only.n}x{only.k}" == local
    assert [shard.local_gemm_index for shard in plan.shards] == [0] * 8
    direct = server.call("SelectKernels", selection=MI300X, problems=[gemm(local)])
    assert only.ranking == direct.rankings[0]
    collective = "COLLECTIVE_ALL_GATHER" if split == "SPLIT_N" else "COLLECTIVE_ALL_REDUCE"
    assert enum_name(plan, "collective") == collective


def test_shards(server):
    plan = server.call(
        "PlanShards",
        shape=[3, 100],
        mesh=[2, 4],
        distribution_shape=[2, 2],
        placements=[{}, {"shard_dim": -1}],
        uneven_policy="UNEVEN_POLICY_PAD",
        alignment=32,
    )
    assert [(s.device_index, s.offsets, s.sizes, s.pad_widths, s.primary) for s in plan.shards] == [
        (0, [0, 0], [3, 64], [0, 0], True),
        (1, [0, 64], [3, 36], [0, 28], True),
        (4, [0, 0], [3, 64], [0, 0], False),
        (5, [0, 64], [3, 36], [0, 28], False),
    ]
    assert (plan.padded_shape, plan.shards[1].local_shape) == ([3, 128], [3, 64])
    assert plan.placements[1].shard_dim == 1


@pytest.mark.parametrize(
    ("target", "widths"),
    [
        ({"target_shape": {"dims": [2, 40, 100]}}, [0, 7, 0]),
        ({"target_size": {"dim": -1, "size": 128}}, [0, 0, 28]),
        ({"target_multiple": {"dim": 0, "multiple": 8}}, [6, 0, 0]),
        ({"target_tile": {}}, [0, 31, 28]),
        ({"target_tile": {"side": 16}}, [0, 15, 12]),
    ],
)
def test_padding(server, target, widths):
    assert server.call("PlanPadding", shape=[2, 33, 100], **target).pad_widths == widths


COSTLY = TILE | {"grid_strategy": "GRID_STRATEGY_REDUCTION_COST_AWARE"}
SHARDED = {"selection": MI300X, "problem": gemm("1x10x64"), "shard_count": 4}
REFUSALS = [
    ("SelectKernels", {}, "NO_DEVICE", "selection.device"),
    ("PlanSchedules", {"device": {"name": "mi3000"}}, "UNKNOWN_DEVICE", "device.name"),
    ("PlanSchedules", {"device": {"custom": {}}}, "INVALID_FIELD", "device.custom.arch"),
    ("PlanSchedules", MI300X | {"cu_limit": 0}, "INVALID_FIELD", "cu_limit"),
    ("PlanSchedules", MI300X | {"cu_limit": 305}, "INVALID_FIELD", "cu_limit"),
    ("SelectKernels", {"selection": MI300X, "top_k": -1}, "INVALID_FIELD", "top_k"),
    (
        "SelectKernels",
        {"selection": MI300X | {"candidates": [TILE, {"tile": sides("16x16x0")}]}},
        "INVALID_FIELD",
        "selection.candidates[1].tile.k",
    ),
    ("PlanShardedGemm", SHARDED, "INVALID_FIELD", "split"),
    ("PlanShardedGemm", SHARDED | {"split": "SPLIT_N"}, "UNEVEN_SPLIT", "problem.n"),
    ("PlanPadding", {"shape": [1]}, "INVALID_FIELD", "target"),
    (
        "PlanPadding",
        {"target_tile": {}, "dtype": "int32", "fill_value": 1.5},
        "INVALID_FIELD",
        "fill_value",
    ),
    # What a newer client might send.
    ("GetServerInfo", {"extra_bytes": b"\x78\x01"}, "UNKNOWN_FIELD", ""),
    ("SelectKernels", {"extra_bytes": b"\x12\x03\xf8\x07\x01"}, "UNKNOWN_FIELD", "problems[0]"),
    ("SelectKernels", {"problems": [{"a_major": 9}]}, "UNKNOWN_FIELD", "problems[0].a_major"),
    ("PlanShards", {"uneven_policy": -1}, "UNKNOWN_FIELD", "uneven_policy"),
    # Past one limit, or within each but enormous in their product.
    ("SelectKernels", {"problems": [{}] * 4097}, "LIMIT_EXCEEDED", "problems"),
    ("PlanSchedules", {"items": [{}] * 4097}, "LIMIT_EXCEEDED", "items"),
    (
        "SelectKernels",
        {"selection": MI300X | {"candidates": [TILE] * 16385}},
        "LIMIT_EXCEEDED",
        "selection.candidates",
    ),
    (
        "SelectKernels",
        {"selection": MI300X | {"candidates": [COSTLY] * 100}, "problems": [gemm()] * 4096},
        "LIMIT_EXCEEDED",
        "",
    ),
    (
        "SelectKernels",
        {"selection": MI300X, "problems": [gemm()] * 4096, "explain": True},
        "LIMIT_EXCEEDED",
        "",
    ),
    ("PlanShards", {"shape": [1] * 999, "mesh": [16384], "placements": [{}]}, "LIMIT_EXCEEDED", ""),
    (
        "PlanShards",
        {"mesh": [16384] + [1] * 9999, "placements": [{}] * 10000},
        "LIMIT_EXCEEDED",
        "",
    ),
]


@pytest.mark.parametrize(("method", "request_", "reason", "field"), REFUSALS)
def test_refusals(server, method, request_, reason, field):
    error = server.refusal(method, **request_)
    assert (error.reason, error.field) == (reason, field)
    assert error.message.startswith(field)
    assert error.message[0].isalpha() and "; " in error.message


def test_long_text_is_cut_short_and_escaped(server):
    error = server.refusal("PlanSchedules", device={"name": "\n\u00e9" * 100_000})
    assert error.message.isascii() and error.message.isprintable()
    assert "mi300x" in error.message


def test_an_oversized_request_is_refused(server):
    limits = server.call("GetServerInfo").limits
    with pytest.raises(grpc.RpcError) as failure:
        server.call("PlanPadding", dtype="x" * limits.max_request_bytes)
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_the_budget_covers_workgroup_mapping(server):
    device = {"custom": {"base_profile": "mi300x", "cu_count": 8}}
    item = {"problem": gemm("4096x4096x64"), "config": {"tile": sides("1x1x64")}}
    results = server.call("PlanSchedules", device=device, items=[item] * 4096).results
    assert results[0].schedule.wgm == 1
    assert results[-1].error.reason == "LIMIT_EXCEEDED"


def test_every_planning_call_checks_and_gives_the_fingerprint(server):
    fingerprint = server.call("GetServerInfo").fingerprint
    assert len(fingerprint) == 16
    deployment = MI300X | {
        "config_json": (ROOT / "tests/data/models/phi-4/config.json").read_bytes()
    }
    lengths = {"input_tokens": 1, "output_tokens": 1}
    requests = {
        "SelectKernels": {"selection": MI300X},
        "PlanSchedules": MI300X,
        "PlanShardedGemm": SHARDED | {"split": "SPLIT_K"},
        "PlanShards": {"mesh": [1], "placements": [{}]},
        "PlanPadding": {"target_tile": {}},
        "PlanKernelTable": {"selection": MI300X, "problem": gemm("2x64x64")},
        "PlanCompose": {},
        "PlanVocab": {"vocab_size": 1, "mesh": [1, 1]},
        "PlanCoreRange": {"core_count": 1},
        "PlanTenstorrentMatmul": {"chip": "n150", "kind": 1, **sides("32x32x32")},
        "PlanModel": {"deployment": deployment},
        "SearchLayouts": {"deployment": deployment},
        "ExportConfigs": {"deployment": deployment},
        "PredictServing": {"deployment": deployment, "workloads": [lengths | {"concurrency": 1}]},
        "SizeDeployment": {
            "deployment": {"config_json": deployment["config_json"]},
            "devices": [MI300X],
            "workload": lengths,
            "max_gpu_count": 1,
        },
    }
    assert set(requests) == set(api()[1]) - {"GetServerInfo", "ListDevices"}
    for method, request in requests.items():
        reply = server.call(method, **request, expected_fingerprint=fingerprint)
        assert reply.fingerprint == fingerprint
        error = server.refusal(method, **request, expected_fingerprint="other")
        assert (error.reason, error.code) == ("FINGERPRINT_MISMATCH", 9)


def test_a_batch_too_large_to_run_in_place_gives_the_same_answers(server):
    problems = [gemm(m=m) for m in range(1, 4097)]
    whole = server.call("SelectKernels", selection=MI300X, problems=problems, top_k=2).rankings
    assert len(whole) == len(problems)
    for start in range(0, len(problems), 64):
        part = server.call(
            "SelectKernels", selection=MI300X, problems=problems[start : start + 64], top_k=2
        )
        assert list(part.rankings) == whole[start : start + 64]


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("kernel", [None, "KERNEL_TRITON_MOE"])
def test_the_largest_reply_that_is_accepted_fits(server, kernel, explain):
    knobs = ["group_size_m", "waves_per_eu", "matrix_instr_nonkdim", "kpack"]
    knobs += [] if kernel else ["num_warps", "num_stages", "split_k"]
    widest = TILE | dict.fromkeys(["occupancy", "partial_sum_bytes", *knobs], INT32_MAX)
    widest |= {"instruction": dict.fromkeys("mnk", INT32_MAX), "workspace_bytes": INT64_MAX}
    selection = MI300X | {"candidates": [widest] * 40, "kernel": kernel}
    problem = gemm("32x8192x8192") | ({"expert_count": 8, "experts_per_token": 2} if kernel else {})
    count = 4096
    while True:
        request = {"problems": [problem] * count, "top_k": 30, "explain": explain}
        try:
            reply = server.call("SelectKernels", selection=selection, **request)
            break
        except grpc.RpcError as error:
            assert "the reply could take" in error.details()
            count = count * 49 // 50
    assert reply.ByteSize() > server.call("GetServerInfo").limits.max_reply_bytes / 2


def scramble(message, rng):
    """Sets a few fields, at any depth, to values at the edges of their types."""
    for field in message.DESCRIPTOR.fields:
        edges = [0, 1, 2, 3, -1, 1023, 1024, 2**24, INT32_MAX, -INT32_MAX - 1]
        if field.type == field.TYPE_INT64:
            edges += [2**31, 2**32, 2**50, 2**62, INT64_MAX, -INT64_MAX - 1]
        value = getattr(message, field.name)
        if field.message_type:
            present = field.is_repeated or message.HasField(field.name)
            for child in (value if field.is_repeated else [value]) if present else []:
                scramble(child, rng)
        elif rng.random() > 0.05:
            continue
        elif field.enum_type:
            setattr(message, field.name, rng.choice(field.enum_type.values).number)
        elif field.type in (field.TYPE_INT32, field.TYPE_INT64) and field.is_repeated:
            value[:] = rng.choices(edges, k=len(value))
        elif field.type in (field.TYPE_INT32, field.TYPE_INT64):
            setattr(message, field.name, rng.choice(edges))
        elif field.name.endswith("dtype"):
            setattr(message, field.name, rng.choice(["f4", "f6", "c64", "xf32", "i4", "f32"]))
        elif field.type == field.TYPE_BOOL:
            setattr(message, field.name, True)


def test_extreme_values_are_answered_or_refused(server):
    device = {"custom": {"base_profile": "mi355x"}}
    config = TILE | {"instruction": sides("16x16x32")}
    selection = {"device": device, "candidates": [config] * 3}
    seeds = {
        "SelectKernels": {"selection": selection, "problems": [gemm()] * 3},
        "PlanSchedules": {"device": device, "items": [{"problem": gemm(), "config": config}] * 3},
        "PlanShardedGemm": SHARDED | {"selection": selection, "split": 2, "uneven_policy": 3},
        "PlanShards": {"shape": [8, 8], "mesh": [2, 2], "placements": [{"shard_dim": 0}, {}]}
        | {"format": {"dtype": "f32", "layout": 2}},
        "PlanPadding": {"shape": [8, 8], "target_multiple": {"multiple": 3}},
        "PlanKernelTable": {"selection": selection, "problem": gemm("9x512x512"), "max_configs": 1},
        "PlanCompose": {"mesh": [2], "placements": [{"shard_dim": 0}], "shape": {"dims": [7]}}
        | {"local_shapes": [{"dims": [4]}] * 2},
        "PlanVocab": {"vocab_size": 1000, "mesh": [2, 4]},
        "PlanTenstorrentMatmul": {"chip": "p100", "kind": 3, "device_grid": {"x": 8, "y": 8}}
        | sides("32x4096x4096"),
    }
    routed = gemm("9x512x512") | {"expert_count": 8, "experts_per_token": 2, "scale_block_k": 64}
    named = [
        ("SelectKernels", {"selection": selection | {"kernel": 3}, "problems": [gemm()] * 3}),
        ("SelectKernels", {"selection": {"device": device, "kernel": 2}, "problems": [routed] * 3}),
        ("SelectKernels", {"selection": selection | {"kernel": 4}, "problems": [routed] * 3}),
        ("PlanKernelTable", {"selection": {"device": device, "kernel": 2}, "problem": routed}),
    ]
    rng = random.Random(7470)
    for method, seed in [*seeds.items(), *named]:
        answered = 0
        for _ in range(1000):
            request = message_class(f"{method}Request")(**seed)
            scramble(request, rng)
            try:
                reply = server.stub(method)(request.SerializeToString(), timeout=60)
            except grpc.RpcError as error:
                assert "tileplan-error-bin" in dict(error.trailing_metadata()), request
                continue
            answered += 1
            for ranking in getattr(reply, "rankings", []):
                assert all(0 < choice.predicted_us < float("inf") for choice in ranking.choices)
        assert 100 < answered < 1000, method
