"""What a launch names for each node and release, and what is refused because nothing would."""

from dataclasses import replace

import models
import pytest
import starts

from tileplan import Deployment

HEAD = "$HEAD_NODE_ADDRESS"
WIDE = {"data_parallel_attention": True, "expert_parallel": True, "engine": "sglang"}


@pytest.fixture
def plan(client):
    def call(model, **fields):
        source = starts.config_of(model) if isinstance(model, str) else model
        return client.plan_model(Deployment(source, **fields), token_counts=[1])

    return call


def lines(plan):
    assert plan.launch.flags == plan.launch.nodes[0].flags
    return [" ".join(node.flags) for node in plan.launch.nodes]


def test_vllm_has_a_command_for_each_node(plan):
    layout = "--tensor-parallel-size 8 --pipeline-parallel-size 2"
    assert lines(plan("deepseek-v3", device="h100", tensor_parallel=8, pipeline_parallel=2)) == [
        f"{layout} --nnodes 2 --node-rank 0 --master-addr {HEAD}",
        f"{layout} --nnodes 2 --node-rank 1 --master-addr {HEAD} --headless",
    ]
    assert len(lines(plan("deepseek-v3", tensor_parallel=8, gpus_per_node=2))) == 4


@pytest.mark.parametrize(
    ("sizes", "want"),
    [
        ((16, 1), [f"--tp-size 16 --nnodes 2 --node-rank {i}" for i in (0, 1)]),
        ((4, 2), ["--tp-size 4 --dp-size 2"]),
        ((8, 2), ["--tp-size 8"] * 2),
        ((4, 4), ["--tp-size 4 --dp-size 2"] * 2),
        ((16, 2), [f"--tp-size 16 --nnodes 2 --node-rank {i}" for i in (0, 1, 0, 1)]),
    ],
)
def test_sglangs_replicas_never_span_nodes(plan, sizes, want):
    tp, dp = sizes
    answer = plan("llama-3.1-70b", engine="sglang", tensor_parallel=tp, data_parallel=dp)
    meeting = f" --dist-init-addr {HEAD}:20000" if tp > 8 else ""
    assert lines(answer) == [line + meeting for line in want]
    assert any("router" in each for each in answer.warnings) == (dp > 1 and tp * dp > 8)


@pytest.mark.parametrize(("device", "library"), [("h100", "deepep"), ("mi300x", "mori")])
def test_wide_experts_cut_nothing_else(plan, device, library):
    answer = plan("deepseek-v3", device=device, tensor_parallel=32, data_parallel=32, **WIDE)
    assert answer.memory.fits
    assert (
        f"--moe-a2a-backend {library} --moe-dense-tp-size 1 --enable-dp-lm-head" in lines(answer)[3]
    )
    assert {each.split for each in answer.weights} == {None}
    narrower = plan("deepseek-v3", device=device, tensor_parallel=32, data_parallel=4, **WIDE)
    assert answer.layout in [way.layout for way in narrower.violations[0].ways_out]


def test_a_huge_search_lists_the_nodes_of_its_best_layouts(client):
    search = client.search_layouts(Deployment(models.FOLDER / "deepseek-v3"), 1024)
    assert [len(legal.launch.nodes) for legal in search][15:17] == [128, 0]
    assert "--nnodes" in search[-1].launch.flags


@pytest.mark.parametrize(
    ("model", "fields", "is_on"),
    [
        ("glm-5.3-fp8", {}, True),
        ("glm-5.3-fp8", {"device": "mi355x"}, False),
        ("glm-5.3-fp8", {"device": "mi355x", "engine_version": "0.24.0"}, True),
        ("glm-5.3-fp8", {"engine": "sglang"}, False),
        ("deepseek-v4-flash", {"engine": "sglang"}, True),
        ("deepseek-v3", {}, False),
    ],
)
def test_aiter_is_turned_on_where_the_model_needs_it(plan, model, fields, is_on):
    answer = plan(model, tensor_parallel=8, **fields)
    assert any(each.endswith("USE_AITER=1") for each in answer.launch.environment) == is_on
    assert any("turns aiter on" in each for each in answer.warnings) == is_on


@pytest.mark.parametrize("aiter", [False, True])
def test_a_layout_that_fits_only_with_aiter_says_so(plan, aiter):
    answer = plan(
        "gpt-oss-120b", engine="sglang", device="mi355x", memory_utilization=0.8, aiter=aiter
    )
    assert answer.memory.fits == aiter
    assert "fits only with aiter: a rank's weights take 68.6 GiB with it" in answer.warnings[-1]


def test_a_search_says_if_aiter_would_save_gpus(client):
    fields = {"engine": "sglang", "device": "mi355x", "memory_utilization": 0.8}
    search = client.search_layouts(Deployment(models.FOLDER / "gpt-oss-120b", **fields))
    assert (search.gpu_count, search.warnings) == (2, ("With aiter, the model fits on 1 GPU.",))


@pytest.mark.parametrize(("per_node", "count"), [(None, 16), (4, 12), (6, 12), (32, 16)])
def test_the_fewest_gpus_can_be_had(client, per_node, count):
    deployment = Deployment(models.FOLDER / "deepseek-v3", device="h100")
    assert client.search_layouts(replace(deployment, gpus_per_node=per_node)).gpu_count == count
    assert client.search_layouts(deployment, gpus_per_node=per_node).gpu_count == count


# Each has the change that one of its ways out names.
@pytest.mark.parametrize(
    ("model", "fields", "rule", "mend"),
    [
        (
            "llama-3.1-70b",
            {"max_sequence_tokens": 131073},
            "SEQUENCE_LENGTH",
            {"max_sequence_tokens": 131072},
        ),
        (
            "gemma-3-4b",
            {"max_sequence_tokens": 131073},
            "SEQUENCE_LENGTH",
            {"max_sequence_tokens": None},
        ),
        ("glm-5.3-fp8", {"device": "a100"}, "SPARSE_ATTENTION", {"device": "h100"}),
        ("glm-5.3-fp8", {"device": "mi210"}, "SPARSE_ATTENTION", {"device": "mi300x"}),
        ("dense/fp8", {"device": "mi250x-die"}, "CHECKPOINT", {"device": "mi300x"}),
        ("dense/ct-fp8", {"device": "rx7900xtx"}, "CHECKPOINT", {"device": "r9700"}),
        (
            "dense/fp8-block",
            {"device": "a100", "force_triton": True},
            "CHECKPOINT",
            {"force_triton": False},
        ),
        ("dense/fbgemm", {"engine": "sglang"}, "CHECKPOINT", {"engine": "vllm"}),
        ("experts/quark-int4-fp8", {"device": "mi355x"}, "CHECKPOINT", {"aiter": True}),
        ("gpt-oss-120b", {"engine": "sglang"}, "CHECKPOINT", {"device": "mi355x"}),
        (
            "deepseek-v3",
            {"engine": "sglang", "pipeline_parallel": 2, "mtp": True},
            "PIPELINE_MTP",
            {"mtp": False},
        ),
        (
            "llama-3.1-70b",
            {"tensor_parallel": 4, "data_parallel": 3},
            "WHOLE_NODES",
            {"gpus_per_node": 4},
        ),
        (
            "llama-3.1-70b",
            {"pipeline_parallel": 3, "data_parallel": 8},
            "REPLICA_NODES",
            {"gpus_per_node": 6},
        ),
    ],
)
def test_what_no_flag_mends_has_a_way_out(plan, model, fields, rule, mend):
    (violation,) = plan(model, **fields).violations
    ((field, value),) = mend.items()
    (way,) = (each for each in violation.ways_out if each.field == field)
    assert violation.rule == rule
    assert (
        not isinstance(value, str | int)
        or value in (True, False)
        or str(value) in way.description.lower()
    )
    assert plan(model, **fields | mend).legal


@pytest.mark.parametrize("model", ["gemma-3-27b", "llama-4-maverick", "qwen3-next-80b"])
def test_sglang_has_no_pipeline_for_some_models(plan, model):
    (violation,) = plan(model, engine="sglang", pipeline_parallel=2).violations
    assert violation.rule == "PIPELINE_MODEL"
    assert violation.ways_out[0].legal
    assert plan(model, pipeline_parallel=2).legal


def test_block_fp8_without_fp8_instructions_is_only_a_warning(plan):
    assert "no FP8 instructions" in plan("dense/fp8-block", device="mi210").warnings[-1]


def test_a_search_says_why_no_number_of_gpus_would_do(client):
    search = client.search_layouts(Deployment(models.FOLDER / "gpt-oss-120b", engine="sglang"))
    (violation,) = search.rejected[0].violations
    assert (search.layouts, violation.rule) == ((), "CHECKPOINT")
    assert [way.field for way in violation.ways_out] == ["config_json", "engine", "device"]


@pytest.mark.parametrize(
    ("model", "engine", "scheme", "word", "is_another"),
    [
        ("llama-3.1-70b", "vllm", "fp8", "fp8", False),
        ("llama-3.1-70b", "vllm", "fp8_block", "fp8_per_block", False),
        ("llama-3.1-70b", "vllm", "mxfp4", "mxfp4", False),
        ("llama-3.1-70b", "vllm", "int4", None, True),
        ("llama-3.1-70b", "vllm", "none", None, False),
        ("llama-3.1-70b", "sglang", "fp8_block", None, True),
        ("mixtral-8x7b", "vllm", "mxfp4", None, True),
        ("qwen3-235b-fp8", "vllm", "fp8", None, True),
        ("qwen3-235b-fp8", "vllm", "none", None, True),
        ("qwen3-235b-fp8", "vllm", "fp8_block", None, False),
    ],
)
def test_a_quantisation_is_made_at_load_or_is_another_checkpoints(
    plan, model, engine, scheme, word, is_another
):
    answer = plan(model, engine=engine, quantization=scheme, device="h200", tensor_parallel=4)
    flags = answer.launch.flags
    assert (flags[flags.index("--quantization") + 1] if "--quantization" in flags else None) == word
    assert any("for another checkpoint" in each for each in answer.warnings) == is_another


@pytest.mark.parametrize(
    ("version", "release", "is_said"),
    [(None, "0.35.0", False), ("0.36.0", "0.36.0", False), ("0.30.1", "0.24.0", True)],
)
def test_a_plan_says_whose_rules_it_took(plan, version, release, is_said):
    answer = plan("phi-4", engine_version=version)
    assert answer.engine_release == release
    assert any(f"{version}, and takes those of {release}" in w for w in answer.warnings) == is_said


def test_releases_differ_in_flags_and_in_rules(plan):
    fields = {"tensor_parallel": 8, "data_parallel": 2, **WIDE}
    assert "--attn-dp-size 2" in lines(plan("deepseek-v3", **fields))[0]
    older = plan("deepseek-v3", engine_version="0.5.14", **fields)
    assert "--dp-size 2 --enable-dp-attention" in lines(older)[0]
    (violation,) = plan("qwen3-235b-fp8", tensor_parallel=8, engine_version="0.24.0").violations
    assert violation.rule == "EXPERT_SCALE_BLOCK"
    assert plan("dense/gptq-desc-act", engine_version="0.24.0").legal


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"sliding_window": "wide"}, "sliding_window"),
        ({"sliding_window": 512, "layer_types": [1]}, "layer_types[0]"),
        ({"rope_scaling": {"type": "linear", "factor": "8"}}, "rope_scaling.factor"),
        ({"vision_config": {"patch_size": 0}}, "vision_config.patch_size"),
    ],
)
def test_a_key_that_sizes_the_memory_must_be_readable(plan, changes, field):
    with pytest.raises(ValueError) as failure:
        plan(models.config("llama-3.1-70b", **changes))
    assert failure.value.field == f"deployment.config_json.{field}"
